"""A user's table as rows whose cells are known by what their headings mean."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import starmap
from pathlib import Path

from seapam.base.errors import UsageError
from seapam.tables.dates import DateReader, Written
from seapam.tables.grids import NOTHING, Grid, first_lines, grids_from, one_sheet, plain
from seapam.tables.headings import Heading
from seapam.tables.pages import Page, read_pages
from seapam.tables.periods import check_conversion
from seapam.tables.records import blaming
from seapam.tables.values import with_ascii_minus

Spellings = Mapping[str, Sequence[str]]
"""For each role, patterns of its heading, best first: in lower case, with letters and digits."""


_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?)?) ?%?", re.I)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.'\s])\d{3}(?!\1)[,.]\d+")


@dataclass(frozen=True, slots=True)
class TableRow:
    """A row of a user's table, whose cells are found by their role."""

    line: int
    cells: list[str]
    headings: dict[str, Heading]

    def __getitem__(self, role: str) -> str:
        """Empty if the table lacks the column, or the cell says NA or the like."""
        cell = self.cells[self.headings[role].index] if role in self.headings else ""
        return "" if cell in NOTHING else cell


@dataclass(frozen=True)
class Table:
    """What cannot be read is a ValueError, to which `blaming` adds the file and the line."""

    grid: Grid
    headings: dict[str, Heading]
    rows: list[TableRow]

    @property
    def path(self) -> Path:
        return self.grid.page.path

    @cached_property
    def is_raven(self) -> bool:
        return _is_raven(self.grid)

    def blaming(self, row: TableRow) -> AbstractContextManager[None]:
        return blaming(self.grid, row.line)

    def dates(self, *roles: str) -> Callable[[str], Written]:
        """Reads these columns' dates, with or without a time, in one order of day and month."""
        cells = [(row.line, row[role]) for row in self.rows for role in roles if row[role]]
        if self.grid.page.is_typed:
            check_conversion(self.grid, cells)
        orders = (self.headings[role].order for role in roles if role in self.headings)
        return partial(DateReader(cells), order=max(orders, default=""))

    def number(self, text: str, blank: float) -> float:
        if not text:
            return blank
        text = with_ascii_minus(text)
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        if not (number := _NUMBER.fullmatch(text.replace(",", "."))):
            raise ValueError(f'"{text}" is not a number.')
        return float(number[1])


def read_table(
    path: Path, title: str, spellings: Spellings, needed: Sequence[Collection[str]]
) -> Table:
    """`title` names the kind of table. Its header has all the roles of one item of `needed`."""
    pages = read_pages(path)
    headed = {}
    for page in pages:
        headers = _headers(page, spellings)
        if fit := [h for h in headers if any(h[1].keys() >= set(roles) for roles in needed)]:
            headed[page.sheet] = max(fit, key=lambda header: len(header[1]))
    if not headed:
        for page in pages:
            page.check_text()
        opening = next(filter(None, (page.opening for page in pages)), "")
        cause = f'starts "{opening}"' if opening else "is empty"
        examples = " or ".join(f'"{", ".join(roles)}"' for roles in needed)
        raise UsageError(f"{path} {cause}. A table of {title} needs the columns {examples}.")
    grid, fitting = headed[one_sheet([grid.page for grid, _ in headed.values()], title).sheet]
    for role, (first, *others) in fitting.items():
        if others:
            raise UsageError(
                f'{grid.page.place(grid.lines_above)}: the columns "{first.text}" and'
                f' "{others[0].text}" could both be the {role}. Put "note" before the heading of'
                " the one that is not."
            )
    headings = {role: own[0] for role, own in fitting.items()}
    # Raven does not quote, so a quotation mark in a comment must not swallow rows.
    rows = replace(grid, is_quoted=not (_is_raven(grid) and grid.delimiter == "\t")).rows()
    return Table(grid, headings, [TableRow(line, cells, headings) for line, cells in rows])


def _is_raven(grid: Grid) -> bool:
    return "selection" in map(plain, grid.names)


def _headers(page: Page, spellings: Spellings) -> Iterator[tuple[Grid, dict[str, list[Heading]]]]:
    for index, _ in first_lines(page):
        for grid in grids_from(page, index):
            # A heading that is only a zone, as PAMGuard's UTC is, keeps it.
            headings = starmap(Heading, enumerate(grid.names))
            keys = {heading: heading.bare or plain(heading.text) for heading in headings}
            fitting = {}
            for role, patterns in spellings.items():
                by_rank = ([h for h in keys if re.fullmatch(p, keys[h])] for p in patterns)
                if best := next(filter(None, by_rank), None):
                    fitting[role] = best
            yield grid, fitting
