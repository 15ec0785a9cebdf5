"""Users' text as names of files that every system can hold, and tell from each other."""

import re
from itertools import chain, count

from seapam.sheets.names import fold

_LONGEST_SLUG, _LONGEST_BYTES = 60, 200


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
