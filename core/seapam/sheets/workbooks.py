"""The visible sheets of a workbook, with every cell as text."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from seapam.errors import UsageError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_MAX_CELLS = 10_000_000


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def read_workbook(path: Path, most_rows: int | None) -> dict[str, list[list[str]]]:
    """Each sheet's rows, from its row 1."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    knows_merges = path.suffix.lower() != ".ods"
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = (
                book.get_sheet_by_name(each.name, load_merged_cells=knows_merges)
                for each in book.sheets_metadata
                if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
            )
            return {sheet.name: _rows(sheet, path, most_rows, knows_merges) for sheet in sheets}
    except CalamineError as error:
        raise UsageError(
            f"{path} cannot be read as a workbook: {error}. Save it again without a password, or"
            ' as "CSV UTF-8".'
        ) from error


def _rows(
    sheet: "CalamineSheet", path: Path, most_rows: int | None, knows_merges: bool
) -> list[list[str]]:
    from python_calamine import CellError

    last_row, last_column = sheet.end or (0, 0)
    if (last_row + 1) * (last_column + 1) > _MAX_CELLS:
        raise UsageError(
            f'{path}, sheet "{sheet.name}" spans more than {_MAX_CELLS:,} cells. Copy the table'
            " to a new workbook."
        )
    rows = [
        [cell.value if isinstance(cell, CellError) else _text(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False, nrows=most_rows, preserve_errors=True)
    ]
    # A cell merged down a column speaks for each of its rows, but is stored in the first.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if knows_merges else ():
        for row in rows[top + 1 : bottom + 1] if left <= last_column else ():
            row[left] = rows[top][left]
    return rows


def _text(cell: object) -> str:
    """Dates and times come out in ISO 8601, and durations as hours:minutes:seconds."""
    if isinstance(cell, float):
        return f"{cell:.15g}"  # all that a spreadsheet shows
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
        return "-" * (cell < timedelta(0)) + clock.removesuffix(".000000")
    return str(cell)
