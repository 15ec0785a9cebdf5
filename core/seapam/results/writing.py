"""Making way in a results folder for a new run."""

import csv
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from seapam.audio.files import Found
from seapam.errors import UsageError
from seapam.outputs import claim, contents, is_clutter, is_from, move_all, set_aside
from seapam.results import tables
from seapam.results.journal import Journal
from seapam.results.refreshing import is_as_written
from seapam.results.run_file import read_run_file
from seapam.storage import file_hash, move, read_rows, write_bytes, write_json

# Columns of the recordings that only the user can fill: what a change is, and the options that can.
_GIVEN = {
    "latitude": ("other positions", ["deployments"]),
    "longitude": ("other positions", ["deployments"]),
    "calibration_db": ("another calibration", ["deployments", "calibration"]),
}


def file_names(studies: Collection[str]) -> list[str]:
    """What a run writes beside `run.json`."""
    own = [f"{s}/{name}" for s in studies for name in tables.STUDY_FILES]
    return [*own, tables.RECORDINGS_FILE, tables.REPORT_FILE]


@contextmanager
def claim_results(folder: Path, studies: Collection[str]) -> Iterator[Path]:
    """Take a folder that is new, empty, a run's or an inspection's. Yields a working folder."""
    if not is_from(folder, tables.RUN_FILE) and is_from(folder, tables.INSPECTION_FILE):
        with claim(folder, tables.INSPECTION_FILE, ()):
            move_all(folder, tables.INSPECTION_FILES, folder / tables.INSPECTION_FOLDER)
    refuse_foreign(folder, tables.RUN_FILE)
    with claim(folder, tables.RUN_FILE, file_names(studies)) as work:
        # A newer format, or damaged verdicts, are refused before any work is done.
        earlier_run(folder)
        for study in studies:
            Journal(folder, study).standing()
        yield work


def refuse_foreign(folder: Path, record: str) -> None:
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


def earlier_run(folder: Path) -> dict[str, Any]:
    """The folder's `run.json`, or nothing."""
    return read_run_file(folder) if (folder / tables.RUN_FILE).exists() else {}


@contextmanager
def staging(work: Path) -> Iterator[Path]:
    """An empty folder in which to draft a run's files, laid out as they will be."""
    stage = work / "drafts"
    shutil.rmtree(stage, ignore_errors=True)  # of a run that was killed
    stage.mkdir()
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def publish(
    folder: Path,
    stage: Path,
    found: Found,
    notes: Sequence[str],
    doubts: Sequence[str],
    studies: dict[str, Any],
    software: dict[str, str],
) -> dict[str, Any]:
    """Mark the folder as being rewritten, move the drafts into it, and return its settings.

    The caller holds `tables_lock`.
    """
    earlier = earlier_run(folder)
    files = sorted(path for path in stage.rglob("*") if path.is_file())
    drafts = {path.relative_to(stage).as_posix(): path for path in files}
    hashes = {name: file_hash(draft) for name, draft in drafts.items()}
    moved = None
    if earlier and (reason := _worth_keeping(folder, earlier, drafts, hashes, studies)):
        made = [name for study in earlier["studies"] for name in _files_of(folder, study)]
        target = set_aside(folder, [*made, *file_names(()), tables.RUN_FILE])
        for study in earlier["studies"]:  # so that the old tables keep their meaning
            if (journal := Journal(folder, study).path).exists():
                write_bytes(target / journal.relative_to(folder), journal.read_bytes())
        moved = {"folder": target.relative_to(folder).as_posix(), "reason": reason}
        earlier = {}
    staying = [own for name, own in earlier.get("studies", {}).items() if name not in studies]
    if _carry_over(folder / tables.RECORDINGS_FILE, drafts[tables.RECORDINGS_FILE], staying):
        hashes[tables.RECORDINGS_FILE] = file_hash(drafts[tables.RECORDINGS_FILE])
    # Only files that are really in the folder: the names in run.json could lead anywhere.
    present = {name for study in studies for name in _files_of(folder, study)}
    stale = _redone(earlier, studies) - hashes.keys()
    kept = {name: old for name, old in earlier.get("sha256", {}).items() if name not in stale}
    settings = {
        "format_version": tables.FORMAT_VERSION,
        "complete": False,
        "finished": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "inputs": [{"path": str(given.path), "prefix": given.prefix} for given in found.inputs],
        "passed_over": dict(found.passed_over),
        "notes": list(notes),
        "doubts": list(doubts),
        "earlier_results": moved,
        "studies": {**earlier.get("studies", {}), **studies},
        "software": software,
        "sha256": {**earlier.get("sha256", {}), **hashes},
    }
    write_json(folder / tables.RUN_FILE, settings)
    for name in (tables.REPORT_FILE, *stale & present):
        (folder / name).unlink(missing_ok=True)
    for name, draft in drafts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        move(draft, folder / name)
    return {**settings, "sha256": kept | hashes}


