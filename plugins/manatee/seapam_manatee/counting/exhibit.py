"""The count of animals, as the report shows it."""

from collections.abc import Iterator
from pathlib import Path

from seapam import Exhibit, Results
from seapam.tools.pages import phrases
from seapam.tools.results import stamp, why_outdated
from seapam.tools.tables import storage
from seapam_manatee.counting import summary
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
    """The report's counts, or the individuals of the only one, after `pam manatee count`."""
    folder = results.folder / STUDY
    record = storage.read_record(folder / RECORD_FILE)
    if not record or record["format_version"] > FORMAT_VERSION:
        return
    calls, is_version_1 = list(distinct_calls(results)), record["format_version"] == 1
    sources = stamp(sorted(call.place for call in calls)) if is_version_1 else calls_stamp(calls)

    def tables_agree() -> bool:
        listed = sorted(_listed_calls(folder))
        return len(listed) == record["calls"] and stamp(listed) == sources

    if cause := why_outdated(record, "pam manatee count", sources, tables_agree):
        yield Exhibit(_TITLE, cause)
        return
    found = _pooled_headline(record) if is_version_1 else summary.headline(record)
    text = " ".join([found, record["caveat"], *record["warnings"]]).replace("`", "")
    has_several = not is_version_1 and len(record["counts"]) > 1
    table = summary.table(record) if has_several else _individuals(record)
    yield Exhibit(_TITLE, text, table if len(table) > 1 else ())


def _pooled_headline(record: summary.Record) -> str:
    """The headline of version 1, which had one count for the whole run."""
    return (
        f"Grouping {record['calls_used']:,} of {phrases.counted(record['calls'], 'detection')} by"
        f" voice suggests {summary.animals_in_words(record)}, by the {record['method']} method."
        " That pools all sites and dates. Run pam manatee count again for each site and day."
    )


def _individuals(record: summary.Record) -> list[list[str]]:
    """A header, and a row for each individual."""
    rows = [
        [str(animal["individual"]), f"{animal['calls']:,}"]
        + [spelling.format(animal[name]) for name, (_, spelling) in _COLUMNS.items()]
        for animal in record["individuals"]
    ]
    return [["Individual", "Calls", *(heading for heading, _ in _COLUMNS.values())], *rows]


def _listed_calls(folder: Path) -> Iterator[Place]:
    """Every call that there was at the time of the count, from its two tables."""
    for name in (INDIVIDUALS_FILE, UNASSIGNED_FILE):
        for row in storage.read_rows(folder / name):
            yield row["file"], int(row["channel"]), float(row["start_s"]), float(row["end_s"])
