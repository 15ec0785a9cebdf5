"""The count of animals, as the report shows it."""

from collections.abc import Iterator
from pathlib import Path

from seapam import Exhibit, Results
from seapam.tools.pages import phrases
from seapam.tools.results import why_outdated
from seapam.tools.tables import storage
from seapam_manatee.counting.calls import (
    FORMAT_VERSION,
    INDIVIDUALS_FILE,
    RECORD_FILE,
    STUDY,
    UNASSIGNED_FILE,
    Place,
    calls_stamp,
    distinct_calls,
)

_TITLE = "Count of animals"
_COLUMNS = {"f0_hz": ("Typical pitch", "{:,.0f} Hz"), "duration_s": ("Typical length", "{:.2f} s")}


def count_exhibits(results: Results) -> Iterator[Exhibit]:
    """The report's table of individuals, once `pam manatee count` has been run."""
    folder = results.folder / STUDY
    count = storage.read_record(folder / RECORD_FILE)
    if not count or count["format_version"] > FORMAT_VERSION:
        return
    sources = calls_stamp(call.place for call in distinct_calls(results))

    def tables_agree() -> bool:
        listed = list(_listed_calls(folder))
        return len(listed) == count["calls"] and calls_stamp(listed) == sources

    if cause := why_outdated(count, "pam manatee count", sources, tables_agree):
        yield Exhibit(_TITLE, cause)
        return
    spread = " (range {} to {})".format(*count["range"]) if count["range"] else ""
    found = (
        f"Grouping {count['calls_used']:,} of {phrases.counted(count['calls'], 'detection')} by"
        f" voice suggests {phrases.counted(count['animals'], 'animal')}{spread}, by the"
        f" {count['method']} method."
    )
    rows = [
        [str(animal["individual"]), f"{animal['calls']:,}"]
        + [spelling.format(animal[name]) for name, (_, spelling) in _COLUMNS.items()]
        for animal in count["individuals"]
    ]
    header = ["Individual", "Calls", *(heading for heading, _ in _COLUMNS.values())]
    text = " ".join([found, count["caveat"], *count["warnings"]])
    yield Exhibit(_TITLE, text, [header, *rows] if rows else ())


def _listed_calls(folder: Path) -> Iterator[Place]:
    """Every call that there was at the time of the count, from its two tables."""
    for name in (INDIVIDUALS_FILE, UNASSIGNED_FILE):
        for row in storage.read_rows(folder / name):
            yield row["file"], int(row["channel"]), float(row["start_s"]), float(row["end_s"])