def _redone(earlier: dict[str, Any], studies: Collection[str]) -> set[str]:
    """The files that the earlier run wrote for these studies."""
    return {name for name in earlier.get("sha256", ()) if name.partition("/")[0] in studies}


def _worth_keeping(
    folder: Path,
    earlier: dict[str, Any],
    drafts: Mapping[str, Path],
    hashes: Mapping[str, str],
    studies: Collection[str],
) -> str:
    """Why the old results must not be overwritten, if they must not."""
    names = drafts.keys() | _redone(earlier, studies)
    old = {name: file_hash(folder / name) for name in names if (folder / name).exists()}
    if earlier["complete"] and not all(is_as_written(earlier, *file) for file in old.items()):
        return "they had been edited"
    others = earlier["studies"].keys() - studies
    if not earlier["complete"] and not all(
        (folder / name).is_file() and is_as_written(earlier, name, file_hash(folder / name))
        for name in _redone(earlier, others)
    ):
        return "another study's run there was stopped"
    name = tables.RECORDINGS_FILE
    if name in old and old[name] != hashes[name]:
        before, now = _recordings(folder / name), _recordings(drafts[name])
        if _files(before) - _files(now):
            return "they cover other recordings"
        if others and (facts := _other_facts(before, now)):
            return f"another study's tables there have {facts}"
    changed = {name.partition("/")[0] for name in old if old[name] != hashes.get(name)}
    own = {*earlier["sha256"], *file_names(changed)}
    if any(set(_files_of(folder, study)) - own for study in changed & earlier["studies"].keys()):
        return "other files were made from them"
    return ""


def _carry_over(old: Path, draft: Path, staying: Sequence[dict[str, Any]]) -> bool:
    """Fill the draft's blanks with what the studies that stay were told. True if there is any."""
    columns = [
        column
        for column, (_, options) in _GIVEN.items()
        if any(own.get(option) for own in staying for option in options)
    ]
    if not columns or not old.exists():
        return False
    before, rows = _recordings(old), list(read_rows(draft))
    for row in rows:
        row.update({c: row[c] or before.get(row["file"], {}).get(c, "") for c in columns})
    with draft.open("w", encoding="utf-8", newline="") as file:  # its text is made safe already
        csv.writer(file).writerows([tables.RECORDING_COLUMNS, *(row.values() for row in rows)])
    return True


def _recordings(table: Path) -> dict[str, tables.Row]:
    return {row.get("file", ""): row for row in read_rows(table)}


def _files(recordings: Mapping[str, tables.Row]) -> Counter[tuple[str, str]]:
    """The readable ones, without their folders, which another input adds to."""
    readable = ((name, row["checksum"]) for name, row in recordings.items() if row.get("checksum"))
    return Counter((name.rpartition("/")[2], checksum) for name, checksum in readable)


def _other_facts(before: Mapping[str, tables.Row], now: Mapping[str, tables.Row]) -> str:
    """What tables that stay would disagree with the new recordings in. Unreadable ones count."""
    for name, old in before.items():
        new = now.get(name)
        if not new or old.get("checksum") not in ("", new["checksum"]):
            return "other recordings"
        if old["checksum"] and (old["site"], old["start_time"]) != (new["site"], new["start_time"]):
            return "other sites or times"
        for column, (other, _) in _GIVEN.items():
            if new[column] and old.get(column, "") not in ("", new[column]):
                return other
    return ""


def _files_of(folder: Path, study: str) -> list[str]:
    """All in a study's folder: the run's files, and what was made from them, such as a count."""
    paths = (path for path in (folder / study).rglob("[!.]*") if path.is_file())
    return [path.relative_to(folder).as_posix() for path in paths if not is_clutter(path)]
