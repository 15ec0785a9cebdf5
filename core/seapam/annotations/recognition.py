"""Recognising a label table's layout, and the tables that pam itself wrote.

A model's findings must never come back as the truth, so they are known by their content: people
copy them beside the audio, rename them, and save them again in Raven or a spreadsheet.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from seapam.results import verdicts
from seapam.tables.grids import NOTHING, Grid, first_lines, plain, tidy
from seapam.tables.label_columns import LABEL_TABLE_SPELLINGS, LabelColumns, columns_of
from seapam.tables.pages import Page
from seapam.tables.schema import Schema, find_header
from seapam.tables.values import seconds

_AUDACITY = columns_of(("start", "end", "label"), None)
_NUMBERS_FIRST = re.compile(r"\d[\d.,:]*[\s,;]+\d")

UNREVIEWED = "unreviewed"
"""The verdict, in an export, of a detection that nobody has looked at."""


_VERDICTS = (UNREVIEWED, *verdicts.KINDS)

# Headings are compared without case and punctuation, and later versions may add more.
_PLACE = {"file", "channel", "starts", "ends"}
_DETECTIONS = {*_PLACE, "lowhz", "highhz", "label", "score"}
_RAVEN_EXPORT = {"selection", "annotation", "score", "verdict", "recording"}
_CLIPS = {"clip", "recording", "callstarts", "callends", "verdict"}
_CLIPS_RENAMED = {"clip": "clip id", "callstarts": "start_s", "callends": "end_s"}
_ERRORS, _EFFORT = {*_PLACE, "label", "kind", "score"}, {*_PLACE, "status", "message"}
_UNMARKED = {*_PLACE, "score"}

_TRACK_NAME = re.compile(r"(?:\.ch(\d+))?\.(unreviewed|confirmed|unsure)\.labels\b", re.I)

# Audacity itself writes six decimals.
_TRACK_LABEL = re.compile(r"\d+\.\d{1,3}\t\d+\.\d{1,3}\t[^\t]+")
_TRACK_BAND = re.compile(r"\\\t(\d+)\.0\t(\d+)\.0")


@dataclass(frozen=True)
class LabelSheet:
    """A page that is laid out as a label table, with the roles of its columns."""

    grid: Grid
    columns: LabelColumns
    first_cells: tuple[str, ...] = ()  # of an Audacity file, which has no header

    @property
    def path(self) -> Path:
        return self.grid.page.path

    @property
    def is_audacity(self) -> bool:
        return bool(self.first_cells)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows with their line numbers, without Audacity's rows of frequencies."""
        return (row for row in self.grid.rows() if not (self.is_audacity and row[1][0] == "\\"))


@dataclass(frozen=True)
class LabelSchema(Schema):
    """A Raven selection table, an Audacity label track, or any table of labels with a header."""

    label_column: str | None = None

    takes_first_header = True

    def header_score(self, names: tuple[str, ...]) -> int:
        # The second try finds a table that lacks the wanted column, to say so.
        return int(
            columns_of(names, self.label_column).is_header or columns_of(names, None).is_header
        )

    def headerless_grid(self, page: Page, index: int) -> Grid | None:
        """An Audacity track: two times and perhaps a label, with nothing but titles above."""
        cells = _tab_cells(page.lines[index])
        if page.is_spreadsheet or len(cells) not in (2, 3) or None in map(seconds, cells[:2]):
            return None
        above = (line for at, line in first_lines(page) if at < index)
        if any(len(_tab_cells(line)) != 1 or starts_with_numbers(line) for line in above):
            return None
        # Audacity does not quote, so a quotation mark in a label must not swallow rows.
        return Grid(page, "\t", _AUDACITY.names, index, is_quoted=False, has_header=False)

    def is_raven(self, grid: Grid) -> bool:
        return columns_of(grid.names, self.label_column).is_raven


