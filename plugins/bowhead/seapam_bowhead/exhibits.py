"""The figures of `pam bowhead presence` and `pam bowhead songs`, as the report shows them."""

from collections.abc import Iterator
from pathlib import Path

from seapam import Exhibit, Results
from seapam.tools.tables import storage
from seapam_bowhead.study import BOWHEAD

_PRESENCE, _SONGS = "Hours of presence a day", "Songs"
_OTHER = "Against another detector"
_SONG_COLUMNS = {
    "site": "Site",
    "number": "Song",
    "name": "Name",
    "first_date": "First",
    "last_date": "Last",
    "days_decided": "Days decided",
    "days_with_suggestions": "Days with suggestions",
}


def exhibits(results: Results) -> Iterator[Exhibit]:
    """Nothing until those commands have been run."""
    journal = results.folder / "reviews" / f"{BOWHEAD.name}.jsonl"
    for name, title, shown in (("seasons", _PRESENCE, _seasons), ("songs", _SONGS, _songs)):
        record = results.folder / BOWHEAD.name / name / "settings.json"
        if not (settings := storage.read_kept(record)):
            continue
        if journal.exists() and journal.stat().st_mtime > record.stat().st_mtime:
            yield Exhibit(title, "This was made before the latest verdicts, so it is left out.")
        else:
            # Longer names later, so that the tenth page follows the ninth.
            names = sorted(settings["sha256"], key=lambda name: (len(name), name))
            pictures = [record.parent / name for name in names if name.endswith(".png")]
            yield from shown(record.parent, pictures, bool(settings["ice"]))


def _seasons(folder: Path, pictures: list[Path], has_ice: bool) -> Iterator[Exhibit]:
    text = "Each site and year" + ", above the sea ice there" * has_ice + "."
    yield from _pages(_PRESENCE, text, [p for p in pictures if p.name.startswith("presence")])
    text = "This run is drawn upwards and the other downwards, in the hours when both listened."
    yield from _pages(_OTHER, text, [p for p in pictures if p.name.startswith("agreement")])


def _songs(folder: Path, pictures: list[Path], has_ice: bool) -> Iterator[Exhibit]:
    songs = storage.read_rows(folder / "songs.csv")
    if rows := [[row[column] for column in _SONG_COLUMNS] for row in songs]:
        text = "Only a person can tell songs apart. A suggestion is the software's, and unchecked."
        yield Exhibit(_SONGS, text, [list(_SONG_COLUMNS.values()), *rows])
    text = "Each song's days, and the songs a day" + " against the sea ice" * has_ice + "."
    yield from _pages("Songs over the season", text, pictures)


def _pages(title: str, text: str, pictures: list[Path]) -> Iterator[Exhibit]:
    for index, picture in enumerate(pictures):
        yield Exhibit(f"{title}, continued" if index else title, "" if index else text, (), picture)
