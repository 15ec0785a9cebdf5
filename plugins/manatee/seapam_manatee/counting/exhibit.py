"""The count of animals, as the report shows it."""

from collections.abc import Iterator

from seapam import Exhibit, Results
from seapam.tools.pages import wording
from seapam.tools.tables import storage
from seapam_manatee.counting.excerpts import STUDY

FORMAT_VERSION = 1  # of count.json

_TITLE = "Count of animals"
_COLUMNS = {"f0_hz": ("Typical pitch", "{:,.0f} Hz"), "duration_s": ("Typical length", "{:.2f} s")}


def count_exhibits(results: Results) -> Iterator[Exhibit]:
    """Nothing until `pam manatee count` has been run."""
    count = storage.read_kept(results.folder / STUDY / "count.json")
    if not count or count["format_version"] > FORMAT_VERSION:
        return
    if count["calls"] != results.totals(STUDY).calls.total():
        yield Exhibit(_TITLE, "The calls have changed since they were counted, so it is left out.")
        return
    spread = " (range {} to {})".format(*count["range"]) if count["range"] else ""
    found = (
        f"Grouping {count['calls_used']:,} of {wording.counted(count['calls'], 'detection')} by"
        f" voice suggests {wording.counted(count['animals'], 'animal')}{spread}, by the"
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
