"""Publishing a finished run, and archiving the tables that it must not overwrite."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from seapam.base.errors import UsageError
from seapam.base.outputs import (
    claim,
    contents,
    discard,
    drafting,
    file_hashes,
    is_clutter,
    is_from,
    move_all,
    next_archive_folder,
)
from seapam.base.storage import move, write_bytes, write_json
from seapam.results import tables
from seapam.results.store import (
    RunTables,
    drop_unused_spares,
    is_table,
    keep_spare,
    read_run_file,
    repair_run_file,
    write_run_file,
)
from seapam.results.verdicts import Journal

_SHARED_FILES = (tables.RECORDINGS_FILE, tables.REPORT_FILE)


def file_names(studies: Collection[str]) -> list[str]:
    """The files that a run writes beside `run.json`."""
    of_studies = [f"{study}/{name}" for study in studies for name in tables.STUDY_FILES]
    return [*of_studies, *_SHARED_FILES]


@contextmanager
def claim_results(folder: Path, studies: Collection[str]) -> Iterator[Path]:
    """Take a folder that is new, empty, a run's or an inspection's. Yields a working folder."""
    repair_run_file(folder)
    if not is_from(folder, tables.RUN_FILE) and is_from(folder, tables.INSPECTION_FILE):
        with claim(folder, tables.INSPECTION_FILE, ()):
            move_all(folder, tables.INSPECTION_FILES, folder / tables.INSPECTION_FOLDER)
    refuse_foreign(folder, tables.RUN_FILE)
    with claim(folder, tables.RUN_FILE, file_names(studies)) as work:
        for study in studies:  # damaged verdicts are refused before any work is done
            Journal(folder, study).active()
        yield work


def refuse_foreign(folder: Path, record: str) -> None:
    """Raise UsageError if a folder holds files, but not the `record` of this command."""
    inspected = is_from(folder / tables.INSPECTION_FOLDER, tables.INSPECTION_FILE)
    if is_from(folder, record) or inspected:
        return
    reviews = folder / tables.REVIEWS_FOLDER
    if found := [
        path for path in contents(folder) if path != reviews or not any(path.glob("*.jsonl"))
    ]:
        raise UsageError(
            f"{folder} holds files that are not from this command, such as {found[0].name}."
            " Give a new or empty folder as the output."
        )


def earlier_run(folder: Path) -> RunTables | None:
    """The run that the folder holds, if any."""
    return RunTables(folder, read_run_file(folder)) if (folder / tables.RUN_FILE).exists() else None


def staging(work: Path) -> AbstractContextManager[Path]:
    """An empty folder in which to draft a run's files. `work` is from `claim_results`."""
    return drafting(work / "drafts", work.parent)


def publish(folder: Path, stage: Path, record: dict[str, Any], archive: Mapping[str, str]) -> None:
    """Move the drafts into the folder, and write `record` as its `run.json`, with their hashes.

    `archive` names the earlier studies that go to `earlier/` in any case, each with the reason.
    Of the rest, those that the record lacks stay as they are. The caller holds `tables_lock`.

    Other commands may be reading the folder. So `run.json` is never absent, as the record is in
    `replace_together`, but says meanwhile that the run is not complete.
    """
    hashes = file_hashes(stage)
    for name in filter(is_table, hashes):
        keep_spare(folder, stage / name, hashes[name])
    settings: dict[str, Any] = {**record, "earlier_results": None, "sha256": hashes}
    # The old files all leave before any new one comes, so one that is in use stops the whole.
    with ExitStack() as undo:
        if earlier := earlier_run(folder):
            settings |= _clear_earlier_run(earlier, settings, archive, stage, undo)
        # The last step is then a move, which needs no room on the disk.
        write_json(stage / tables.RUN_FILE, {**settings, "complete": True})
        write_run_file(folder, {**settings, "complete": False})
        undo.pop_all()
    for name in hashes:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        move(stage / name, folder / name)
    move(stage / tables.RUN_FILE, folder / tables.RUN_FILE)
    write_run_file(folder, {**settings, "complete": True})  # for its spare copy
    drop_unused_spares(folder, settings["sha256"])


