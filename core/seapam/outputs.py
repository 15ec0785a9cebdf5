"""Taking an output folder for one job, without harming what it holds."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from seapam.errors import PamError, UsageError
from seapam.storage import move


@contextmanager
def claim(folder: Path, record: str, others: Iterable[str]) -> Iterator[Path]:
    """Keep other jobs out of the folder, and yield a place for working files.

    The job will write the JSON file `record`, with a `format_version`, and the files `others`.
    Unless such a record is there already, files with those names are somebody else's.
    """
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"The output {folder} is a file. Give a folder.")
    work = folder / ".cache"
    begun = work / f"{record}.begun"  # a job that was stopped may have left files but no record
    if not begun.exists() and not _is_record(folder / record):
        for name in (record, *others):
            if (folder / name).exists():
                raise UsageError(
                    f"{folder / name} exists and is not from this command, so it will not be"
                    " overwritten. Give another output folder."
                )
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise PamError(
            f"Another run is writing to {folder}. Wait for it, or give another output folder."
        ) from error
    try:
        begun.touch()
        yield work
        begun.unlink()
    finally:
        lock.release()


def set_aside(folder: Path, names: Iterable[str]) -> Path:
    """Move all of these files, or none, into a new folder under `earlier/`, which is returned."""
    target = next(path for n in count(1) if not (path := folder / "earlier" / str(n)).exists())
    with ExitStack() as undo:
        for name in names:
            if (folder / name).exists():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                move(folder / name, target / name)
                undo.callback(move, target / name, folder / name)
        undo.pop_all()
    return target


def _is_record(path: Path) -> bool:
    try:
        return "format_version" in json.loads(path.read_bytes())
    except (OSError, TypeError, ValueError):
        return False
