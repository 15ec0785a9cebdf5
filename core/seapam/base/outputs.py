"""Output folders: locking one for a job, replacing its files together, and archiving old ones."""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from seapam.base.errors import DiskFull, PamError, UsageError
from seapam.base.storage import move, writing_to

WORK_FOLDER = ".cache"
_CLUTTER = ("desktop.ini", "thumbs.db")  # what file browsers leave in a folder


@contextmanager
def claim(folder: Path, record: str, others: Iterable[str]) -> Iterator[Path]:
    """Lock the folder against other jobs, and yield a folder for working files.

    The job will write the JSON file `record`, with a `format_version`, and the files `others`.
    Unless such a record is there already, files with those names are somebody else's, and the job
    is refused.
    """
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"The output {folder} is a file. Give a folder.")
    if not is_from(folder, record):
        for name in (record, *others):
            if (folder / name).exists():
                raise UsageError(
                    f"{folder / name} exists and is not from this command, so it will not be"
                    " overwritten. Give another output folder."
                )
    work = folder / WORK_FOLDER
    new = [path for path in (folder, work) if not path.exists()]
    try:
        with writing_to(folder):
            work.mkdir(parents=True, exist_ok=True)
            with FileLock(work / "lock", timeout=0):
                _start_marker(folder, record).touch()
                yield work
                _start_marker(folder, record).unlink()
    except Timeout as error:
        raise PamError(
            f"Another run is writing to {folder}. Wait for it, or give another output folder."
        ) from error
    except UsageError:
        if new and not contents(folder):  # nothing was done, so nothing is left behind
            shutil.rmtree(new[0], ignore_errors=True)
        raise


@contextmanager
def replacing_files(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a folder for drafts, which replace the files `names` together if all goes well.

    A name without a draft is deleted. The last name is the job's record: it is removed first and
    put in place last, so even a killed job leaves no record beside files that it does not describe.
    """
    record = names[-1]
    work = folder / f".{record}.drafts"
    new, old = work / "new", work / "old"
    shutil.rmtree(work, ignore_errors=True)  # of a job that was killed
    try:
        with writing_to(folder):
            new.mkdir(parents=True)
            yield new
            paths = (path for path in new.rglob("*") if path.is_file())
            drafts = {path.relative_to(new).as_posix() for path in paths}
            in_order = [*sorted({*names, *drafts} - {record}), record]
            if taken := [name for name in in_order if (folder / name).is_dir()]:
                raise PamError(f"{folder / taken[0]} is a folder. Move it, and run this again.")
            with ExitStack() as undo:
                move_all(folder, reversed(in_order), old)
                undo.callback(move_all, old, in_order, folder)
                move_all(new, in_order, folder)
                undo.pop_all()
    except DiskFull as error:  # the drafts' folder will be gone when the message is read
        raise DiskFull(str(error).replace(str(new), str(folder))) from error
    finally:
        shutil.rmtree(work, ignore_errors=True)


def is_from(folder: Path, record: str) -> bool:
    """Whether a job that writes `record` has used the folder, even if it was stopped."""
    try:
        return _start_marker(folder, record).exists() or "format_version" in json.loads(
            (folder / record).read_bytes()
        )
    except (OSError, TypeError, ValueError):
        return False


def contents(folder: Path) -> list[Path]:
    """The folder's entries, sorted, without hidden files and file browsers' own."""
    return sorted(path for path in folder.glob("[!.]*") if not is_clutter(path))


def is_clutter(path: Path) -> bool:
    """Whether the path is a file that a file browser left, such as Thumbs.db."""
    return path.name.lower() in _CLUTTER


def set_aside(folder: Path, names: Iterable[str]) -> Path:
    """Archive all of these files, or none, in a new folder under `earlier/`, and return it."""
    move_all(folder, names, target := next_archive_folder(folder))
    return target


def next_archive_folder(folder: Path) -> Path:
    """The next unused archive folder: `earlier/1`, `earlier/2` and so on. It is not created."""
    return next(path for n in count(1) if not (path := folder / "earlier" / str(n)).exists())


def move_all(folder: Path, names: Iterable[str], target: Path) -> None:
    """Move those of the named files that exist into `target`. On an error, move them all back."""
    with ExitStack() as undo:
        for name in names:
            if (folder / name).exists():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                move(folder / name, target / name)
                undo.callback(move, target / name, folder / name)
        undo.pop_all()


def _start_marker(folder: Path, record: str) -> Path:
    """The marker file that exists from a job's start until it has finished."""
    return folder / WORK_FOLDER / f"{record}.begun"
