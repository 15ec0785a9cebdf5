"""A page as rows of cells, once its delimiter and its header are found."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from seapam.base.errors import UsageError
from seapam.tables.pages import Page

if TYPE_CHECKING:
    from _csv import Reader

NOTHING = {"", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null"}  # as R and pandas write it

# Other units, such as ms, would change what the numbers mean, so they are not passed over.
_UNIT = re.compile(
    r"[(\[]?(s|secs?|seconds|(hh?:)?mm:ss(\.s+)?|hz|khz|db( re .*)?|samples|°|deg(rees)?|m|v|%"
    r"|units?|text|none|n/?a|[-\u2013\u2014]*)[)\]]?",
    re.I,
)
_HEAD_LINES = 30
_HEADER_LINES = 20  # headings may be wrapped


def plain(name: str) -> str:
    """The text in lower case with only its letters and digits, as headings are compared."""
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True)
class Grid:
    """A page with a delimiter and a header, from which its rows can be read."""

    page: Page
    delimiter: str
    names: tuple[str, ...]
    lines_above: int  # titles and the header
    width: int = 0  # of the header, with the columns at its end that have no name
    is_quoted: bool = True
    has_header: bool = True  # otherwise the schema supplied the names

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row of data, with its line number and a cell for every column.

        Blank rows, comments, repeated headers and a row of units are skipped.
        """
        self.page.check_text()
        count = len(self.names)
        reader = _reader(self.page, self.lines_above, self.delimiter, self.is_quoted)
        line, is_first = self.lines_above + 1, True
        try:
            for raw in reader:
                cells = tidy(raw)
                if len(cells) > count and len(raw) != self.width:
                    raise UsageError(
                        f"{self.page.place(line)}: there are {len(cells)} cells for {count}"
                        f" columns. Look for a decimal comma or a stray {self.delimiter!r}."
                    )
                cells = cells[:count]
                if any(cells) and tuple(cells) != self.names and not cells[0].startswith("# "):
                    if not (is_first and all(map(_UNIT.fullmatch, cells))):  # a row of units
                        yield line, cells + [""] * (count - len(cells))
                    is_first = False
                line = self.lines_above + reader.line_num + 1
        except csv.Error as error:
            raise UsageError(
                f"{self.page.place(line)}: {error}. Check its quotation marks."
            ) from error


def first_lines(page: Page) -> Iterator[tuple[int, str]]:
    """The lines among which the header must be, with their indices."""
    blank = f" {page.delimiters}"
    return islice(
        ((i, line) for i, line in enumerate(page.lines) if line.strip(blank)), _HEAD_LINES
    )


def grids_from(page: Page, index: int) -> Iterator[Grid]:
    """The grids that the page would be if this line were its header, one for each delimiter."""
    present = [delimiter for delimiter in page.delimiters if delimiter in page.lines[index]]
    for delimiter in present or [","]:
        reader = _reader(page, index, delimiter, True, index + _HEADER_LINES)
        try:
            raw = next(reader)
        except csv.Error:
            continue
        yield Grid(page, delimiter, tuple(tidy(raw)), index + reader.line_num, len(raw))


def one_sheet(grids: Sequence[Grid], title: str) -> Grid:
    """Of the sheets that hold the wanted kind of table, the only one, or the one named `title`."""
    named = [grid for grid in grids if plain(grid.page.sheet or "") == title]
    if len(named or grids) > 1:
        sheets = ", ".join(f'"{grid.page.sheet}"' for grid in grids)
        raise UsageError(
            f"{grids[0].page.path} has several sheets that could be the {title}: {sheets}. Put all"
            f' the rows in one sheet and name it "{title}".'
        )
    return (named or grids)[0]


@contextmanager
def blaming(grid: Grid, line: int) -> Iterator[None]:
    """Put the file and the line before the message of a cell that cannot be read."""
    try:
        yield
    except (ValueError, UsageError) as error:
        raise UsageError(f"{grid.page.place(line)}: {error}") from None


def tidy(raw: Iterable[str]) -> list[str]:
    """The cells without spaces and quotation marks around them, or empty cells at the end."""
    cells = [cell.strip().strip('"').strip() for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _reader(
    page: Page, start: int, delimiter: str, is_quoted: bool, stop: int | None = None
) -> "Reader":
    lines = (f"{line}\n" for line in page.lines[start:stop])
    if page.is_spreadsheet or not is_quoted:
        return csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
