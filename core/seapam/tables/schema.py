"""Reading a user's table by its schema, as rows whose cells are looked up by role."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

from seapam.base.errors import UsageError
from seapam.tables.dates import DateReader, ParsedDate, check_day_month_swap
from seapam.tables.grids import NOTHING, Grid, blaming, first_lines, grids_from, one_sheet, plain
from seapam.tables.headings import ColumnsByRole, Heading, Spellings, match_roles
from seapam.tables.pages import Page, read_pages
from seapam.tables.values import number_or_percent


@dataclass(frozen=True)
class Schema:
    """A kind of table: what it is called, how its columns are headed, and which it must have.

    Most kinds need only the three fields. Those with special rules override the methods.
    """

    title: str  # for messages, and the name of the sheet to prefer in a workbook
    spellings: Spellings
    needed: Sequence[Collection[str]] = ((),)  # a header has all the roles of one of these

    takes_first_header: ClassVar[bool] = False  # otherwise the line with the best score

    def match(self, names: Sequence[str]) -> ColumnsByRole:
        """The columns that could have each role."""
        # A heading that is only a zone, as PAMGuard's UTC is, keeps it.
        return match_roles(names, self.spellings, lambda heading, _: [heading.bare or heading.key])

    def header_score(self, names: tuple[str, ...]) -> int:
        """The number of roles that these names fill, or 0 if they cannot be the header."""
        roles = self.match(names).keys()
        return len(roles) if any(roles >= set(needed) for needed in self.needed) else 0

    def headerless_grid(self, page: Page, index: int) -> Grid | None:
        """The table that starts at this line without a header, for kinds that allow that."""
        return None

    def is_raven(self, grid: Grid) -> bool:
        """Whether the table is a Raven selection table."""
        return _has_selection(grid)

    def likely_sheets(self, grids: list[Grid]) -> list[Grid]:
        """Of a workbook's sheets that have a header, those that could be the table."""
        return grids

    def choose_columns(self, grid: Grid) -> ColumnsByRole:
        """The column of each role. Raises ValueError if one is in doubt."""
        columns = self.match(grid.names)
        for role, (first, *others) in columns.items():
            if others:
                raise ValueError(
                    f'the columns "{first.text}" and "{others[0].text}" could both be the {role}.'
                    ' Put "note" before the heading of the one that is not.'
                )
        return columns

    def rows(self, grid: Grid, columns: ColumnsByRole) -> Iterator["TableRow"]:
        """The rows under the header."""
        return (TableRow(line, cells, columns) for line, cells in grid.rows())

    def no_header_message(self, path: Path, pages: Sequence[Page]) -> str:
        """What to tell the user of a file in which no header was found."""
        opening = opening_text(pages)
        cause = f'starts "{opening}"' if opening else "is empty"
        examples = " or ".join(f'"{", ".join(roles)}"' for roles in self.needed)
        return f"{path} {cause}. A table of {self.title} needs the columns {examples}."


@dataclass(frozen=True, slots=True)
class TableRow:
    """A row of a user's table. `row[role]` is the text in that role's column."""

    line: int
    cells: list[str]
    columns: ColumnsByRole

    def __getitem__(self, role: str) -> str:
        """The cell, which is empty if the table lacks the column or it says NA or the like."""
        headings = self.columns.get(role)
        cell = self.cells[headings[0].index] if headings else ""
        return "" if cell in NOTHING else cell

    def parts(self, role: str) -> list[str]:
        """All the cells of a role that may span columns, such as a date and then a time."""
        return [self.cells[heading.index] for heading in self.columns.get(role, ())]

    def has(self, role: str) -> bool:
        """Whether any of the role's cells is filled in."""
        return any(cell not in NOTHING for cell in self.parts(role))


@dataclass(frozen=True)
class Table:
    """A user's table. Its parsers raise ValueError, to which `blaming` adds the file and line."""

    grid: Grid
    columns: ColumnsByRole
    rows: list[TableRow]

    @property
    def path(self) -> Path:
        return self.grid.page.path

    @cached_property
    def headings(self) -> dict[str, Heading]:
        """The first column of each role that is present."""
        return {role: headings[0] for role, headings in self.columns.items()}

    @cached_property
    def is_raven(self) -> bool:
        """Whether the table has Raven's Selection column."""
        return _has_selection(self.grid)

    def blaming(self, row: TableRow) -> AbstractContextManager[None]:
        """A context in which a ValueError becomes a UsageError that names this row."""
        return blaming(self.grid, row.line)

    def dates(self, *roles: str) -> Callable[[str], ParsedDate]:
        """A parser for these columns' dates, which must share one order of day and month."""
        cells = [(row.line, row[role]) for row in self.rows for role in roles if row[role]]
        if self.grid.page.is_spreadsheet:
            check_day_month_swap(self.grid, cells)
        orders = (self.headings[role].order for role in roles if role in self.headings)
        return partial(DateReader(cells), order=max(orders, default=""))

    def number(self, text: str, blank: float) -> float:
        """The number in a cell, or `blank` if the cell is empty."""
        return number_or_percent(text) if text else blank


def read_table(path: Path, schema: Schema) -> Table:
    """Read a text file or a workbook as the kind of table that the schema describes."""
    pages = read_pages(path)
    grids = [grid for page in pages if (grid := find_header(page, schema))]
    if not grids:
        raise UsageError(schema.no_header_message(path, pages))
    grid = one_sheet(schema.likely_sheets(grids), schema.title)
    with blaming(grid, grid.lines_above):
        columns = schema.choose_columns(grid)
    return Table(grid, columns, list(schema.rows(grid, columns)))


def find_header(page: Page, schema: Schema) -> Grid | None:
    """The page split into cells under its header, or None if it has none.

    A title above the header may have a known word too, so the lines are scored. Of equals, the
    first wins.
    """
    best, best_score = None, 0
    for index, _ in first_lines(page):
        if headerless := schema.headerless_grid(page, index):
            return headerless
        for grid in grids_from(page, index):
            if (score := schema.header_score(grid.names)) > best_score:
                # Raven does not quote, so a quotation mark in a comment must not swallow rows.
                is_unquoted = grid.delimiter == "\t" and schema.is_raven(grid)
                best, best_score = replace(grid, is_quoted=not is_unquoted), score
                if schema.takes_first_header:
                    return best
    return best


def opening_text(pages: Sequence[Page]) -> str:
    """How a file starts, to quote in a message. A file that is not text is refused."""
    for page in pages:
        page.check_text()
    return next((page.opening for page in pages if page.opening), "")


def _has_selection(grid: Grid) -> bool:
    return "selection" in map(plain, grid.names)
