"""Keeping `presence.csv` in step with the verdicts."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from seapam.models.false_alarms import FalseAlarms
from seapam.outputs import WORK_FOLDER, place_aside
from seapam.results import tables
from seapam.results.journal import Journal, stamp
from seapam.results.presence import presence_rows
from seapam.results.reviewed import apply_verdicts
from seapam.results.run_file import read_run_file
from seapam.results.tracks import Finder, Tracks, read_tracks
from seapam.results.verdicts import Verdict
from seapam.storage import file_hash, replacing, table_writer, write_json


def tables_lock(folder: Path) -> FileLock:
    """Held while `run.json` and the tables are changed. A run holds it only at its very end."""
    return FileLock(folder / WORK_FOLDER / "tables.lock")


def study_tracks(path_of: Callable[[str], Path], study: str, own: dict[str, Any]) -> Tracks:
    """`own` is the study's part of `run.json`."""
    model, concurrent = own["model"], own.get("concurrent_labels", False)
    sources = own.get("background_label"), own.get("min_rates_hz", {})
    return read_tracks(
        study, path_of, Finder(model["fingerprint"], model["labels"], concurrent, *sources)
    )


def draft_presence(
    stage: Path, study: str, own: dict[str, Any], verdicts: Sequence[Verdict] = ()
) -> None:
    """From the other tables in `stage`. It notes in `own` which verdicts it took account of."""
    tracks = study_tracks(stage.joinpath, study, own)
    _write_presence(stage / study / tables.PRESENCE_FILE, tracks, own, verdicts)
    own["verdicts"] = stamp(verdicts)


def _write_presence(
    path: Path, tracks: Tracks, own: dict[str, Any], verdicts: Sequence[Verdict]
) -> None:
    chance = own["false_alarms"] and FalseAlarms(**own["false_alarms"])
    rows = presence_rows(apply_verdicts(tracks, verdicts).tracks, own["model"]["labels"], chance)
    with table_writer(path, tables.PRESENCE_COLUMNS) as add:
        for row in rows:
            add(row)


def is_as_written(settings: dict[str, Any], name: str, sha256: str) -> bool:
    """Whether pam wrote this content, even if it was stopped before it could say so."""
    own = settings["studies"].get(name.partition("/")[0], {})
    return sha256 in (settings["sha256"].get(name), own.get("next_presence"))


def refresh(folder: Path, study: str, journal: Journal) -> bool:
    """Bring the study's presence up to date, unless a run is at it. True if that took anything."""
    if not _is_behind(read_run_file(folder), study, journal.standing()):
        return False  # without the lock, which a folder that is only readable cannot give
    with tables_lock(folder):
        settings, verdicts = read_run_file(folder), journal.standing()
        if _is_behind(settings, study, verdicts):
            _rewrite(folder, study, settings, verdicts)
    return True


def _is_behind(settings: dict[str, Any], study: str, verdicts: Sequence[Verdict]) -> bool:
    own = settings["studies"].get(study)
    return bool(settings["complete"] and own and own.get("verdicts", "") != stamp(verdicts))


def _rewrite(folder: Path, study: str, settings: dict[str, Any], verdicts: list[Verdict]) -> None:
    """`run.json` names both the old table and the new while one replaces the other."""
    own, name = settings["studies"][study], f"{study}/{tables.PRESENCE_FILE}"
    with replacing(path := folder / name) as draft:
        _write_presence(draft, study_tracks(folder.joinpath, study, own), own, verdicts)
        if path.exists():
            if not is_as_written(settings, name, old := file_hash(path)):
                (kept := place_aside(folder) / name).parent.mkdir(parents=True)
                shutil.copy2(path, kept)
            settings["sha256"][name] = old
        own.update(verdicts=None, next_presence=file_hash(draft))
        write_json(folder / tables.RUN_FILE, settings)
    settings["sha256"][name], own["verdicts"] = own.pop("next_presence"), stamp(verdicts)
    write_json(folder / tables.RUN_FILE, settings)
