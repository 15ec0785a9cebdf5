"""Telling where a page's labels start, and what its columns are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from seapam.sheets.columns import Columns, columns_of
from seapam.sheets.grids import Grid, first_lines, grids_from, tidy
from seapam.sheets.pages import Page
from seapam.sheets.times import seconds

_AUDACITY = columns_of(("start", "end", "label"), None)
_NUMBERS_FIRST = re.compile(r"\d[\d.,:]*[\s,;]+\d")


@dataclass(frozen=True)
class Sheet:
    grid: Grid
    columns: Columns
    first_cells: tuple[str, ...] = ()  # of an Audacity file, which has no header

    @property
    def path(self) -> Path:
        return self.grid.page.path

    @property
    def is_audacity(self) -> bool:
        return bool(self.first_cells)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Without Audacity's rows of frequencies."""
        return (row for row in self.grid.rows() if not (self.is_audacity and row[1][0] == "\\"))


def find_sheet(page: Page, label_column: str | None) -> Sheet | None:
    """None if the page does not start as a label table does."""
    # Raven and Audacity do not quote, so a quotation mark in a comment must not swallow rows.
    only_titles = not page.is_typed
    for index, line in first_lines(page):
        cells = tuple(tidy(line.split("\t")))
        if only_titles and len(cells) in (2, 3) and None not in map(seconds, cells[:2]):
            return Sheet(
                Grid(page, "\t", _AUDACITY.names, index, is_quoted=False), _AUDACITY, cells
            )
        only_titles &= len(cells) == 1 and not starts_with_numbers(line)
        for grid in grids_from(page, index):
            columns = columns_of(grid.names, label_column)
            # The second try finds a table that lacks the wanted column, to say so.
            if columns.is_header or columns_of(grid.names, None).is_header:
                is_raven = columns.is_raven and grid.delimiter == "\t"
                return Sheet(replace(grid, is_quoted=not is_raven), columns)
    return None


def starts_with_numbers(line: str) -> bool:
    return bool(_NUMBERS_FIRST.match(line.strip()))