def _clear_earlier_run(
    earlier: RunTables,
    settings: dict[str, Any],
    archive: Mapping[str, str],
    stage: Path,
    undo: ExitStack,
) -> dict[str, Any]:
    """Move the earlier files that cannot stay. Returns what that changes in `settings`."""
    folder, old = earlier.folder, earlier.settings
    leaving = [name for name in old["studies"] if name in settings["studies"] or name in archive]
    staying = {
        name: study_settings
        for name, study_settings in old["studies"].items()
        if name not in leaving
    }
    reasons, kept, dropped = {}, list[str](), list[str]()
    for study in leaving:
        files = _files_of(folder, study)
        written = [name for name in files if name in old["sha256"]]
        is_same = study not in archive and _is_unchanged(study, old["sha256"], settings["sha256"])
        # Others' files, such as a count, stay while they are true and not in the way.
        others = set(files) - set(written)
        outdated = sorted(others & settings["sha256"].keys() if is_same else others)
        if reason := archive.get(study) or _reason_to_keep(earlier, study, outdated):
            reasons[study] = reason
        (kept if reason else dropped).extend([*written, *outdated])
    if old["complete"] and not earlier.is_as_written(tables.RECORDINGS_FILE):
        reasons.setdefault("", f"{tables.RECORDINGS_FILE} had been edited")
    (kept if reasons else dropped).extend(_SHARED_FILES)

    moved, target = None, next_archive_folder(folder)
    if reasons:
        undo.callback(shutil.rmtree, target, ignore_errors=True)
        _describe_archive(earlier, [study for study in reasons if study], target)
        moved = {"folder": target.relative_to(folder).as_posix(), "reasons": reasons}
    move_all(folder, kept, target)
    undo.callback(move_all, target, kept, folder)
    discard(folder, dropped, stage, undo)
    return {
        "earlier_results": moved,
        "studies": {
            name: study_settings
            for name, study_settings in {**old["studies"], **settings["studies"]}.items()
            if name in staying or name in settings["studies"]
        },
        "sha256": _of_studies(old["sha256"], staying) | settings["sha256"],
    }


def _reason_to_keep(earlier: RunTables, study: str, outdated: list[str]) -> str:
    """Why a study's files must not be overwritten, if they must not."""
    edited = (name for name in earlier.edited(study) if (earlier.folder / name).exists())
    if earlier.settings["complete"] and any(edited):
        return "they had been edited"
    if outdated:
        made = dict.fromkeys(name.split("/")[1] for name in outdated)
        return f"other files were made from them, which must be made again: {', '.join(made)}"
    return ""


def _is_unchanged(study: str, old: Mapping[str, str], new: Mapping[str, str]) -> bool:
    """Whether a study's tables are the same, apart from noise, which nothing is made from."""
    before, now = (_of_studies(hashes, [study]) for hashes in (old, new))
    noise = f"{study}/{tables.NOISE_FILE}"
    return before | {noise: ""} == now | {noise: ""}


def _describe_archive(earlier: RunTables, studies: Collection[str], target: Path) -> None:
    """Give the archived tables all else that makes them a whole results folder."""
    old = earlier.settings
    hashes = _of_studies(old["sha256"], [*studies, tables.RECORDINGS_FILE])
    archived = {name: old["studies"][name] for name in studies}
    write_json(target / tables.RUN_FILE, {**old, "studies": archived, "sha256": hashes})
    for study in studies:
        if (journal := Journal(earlier.folder, study).path).exists():
            write_bytes(target / journal.relative_to(earlier.folder), journal.read_bytes())
    for name in hashes.keys() & earlier.edited():
        if spare := earlier.find(name):
            keep_spare(target, spare, hashes[name])


def _of_studies(hashes: Mapping[str, str], studies: Collection[str]) -> dict[str, str]:
    """The hashes of these studies' files."""
    return {name: sha256 for name, sha256 in hashes.items() if name.partition("/")[0] in studies}


def _files_of(folder: Path, study: str) -> list[str]:
    """Every file in a study's folder: the run's, and those derived from them."""
    if study not in {path.name for path in contents(folder)}:
        return []  # a name in run.json could lead anywhere
    paths = (path for path in (folder / study).rglob("[!.]*") if path.is_file())
    return [path.relative_to(folder).as_posix() for path in paths if not is_clutter(path)]
