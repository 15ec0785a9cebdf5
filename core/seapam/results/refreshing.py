"""Keeping `presence.csv`, and a meter's tables of calls, in step with the verdicts."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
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


def draft_reviewed(
    stage: Path, study: str, own: dict[str, Any], verdicts: Sequence[Verdict] = ()
) -> None:
    """From the other tables in `stage`. It notes in `own` which verdicts it took account of."""
    _write(stage, study, own, verdicts, {name: stage / study / name for name in _names(own)})
    own["verdicts"] = stamp(verdicts)


def _names(own: dict[str, Any]) -> list[str]:
    return [tables.PRESENCE_FILE, *own.get("call_tables", ())]


def _write(
    folder: Path,
    study: str,
    own: dict[str, Any],
    verdicts: Sequence[Verdict],
    drafts: Mapping[str, Path],
) -> None:
    reviewed = apply_verdicts(study_tracks(folder.joinpath, study, own), verdicts)
    chance = own["false_alarms"] and FalseAlarms(**own["false_alarms"])
    with table_writer(drafts[tables.PRESENCE_FILE], tables.PRESENCE_COLUMNS) as add:
        for row in presence_rows(reviewed.tracks, own["model"]["labels"], chance):
            add(row)
    if names := own.get("call_tables"):
        from seapam.plugins.registry import load_plugins  # which needs results to declare a study

        meter, calls = load_plugins().study(study).meter, reviewed.by_channel()
        assert meter
        for name in names:
            meter.call_tables[name](drafts[name], folder / study, calls)


def is_as_written(settings: dict[str, Any], name: str, sha256: str) -> bool:
    """Whether pam wrote this content, even if it was stopped before it could say so."""
    own = settings["studies"].get(name.partition("/")[0], {})
    return sha256 in (settings["sha256"].get(name), own.get("next_sha256", {}).get(name))


def refresh(folder: Path, study: str, journal: Journal) -> bool:
    """Bring the study's tables up to date, unless a run is at it. True if that took anything."""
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
    """`run.json` names both the old tables and the new while one replaces the other."""
    own, coming = settings["studies"][study], {}
    with ExitStack() as stack:
        drafts = {n: stack.enter_context(replacing(folder / study / n)) for n in _names(own)}
        _write(folder, study, own, verdicts, drafts)
        for table, draft in drafts.items():
            coming[name := f"{study}/{table}"] = file_hash(draft)
            if (path := folder / name).exists():
                if not is_as_written(settings, name, old := file_hash(path)):
                    (kept := place_aside(folder) / name).parent.mkdir(parents=True)
                    shutil.copy2(path, kept)
                settings["sha256"][name] = old
        own.update(verdicts=None, next_sha256=coming)
        write_json(folder / tables.RUN_FILE, settings)
    settings["sha256"] |= own.pop("next_sha256")
    own["verdicts"] = stamp(verdicts)
    write_json(folder / tables.RUN_FILE, settings)
