"""A text file, or each sheet of a workbook, as lines of delimited text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seapam.errors import UsageError
from seapam.sheets.workbooks import is_workbook, read_workbook
from seapam.special_files import refuse_special

MAX_TEXT_MB, MAX_WORKBOOK_MB = 100, 20
CELL_BREAK = "\x1f"  # between a workbook's cells, which need no quoting
_HEAD_BYTES, _HEAD_ROWS = 65_536, 200


@dataclass(frozen=True)
class Page:
    path: Path
    lines: Sequence[str]
    sheet: str | None = None  # its name, in a workbook

    @property
    def is_typed(self) -> bool:
        """Whether a spreadsheet has interpreted the cells, so that how they were typed is lost."""
        return self.sheet is not None

    @property
    def delimiters(self) -> str:
        return CELL_BREAK if self.is_typed else "\t;,|"

    @property
    def opening(self) -> str:
        """The start of the first line that says something, to show in a message."""
        lines = (line.replace(CELL_BREAK, " ").strip() for line in self.lines)
        return next(filter(None, lines), "")[:80]

    def place(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def check_text(self) -> None:
        if any("\ufffd" in line or "\0" in line for line in self.lines):
            raise UsageError(
                f"{self.path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as"
                ' "CSV UTF-8" or as .xlsx.'
            )


def read_pages(path: Path, head_only: bool = False) -> list[Page]:
    """The head is enough to tell a table from a large sensor log."""
    try:
        refuse_special(path)
        if is_workbook(path):
            _check_size(path, MAX_WORKBOOK_MB)
            sheets = read_workbook(path, _HEAD_ROWS if head_only else None)
            return [Page(path, list(map(_line, rows)), name) for name, rows in sheets.items()]
        if not head_only:
            _check_size(path, MAX_TEXT_MB)
        with path.open("rb") as file:
            content = file.read(_HEAD_BYTES if head_only else -1)
    except OSError as error:
        raise UsageError(
            f"{path} cannot be opened: {error.strerror}. Check its name and permissions."
        ) from error
    return [Page(path, re.split(r"\r*\n|\r", _decoded(content)))]


def _decoded(content: bytes) -> str:
    from bs4 import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _line(cells: list[str]) -> str:
    return CELL_BREAK.join(re.sub(f"[\r\n{CELL_BREAK}]+", " ", cell) for cell in cells)


def _check_size(path: Path, most_mb: int) -> None:
    if (size_mb := path.stat().st_size / 1e6) > most_mb:
        raise UsageError(
            f"{path} has {size_mb:,.0f} MB, and the limit for such a table is {most_mb} MB. Check"
            " that it is the right file, or split it."
        )
