"""The tables that follow the verdicts: `presence.csv`, and a meter's tables of calls."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock

from seapam.base.outputs import WORK_FOLDER, set_aside
from seapam.base.storage import file_hash, replacing, table_writer
from seapam.results import tables
from seapam.results.presence import presence_rows
from seapam.results.presence_rule import PresenceRule
from seapam.results.store import RunTables, read_run_file, write_run_file
from seapam.results.timelines import ModelInfo, StudyTimelines, read_timelines
from seapam.results.verdict_matching import ReviewedTimelines, apply_verdicts
from seapam.results.verdicts import Journal, Verdict, stamp


def tables_lock(folder: Path) -> FileLock:
    """The lock held while `run.json` and the tables change. A run takes it only at its end."""
    return FileLock(folder / WORK_FOLDER / "tables.lock")


def study_timelines(
    path_of: Callable[[str], Path], study: str, study_settings: dict[str, Any]
) -> StudyTimelines:
    """Read a study's timelines. `study_settings` is its part of `run.json`."""
    model_info = ModelInfo(
        fingerprint=study_settings["model"]["fingerprint"],
        labels=study_settings["model"]["labels"],
        concurrent=study_settings["concurrent_labels"],
        background=study_settings["background_label"],
        min_rates_hz=study_settings["min_rates_hz"],
    )
    return read_timelines(study, path_of, model_info)


def reviewed_tables(study_settings: dict[str, Any]) -> list[str]:
    """The names of the tables that follow the verdicts, for a study's part of `run.json`."""
    return [tables.PRESENCE_FILE, *study_settings["call_tables"]]


def draft_reviewed(
    stage: Path, study: str, study_settings: dict[str, Any], verdicts: Sequence[Verdict] = ()
) -> None:
    """Write the tables that follow the verdicts, from the other tables in `stage`.

    The verdicts' stamp is recorded in `study_settings`.
    """
    reviewed = apply_verdicts(study_timelines(stage.joinpath, study, study_settings), verdicts)
    paths = {name: stage / study / name for name in reviewed_tables(study_settings)}
    write_reviewed(stage, study, study_settings, reviewed, paths)
    study_settings["verdicts"] = stamp(verdicts)


def write_reviewed(
    folder: Path,
    study: str,
    study_settings: dict[str, Any],
    reviewed: ReviewedTimelines,
    paths: Mapping[str, Path],
) -> None:
    """Write any of a study's `reviewed_tables`, each to its path."""
    for name, path in paths.items():
        if name == tables.PRESENCE_FILE:
            with table_writer(path, tables.PRESENCE_COLUMNS) as add:
                for row in presence_rows(reviewed.timelines, PresenceRule.saved_in(study_settings)):
                    add(row)
        else:
            from seapam.plugins.registry import load_plugins

            meter = load_plugins().study(study).meter
            assert meter
            meter.call_tables[name](path, folder / study, reviewed.by_channel())


def refresh(folder: Path, study: str) -> None:
    """Bring the study's files up to date with the verdicts, unless a run is replacing them."""
    journal = Journal(folder, study)
    if not _is_behind(read_run_file(folder), study, journal.active()):
        return
    with tables_lock(folder):
        settings, verdicts = read_run_file(folder), journal.active()
        if _is_behind(settings, study, verdicts):
            _rewrite(RunTables(folder, settings), study, verdicts)


def _is_behind(settings: dict[str, Any], study: str, verdicts: Sequence[Verdict]) -> bool:
    """Whether a finished run's tables were written from other verdicts than these."""
    study_settings = settings["studies"].get(study)
    return bool(
        settings["complete"] and study_settings and study_settings["verdicts"] != stamp(verdicts)
    )


def _rewrite(run: RunTables, study: str, verdicts: list[Verdict]) -> None:
    """Replace the tables that follow the verdicts.

    Meanwhile `run.json` holds both the old and the new hashes, so that a crash does not make either
    look edited.
    """
    folder, settings = run.folder, run.settings
    study_settings = settings["studies"][study]
    reviewed = apply_verdicts(study_timelines(run.path, study, study_settings), verdicts)
    with ExitStack() as stack:
        drafts = {
            table: stack.enter_context(replacing(folder / study / table))
            for table in reviewed_tables(study_settings)
        }
        write_reviewed(folder, study, study_settings, reviewed, drafts)
        coming = {f"{study}/{table}": file_hash(draft) for table, draft in drafts.items()}
        set_aside(folder, [name for name in coming if not run.is_as_written(name)])
        # After a crash, a table that stays may have either of its two hashes.
        staying = (name for name in coming if (folder / name).exists())
        settings["sha256"] |= {name: file_hash(folder / name) for name in staying}
        study_settings.update(verdicts=None, next_sha256=coming)
        write_run_file(folder, settings)
    settings["sha256"] |= study_settings.pop("next_sha256")
    study_settings["verdicts"] = stamp(verdicts)
    write_run_file(folder, settings)
