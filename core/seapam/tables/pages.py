"""A text file, or each sheet of a workbook, as lines of delimited text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from seapam.base.errors import UsageError
from seapam.base.paths import refuse_special

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_MAX_CELLS = 10_000_000

MAX_TEXT_MB, MAX_WORKBOOK_MB = 100, 20
CELL_BREAK = "\x1f"  # between a workbook's cells, which need no quoting
_HEAD_BYTES, _HEAD_ROWS = 65_536, 200


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def read_workbook(path: Path, max_rows: int | None) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet as text, from its row 1, by the sheet's name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    knows_merges = path.suffix.lower() != ".ods"
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = (
                book.get_sheet_by_name(each.name, load_merged_cells=knows_merges)
                for each in book.sheets_metadata
                if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
            )
            return {sheet.name: _rows(sheet, path, max_rows, knows_merges) for sheet in sheets}
    except CalamineError as error:
        raise UsageError(
            f"{path} cannot be read as a workbook: {error}. Save it again without a password, or"
            ' as "CSV UTF-8".'
        ) from error


def _rows(
    sheet: "CalamineSheet", path: Path, max_rows: int | None, knows_merges: bool
) -> list[list[str]]:
    """A sheet's cells as text, with merged cells repeated down their rows."""
    from python_calamine import CellError

    last_row, last_column = sheet.end or (0, 0)
    if (last_row + 1) * (last_column + 1) > _MAX_CELLS:
        raise UsageError(
            f'{path}, sheet "{sheet.name}" spans more than {_MAX_CELLS:,} cells. Copy the table'
            " to a new workbook."
        )
    rows = [
        [cell.value if isinstance(cell, CellError) else _text(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False, nrows=max_rows, preserve_errors=True)
    ]
    # A cell merged down a column applies to each of its rows, but is stored in the first.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if knows_merges else ():
        for row in rows[top + 1 : bottom + 1] if left <= last_column else ():
            row[left] = rows[top][left]
    return rows


def _text(cell: object) -> str:
    """A cell as text. Dates and times are in ISO 8601, and durations hours:minutes:seconds."""
    if isinstance(cell, float):
        return f"{cell:.15g}"  # all that a spreadsheet shows
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
        sign = "-" if cell < timedelta(0) else ""
        return sign + clock.removesuffix(".000000")
    return str(cell)


@dataclass(frozen=True)
class Page:
    """The lines of a text file, or of one sheet of a workbook."""

    path: Path
    lines: Sequence[str]
    sheet: str | None = None  # its name, in a workbook

    @property
    def is_spreadsheet(self) -> bool:
        """Whether a spreadsheet has interpreted the cells, so that their spelling is lost."""
        return self.sheet is not None

    @property
    def delimiters(self) -> str:
        """The characters that may separate cells."""
        return CELL_BREAK if self.is_spreadsheet else "\t;,|"

    @property
    def opening(self) -> str:
        """The start of the first line that is not blank, to show in a message."""
        lines = (line.replace(CELL_BREAK, " ").strip() for line in self.lines)
        return next(filter(None, lines), "")[:80]

    def place(self, line: int) -> str:
        """The file and the line, for a message."""
        return f"{self.path}, line {line}"

    def check_text(self) -> None:
        """Refuse a file that is binary, or in an encoding that was not recognised."""
        if any("\ufffd" in line or "\0" in line for line in self.lines):
            raise UsageError(
                f"{self.path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as"
                ' "CSV UTF-8" or as .xlsx.'
            )


def read_pages(path: Path, head_only: bool = False) -> list[Page]:
    """One page for a text file, or one for each sheet of a workbook.

    `head_only` reads just the start, which is enough to tell a table from a large sensor log.
    """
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


def _check_size(path: Path, max_mb: int) -> None:
    if (size_mb := path.stat().st_size / 1e6) > max_mb:
        raise UsageError(
            f"{path} has {size_mb:,.0f} MB, and the limit for such a table is {max_mb} MB. Check"
            " that it is the right file, or split it."
        )
