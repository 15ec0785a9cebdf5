"""The figures of `pam bowhead presence` and `pam bowhead songs`, as the report shows them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from seapam import Exhibit, PamError, Results
from seapam.tools.matching import RunRecordings
from seapam.tools.results import why_outdated
from seapam.tools.tables import storage
from seapam_bowhead.seasons import hours
from seapam_bowhead.seasons.inputs import STUDY
from seapam_bowhead.songs.sheets import Sources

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
    """The report's pages on presence and songs, once those commands have been run."""
    for name, shown in (("seasons", _seasons), ("songs", _songs)):
        folder = results.folder / STUDY / name
        if record := storage.read_record(folder / "settings.json"):
            yield from shown(results, folder, record)


def _seasons(results: Results, folder: Path, record: dict[str, Any]) -> Iterator[Exhibit]:
    pictures = _pictures(folder, record)
    seasons = hours.read_seasons(results, STUDY, RunRecordings(results, STUDY), record["min_calls"])
    sources, agrees = hours.seasons_stamp(seasons), partial(hours.agree_with, folder, seasons)
    if cause := why_outdated(record, "pam bowhead presence", sources, agrees, pictures):
        yield Exhibit(_PRESENCE, cause)
        return
    text = "Each site and year" + (", above the sea ice there." if record["ice"] else ".")
    yield from _pages(_PRESENCE, text, [p for p in pictures if p.name.startswith("presence")])
    text = "This run is drawn upwards and the other downwards, in the hours when both listened."
    yield from _pages(_OTHER, text, [p for p in pictures if p.name.startswith("agreement")])


def _songs(results: Results, folder: Path, record: dict[str, Any]) -> Iterator[Exhibit]:
    if cause := _why_songs_are_outdated(results, folder, record):
        yield Exhibit(_SONGS, cause)
        return
    songs = storage.read_rows(folder / "songs.csv")
    if rows := [[row[column] for column in _SONG_COLUMNS] for row in songs]:
        text = "Only a person can tell songs apart. A suggestion is the software's, and unchecked."
        yield Exhibit(_SONGS, text, [list(_SONG_COLUMNS.values()), *rows])
    ending = " against the sea ice." if record["ice"] else "."
    text = f"Each song's days, and the songs a day{ending}"
    yield from _pages("Songs over the season", text, _pictures(folder, record))


def _why_songs_are_outdated(results: Results, folder: Path, record: dict[str, Any]) -> str:
    recordings = RunRecordings(results, STUDY)
    seasons = hours.read_seasons(results, STUDY, recordings)
    try:
        sources = Sources.read(results, recordings, seasons, record["seed"])
    except PamError:
        return "The song sheets cannot be read, so it is left out. `pam bowhead songs` says why."
    shown = [folder / "songs.csv", *_pictures(folder, record)]
    agrees = partial(sources.agree_with, folder)
    return why_outdated(record, "pam bowhead songs", sources.stamp(), agrees, shown)


def _pictures(folder: Path, record: dict[str, Any]) -> list[Path]:
    """The folder's PNG files. Longer names come later, so that the tenth page follows the ninth."""
    names = sorted(record["sha256"], key=lambda name: (len(name), name))
    return [folder / name for name in names if name.endswith(".png")]


def _pages(title: str, text: str, pictures: list[Path]) -> Iterator[Exhibit]:
    for index, picture in enumerate(pictures):
        yield Exhibit(f"{title}, continued" if index else title, "" if index else text, (), picture)
