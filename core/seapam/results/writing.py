"""Taking a results folder for one run, without harming what it holds."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from seapam.errors import PamError, UsageError
from seapam.results import tables
from seapam.results.folder import read_run_file
from seapam.storage import read_rows

_SHARED_FILES = (tables.RECORDINGS_FILE, tables.REPORT_FILE, tables.RUN_FILE)
_STUDY_FILES = (tables.DETECTIONS_FILE, tables.EFFORT_FILE)


@contextmanager
def claim(folder: Path, studies: Collection[str]) -> Iterator[Path]:
    """Keep other runs out of the folder, and yield a place for working files."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"The output {folder} is a file. Give a folder.")
    if not earlier_run(folder):
        for path in _files(folder, studies):
            if path.exists():
                raise UsageError(
                    f"{path} exists and is not from pam, so it will not be overwritten."
                    " Give another output folder."
                )
    work = folder / ".cache"
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise PamError(
            f"Another run is writing to {folder}. Wait for it, or give another output folder."
        ) from error
    try:
        yield work
    finally:
        lock.release()


def earlier_run(folder: Path) -> dict[str, Any]:
    """The folder's `run.json`, or nothing."""
    try:
        return read_run_file(folder)
    except UsageError:
        return {}


def earlier_files(folder: Path) -> set[str]:
    path = folder / tables.RECORDINGS_FILE
    return {row.get("file", "") for row in read_rows(path)} if path.exists() else set()


def set_aside(folder: Path, studies: Collection[str]) -> Path:
    """Move the folder's results into a new folder under `earlier/`, which is returned."""
    target = next(path for n in count(1) if not (path := folder / "earlier" / str(n)).exists())
    for path in _files(folder, studies):
        if path.exists():
            moved = target / path.relative_to(folder)
            moved.parent.mkdir(parents=True, exist_ok=True)
            path.replace(moved)
    return target


def _files(folder: Path, studies: Collection[str]) -> list[Path]:
    """`run.json` is last, so that a move that is cut short is taken up again."""
    own = [folder / study / name for study in studies for name in _STUDY_FILES]
    return own + [folder / name for name in _SHARED_FILES]
