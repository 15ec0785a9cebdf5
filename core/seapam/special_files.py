"""Things in a folder that look like files and are not: pipes, devices and broken links."""

import errno
import stat
from pathlib import Path

_SPECIAL_KINDS = {
    stat.S_IFIFO: "a named pipe",
    stat.S_IFSOCK: "a socket",
    stat.S_IFCHR: "a device",
    stat.S_IFBLK: "a device",
}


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
