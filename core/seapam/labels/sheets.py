"""A text file as rows of cells, once its delimiter and its header are found."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from seapam.errors import UsageError
from seapam.labels.columns import Columns, columns_of
from seapam.labels.times import seconds

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = "\t;,|"
_HEAD_LINES, _HEAD_CHARACTERS = 30, 65_536
_AUDACITY = columns_of(("start", "end", "label"), None)
_NUMBERS_FIRST = re.compile(r"\d[\d.,:]*[\s,;]+\d")


@dataclass(frozen=True)
class Sheet:
    path: Path
    delimiter: str
    columns: Columns
    lines_above: int  # titles and the header
    first_cells: tuple[str, ...] = ()  # of an Audacity file, which has no header

    @property
    def is_audacity(self) -> bool:
        return bool(self.first_cells)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that says something, with its line number and a cell for every column."""
        names = self.columns.names
        with _open(self.path) as file:
            body = islice(_checked(file, self.path), self.lines_above, None)
            reader = _reader(body, self.delimiter)
            line = self.lines_above + 1
            try:
                for raw in reader:
                    cells = _tidy(raw)
                    if len(cells) > len(names):
                        raise UsageError(
                            f"{self.path}, line {line}: there are {len(cells)} cells for"
                            f" {len(names)} columns. Look for a decimal comma or a stray"
                            f" {self.delimiter!r}."
                        )
                    if cells and tuple(cells) != names and not self._is_aside(cells):
                        yield line, cells + [""] * (len(names) - len(cells))
                    line = self.lines_above + reader.line_num + 1
            except csv.Error as error:
                raise UsageError(
                    f"{self.path}, line {line}: {error}. Check its quotation marks."
                ) from error

    def _is_aside(self, cells: list[str]) -> bool:
        """Audacity's row of frequencies, or a comment."""
        return (self.is_audacity and cells[0] == "\\") or cells[0].startswith("# ")


def head(path: Path) -> list[str]:
    """The first lines, which are enough to tell a label table from a large sensor log."""
    with _open(path) as file:
        return file.read(_HEAD_CHARACTERS).split("\n")


def find_sheet(path: Path, lines: list[str], label_column: str | None) -> Sheet | None:
    """None if these first lines are not those of a label table."""
    only_titles = True
    written = ((index, line) for index, line in enumerate(lines) if line.strip(f" {_DELIMITERS}"))
    for index, line in islice(written, _HEAD_LINES):
        cells = _split(line, "\t")
        if only_titles and len(cells) in (2, 3) and None not in map(seconds, cells[:2]):
            return Sheet(path, "\t", _AUDACITY, index, cells)
        only_titles &= len(cells) == 1 and not starts_with_numbers(line)
        for delimiter in filter(line.__contains__, _DELIMITERS):
            names = _split(line, delimiter)
            # The second try finds a table that lacks the wanted column, to say so.
            for columns in (columns_of(names, label_column), columns_of(names, None)):
                if columns.is_header:
                    return Sheet(path, delimiter, columns_of(names, label_column), index + 1)
    return None


def starts_with_numbers(line: str) -> bool:
    return bool(_NUMBERS_FIRST.match(line.strip()))


def is_utf8(line: str) -> bool:
    return "\ufffd" not in line and "\0" not in line


def not_utf8(path: Path) -> UsageError:
    return UsageError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8" or as UTF-8 text.')


def _open(path: Path) -> TextIO:
    # Bad bytes are an error only in a label table, and not in a README beside it.
    try:
        return path.open(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(f"{path} cannot be opened: {error.strerror}.") from error


def _checked(lines: Iterable[str], path: Path) -> Iterator[str]:
    for line in lines:
        if not is_utf8(line):
            raise not_utf8(path)
        yield line


def _reader(lines: Iterable[str], delimiter: str) -> "Reader":
    # Raven and Audacity do not quote, so a quotation mark in a comment must not swallow rows.
    if delimiter == "\t":
        return csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _split(line: str, delimiter: str) -> tuple[str, ...]:
    try:
        return tuple(_tidy(next(_reader([line], delimiter))))
    except csv.Error:
        return ()


def _tidy(raw: list[str]) -> list[str]:
    cells = [cell.strip().strip('"').strip() for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return cells
