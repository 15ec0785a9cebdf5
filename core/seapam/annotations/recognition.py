"""Recognising a label table's layout, and the tables that pam itself wrote.

A model's findings must never come back as the truth, so they are known by their content: people
copy them beside the audio, rename them, and save them again in Raven or a spreadsheet.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from seapam.results import verdicts
from seapam.tables.columns import Columns, columns_of
from seapam.tables.grids import NOTHING, Grid, first_lines, grids_from, plain, tidy
from seapam.tables.pages import Page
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


def is_detections(sheet: Sheet) -> bool:
    """Whether it is a run's table of detections, to which nobody has added verdicts."""
    headings = _headings(sheet)
    return headings >= _DETECTIONS and "verdict" not in headings


def never_labels(sheet: Sheet) -> str | None:
    """What the sheet lists, if it is one of pam's that look like labels but cannot serve as any."""
    headings = _headings(sheet) - {""}
    if headings >= _ERRORS and "verdict" not in headings:
        return "a model's errors"
    if headings >= _EFFORT:
        return "the time that a run analysed"
    return "sounds that a model took for calls" if headings == _UNMARKED else None


def with_own_columns(sheet: Sheet, label_column: str | None) -> Sheet:
    """The table of exported clips speaks of the calls in their recordings, not in the clips."""
    if not _headings(sheet) >= _CLIPS:
        return sheet
    names = tuple(_CLIPS_RENAMED.get(plain(name), name) for name in sheet.columns.names)
    return replace(sheet, columns=columns_of(names, label_column))


def track_channel(sheet: Sheet) -> int | None:
    """The channel of an exported Audacity track, which only its name can give."""
    named = _TRACK_NAME.search(sheet.path.name) if sheet.is_audacity else None
    return int(named[1]) if named and named[1] else None


def verdict_reader(sheet: Sheet, rows: Sequence[list[str]]) -> Callable[[list[str]], str] | None:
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


def _headings(sheet: Sheet) -> set[str]:
    return set(map(plain, sheet.grid.names))


def _is_written_as_export(lines: Sequence[str]) -> bool:
    """Whether Audacity labels have pam's number format, and bands that were measured, not typed."""
    lines = [line for line in lines if line]
    bands = [_TRACK_BAND.fullmatch(line) for line in lines[1::2]]
    if len(lines) % 2 or not all(bands) or not all(map(_TRACK_LABEL.fullmatch, lines[::2])):
        return False
    return any(int(edge_hz) % 50 for band in bands if band for edge_hz in band.groups())
