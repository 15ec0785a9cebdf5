"""File names that work on every system, and the detection of pipes, devices and broken links."""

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
    """The text in a form for comparing names, whatever their case and Unicode composition."""
    return normalize("NFC", text).casefold()


def path_parts(path: object) -> Parts:
    """A path's case-folded components, split at either slash, without "." and ".."."""
    return tuple(part for part in re.split(r"[\\/]", fold(str(path))) if part.strip("."))


def slug(text: str) -> str:
    """The text's words, joined by hyphens. A long text keeps its end, where site names differ."""
    return "-".join(re.findall(r"\w+", text))[-_LONGEST_SLUG:].strip("-") or "site"


class FileNames:
    """A source of legal, distinct file names for one folder."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, *parts: str, suffix: str = "") -> str:
        """A new relative path. It is numbered if it matches an earlier one, ignoring case."""
        stem = "/".join(map(_legal, parts))
        names = chain([stem + suffix], (f"{stem} ({number}){suffix}" for number in count(2)))
        name = next(name for name in names if fold(name) not in self._taken)
        self._taken.add(fold(name))
        return name


def _legal(part: str) -> str:
    """The name with "_" for characters that some system forbids, and cut to a safe length."""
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
