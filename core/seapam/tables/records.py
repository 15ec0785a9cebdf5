"""A deployments or exclusions table as rows whose cells are known by their meaning."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from seapam.base.errors import UsageError
from seapam.tables.grids import NOTHING, Grid, first_lines, grids_from, one_sheet
from seapam.tables.headings import Heading, find_headings, settle_headings
from seapam.tables.pages import Page, read_pages

_BLANKS = {*(text.casefold() for text in NOTHING), "-", "--", "\u2013", "\u2014", "none", "nat"}
_KEYS = {"path", "file", "start", "end", "date"}


@dataclass(frozen=True)
class Record:
    line: int
    cells: dict[str, list[str]]  # by role; a start or an end may be a date and a time

    def __getitem__(self, role: str) -> str:
        return self.cells.get(role, [""])[0]

    def has(self, role: str) -> bool:
        return any(self.cells.get(role, ()))

    @property
    def path(self) -> str:
        """The folder and the file may be in separate columns."""
        folder, file = self["path"], self["file"]
        if not folder or not file:
            return folder or file
        short, long = sorted((f"/{cell}".replace("\\", "/") for cell in (folder, file)), key=len)
        is_repeated = long.endswith(short) or long.startswith(f"{short}/")
        return long[1:] if is_repeated else f"{folder}/{file}"

    @property
    def site(self) -> str:
        return normalize("NFC", " ".join(self["site"].split()))


@dataclass(frozen=True)
class Records:
    grid: Grid
    headings: dict[str, list[Heading]]
    rows: list[Record]


@contextmanager
def blaming(grid: Grid, line: int) -> Iterator[None]:
    """Put the file and the line before the message of a cell that cannot be read."""
    try:
        yield
    except (ValueError, UsageError) as error:
        raise UsageError(f"{grid.page.place(line)}: {error}") from None


def read_records(path: Path, title: str, roles: Collection[str], example: str) -> Records:
    """`title` names the kind of table, and `example` is a header for it."""
    pages = read_pages(path)
    grids = {page.sheet: grid for page in pages if (grid := _grid(page, roles))}
    if not grids:
        opening = next(filter(None, (page.opening for page in pages)), "")
        for page in pages:
            page.check_text()
        cause = f'has no header that is known. It starts "{opening}"' if opening else "is empty"
        raise UsageError(f"{path} {cause}. A table of {title} has a header such as {example}.")
    keyed = [g for g in grids.values() if find_headings(g.names, _KEYS.intersection(roles))]
    grid = grids[one_sheet([g.page for g in keyed or grids.values()], title).sheet]
    with blaming(grid, grid.lines_above):
        headings = settle_headings(grid.names, roles)
    rows = [
        Record(line, {role: [_said(cells[h.index]) for h in own] for role, own in headings.items()})
        for line, cells in grid.rows()
    ]
    return Records(grid, headings, [row for row in rows if any(map(row.has, headings))])


def _grid(page: Page, roles: Collection[str]) -> Grid | None:
    """The header is the first line with the most known headings, as a title may have one."""
    grids = (grid for index, _ in first_lines(page) for grid in grids_from(page, index))
    counted = [(len(find_headings(grid.names, roles)), grid) for grid in grids]
    count, best = max(counted, key=lambda each: each[0], default=(0, None))
    return best if count else None


def _said(cell: str) -> str:
    return "" if cell.casefold() in _BLANKS else cell
