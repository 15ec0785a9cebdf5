"""File names and paths that work on every system, and things in a folder that are not files."""

import errno
import re
import stat
from itertools import chain, count
from pathlib import Path
from unicodedata import normalize

_LONGEST_SLUG, _LONGEST_BYTES = 60, 200

_SPECIAL_KINDS = {
    stat.S_IFIFO: "a named pipe",
    stat.S_IFSOCK: "a socket",
    stat.S_IFCHR: "a device",
    stat.S_IFBLK: "a device",
}

Parts = tuple[str, ...]


def fold(text: str) -> str:
    return normalize("NFC", text).casefold()


def path_parts(path: object) -> Parts:
    return tuple(part for part in re.split(r"[\\/]", fold(str(path))) if part.strip("."))


def slug(text: str) -> str:
    """Its words, joined by hyphens. A long one keeps its end, where sites differ."""
    return "-".join(re.findall(r"\w+", text))[-_LONGEST_SLUG:].strip("-") or "site"


class FileNames:
    """The names given out in one folder."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, *parts: str, suffix: str = "") -> str:
        """A relative path, numbered if a disk that ignores letter case has it already."""
        stem = "/".join(map(_legal, parts))
        names = chain([stem + suffix], (f"{stem} ({number}){suffix}" for number in count(2)))
        name = next(name for name in names if fold(name) not in self._taken)
        self._taken.add(fold(name))
        return name


def _legal(part: str) -> str:
    allowed = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$', "_", part)
    return allowed.encode(errors="replace")[-_LONGEST_BYTES:].decode(errors="ignore") or "_"


def special_kind(path: Path) -> str:
    """What a path is, such as "a socket", if it can never be read as a file or folder."""
    try:
        mode = path.stat().st_mode
    except OSError as error:
        return "a link that leads back to itself" if error.errno == errno.ELOOP else ""
    return _SPECIAL_KINDS.get(stat.S_IFMT(mode), "")


def why_not_a_file(path: Path) -> str:
    """Why a special file or a dangling link cannot be read. Empty for any other path."""
    if kind := special_kind(path):
        return f"it is {kind}, not a file"
    if is_dangling(path):
        return f"it is a link to {path.readlink()}, which is not there; is a drive unplugged?"
    return ""


def is_dangling(path: Path) -> bool:
    """Whether the path is a link whose target is missing."""
    try:
        return not path.exists() and path.is_symlink()
    except OSError:  # not allowed to look, which opening the path will report
        return False


def refuse_special(path: Path) -> None:
    """Raise OSError for a special file. Opening a pipe would wait for a writer for ever."""
    if kind := special_kind(path):
        raise OSError(errno.EINVAL, f"it is {kind}, not a file", str(path))