def find_sheet(page: Page, label_column: str | None) -> LabelSheet | None:
    """The page as a label table, or None if it does not start as one does."""
    grid = find_header(
        page, LabelSchema("labels", LABEL_TABLE_SPELLINGS, label_column=label_column)
    )
    if grid is None:
        return None
    if grid.has_header:
        return LabelSheet(grid, columns_of(grid.names, label_column))
    return LabelSheet(grid, _AUDACITY, _tab_cells(page.lines[grid.lines_above]))


def _tab_cells(line: str) -> tuple[str, ...]:
    return tuple(tidy(line.split("\t")))


def starts_with_numbers(line: str) -> bool:
    """Whether a line starts with two numbers, as a row of times does."""
    return bool(_NUMBERS_FIRST.match(line.strip()))


def is_detections(sheet: LabelSheet) -> bool:
    """Whether the sheet is a run's table of detections, to which nobody has added verdicts."""
    headings = _headings(sheet)
    return headings >= _DETECTIONS and "verdict" not in headings


def never_labels(sheet: LabelSheet) -> str | None:
    """What the sheet lists, if it is one of pam's that look like labels but cannot serve as any."""
    headings = _headings(sheet) - {""}
    if headings >= _ERRORS and "verdict" not in headings:
        return "a model's errors"
    if headings >= _EFFORT:
        return "the time that a run analysed"
    return "sounds that a model took for calls" if headings == _UNMARKED else None


def with_clip_columns_renamed(sheet: LabelSheet, label_column: str | None) -> LabelSheet:
    """The sheet, read as calls in their recordings if it is pam's table of exported clips."""
    if not _headings(sheet) >= _CLIPS:
        return sheet
    names = tuple(_CLIPS_RENAMED.get(plain(name), name) for name in sheet.columns.names)
    return replace(sheet, columns=columns_of(names, label_column))


def track_channel(sheet: LabelSheet) -> int | None:
    """The channel of an exported Audacity track, which only its name can give."""
    named = _TRACK_NAME.search(sheet.path.name) if sheet.is_audacity else None
    return int(named[1]) if named and named[1] else None


def verdict_reader(
    sheet: LabelSheet, rows: Sequence[list[str]]
) -> Callable[[list[str]], str] | None:
    """A function from a row's cells to its verdict, or None if the table is a person's own."""
    if sheet.is_audacity:
        if named := _TRACK_NAME.search(sheet.path.name):
            return lambda _: named[2].lower()
        return (lambda _: UNREVIEWED) if _is_written_as_export(sheet.grid.page.lines) else None
    if is_detections(sheet):
        return lambda _: UNREVIEWED
    headings = [plain(name) for name in sheet.columns.names]
    if "verdict" not in headings:
        return None
    verdict_at = headings.index("verdict")
    score_at = headings.index("score") if "score" in headings else None
    words = {cells[verdict_at].casefold() for cells in rows if cells[verdict_at] not in NOTHING}
    has_scored_verdicts = score_at is not None and words <= set(_VERDICTS)
    if not (UNREVIEWED in words or has_scored_verdicts or set(headings) >= _RAVEN_EXPORT):
        return None

    def verdict(cells: list[str]) -> str:
        if (word := cells[verdict_at]) in NOTHING:  # a row that a person adds has no score
            is_scored = score_at is not None and cells[score_at] not in NOTHING
            return UNREVIEWED if is_scored else verdicts.MISSED
        if word.casefold() not in _VERDICTS:
            raise ValueError(f'"{word}" is not a verdict. Write one of: {", ".join(_VERDICTS)}.')
        return word.casefold()

    return verdict


def _headings(sheet: LabelSheet) -> set[str]:
    return set(map(plain, sheet.grid.names))


def _is_written_as_export(lines: Sequence[str]) -> bool:
    """Whether Audacity labels have pam's number format, and bands that were measured, not typed."""
    lines = [line for line in lines if line]
    bands = [_TRACK_BAND.fullmatch(line) for line in lines[1::2]]
    if len(lines) % 2 or not all(bands) or not all(map(_TRACK_LABEL.fullmatch, lines[::2])):
        return False
    return any(int(edge_hz) % 50 for band in bands if band for edge_hz in band.groups())
