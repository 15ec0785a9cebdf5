"""Replacing a job's output files, without losing a user's edits.

Every job takes the same steps:

1. `claim` or `locked` keeps other jobs out.
2. It writes its files into a `drafting` folder, with a JSON record of their `file_hashes`.
3. `edited_files` compares the earlier files with the earlier record. The job then archives those
   with `set_aside`, or leaves them and writes under other names, or refuses to go on.
4. `replace_together` puts the drafts in place.

`replacing_files` is steps 2 and 4 in one.
"""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from seapam.base.errors import DiskFull, PamError, UsageError
from seapam.base.storage import file_hash, move, writing_to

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
    busy = f"Another run is writing to {folder}. Wait for it, or give another output folder."
    try:
        with writing_to(folder), locked(work / "lock", busy):
            _start_marker(folder, record).touch()
            yield work
            _start_marker(folder, record).unlink()
    except UsageError:
        if new and not contents(folder):  # nothing was done, so nothing is left behind
            shutil.rmtree(new[0], ignore_errors=True)
        raise


@contextmanager
def locked(lock_file: Path, message_if_busy: str) -> Iterator[None]:
    """Hold a lock. If another job holds it, raise a PamError at once."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(lock_file, timeout=0):
            yield
    except Timeout as error:
        raise PamError(message_if_busy) from error


@contextmanager
def drafting(work: Path, folder: Path) -> Iterator[Path]:
    """Yield an empty folder for drafts of files in `folder`, laid out as they will be there.

    It lies inside `work`, all of which is deleted afterwards.
    """
    drafts = work / "new"
    shutil.rmtree(work, ignore_errors=True)  # of a job that was killed
    try:
        with writing_to(folder):
            drafts.mkdir(parents=True)
            yield drafts
    except DiskFull as error:  # the drafts will be gone when the message is read
        raise DiskFull(str(error).replace(str(drafts), str(folder))) from error
    finally:
        shutil.rmtree(work, ignore_errors=True)


def file_hashes(drafts: Path) -> dict[str, str]:
    """The hash of each draft, by its name. A job records them, to notice edits the next time."""
    return {name: file_hash(drafts / name) for name in _file_names(drafts)}


def is_edited(path: Path, *written_hashes: str) -> bool:
    """Whether there is something at the path, other than a file with one of these hashes."""
    return path.exists() and (path.is_dir() or file_hash(path) not in written_hashes)


def edited_files(folder: Path, names: Iterable[str], written: Mapping[str, str]) -> list[str]:
    """Those of the named files that exist, but not as the recorded hashes `written` say."""
    return [name for name in names if is_edited(folder / name, written.get(name, ""))]


def replace_together(folder: Path, drafts: Path, names: Sequence[str]) -> None:
    """Replace all of the named files with their drafts from `drafting`, or on an error none.

    A name without a draft is deleted. The last file is removed first and put in place last. If that
    is the job's record, even a killed job leaves no record beside files that it does not describe.
    """
    if taken := [name for name in names if (folder / name).is_dir()]:
        raise PamError(f"{folder / taken[0]} is a folder. Move it, and run this again.")
    with ExitStack() as undo:
        discard(folder, names[::-1], drafts, undo)
        move_all(drafts, names, folder)
        undo.pop_all()


def discard(folder: Path, names: Sequence[str], drafts: Path, undo: ExitStack) -> None:
    """Take away files that the drafts replace. They are deleted when the `drafting` ends.

    Until then, `undo` can put them back.
    """
    move_all(folder, names, old := drafts.with_name("old"))
    undo.callback(move_all, old, names[::-1], folder)


@contextmanager
def replacing_files(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a folder for drafts, which replace the files `names` together if all goes well.

    A name without a draft is deleted. The last name is the job's record.
    """
    record = names[-1]
    with drafting(folder / f".{record}.drafts", folder) as drafts:
        yield drafts
        others = {*names, *_file_names(drafts)} - {record}
        replace_together(folder, drafts, [*sorted(others), record])


def is_from(folder: Path, record: str) -> bool:
    """Whether a job that writes `record` has used the folder, even if it was stopped."""
    try:
        return _start_marker(folder, record).exists() or "format_version" in json.loads(
            (folder / record).read_bytes()
        )
    except (OSError, TypeError, ValueError):
        return False


def contents(folder: Path) -> list[Path]:
    """The folder's entries, sorted, without hidden files and those that file browsers leave."""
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


def _file_names(folder: Path) -> list[str]:
    """The sorted paths, within the folder, of all the files under it."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not is_clutter(path))
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _start_marker(folder: Path, record: str) -> Path:
    """The marker file that exists from a job's start until it has finished."""
    return folder / WORK_FOLDER / f"{record}.begun"
