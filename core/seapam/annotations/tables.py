"""Reading the rows of a Raven, Audacity or CSV label table, before any recording is opened."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from seapam.annotations.boxes import box_bands_hz
from seapam.annotations.raven import Position, read_position
from seapam.annotations.recognition import (
    UNREVIEWED,
    LabelSheet,
    track_channel,
    verdict_reader,
    with_clip_columns_renamed,
)
from seapam.annotations.vocabulary import REVIEWED
from seapam.base.errors import UsageError
from seapam.base.intervals import Interval
from seapam.base.paths import fold
from seapam.base.phrases import counted, noted, some
from seapam.results import verdicts
from seapam.results.verdicts import CONFIRMED
from seapam.spec.calls import OTHER, UNSURE
from seapam.tables.grids import NOTHING, plain
from seapam.tables.label_columns import LabelColumns, columns_of
from seapam.tables.values import TimeReader, channel_number

_LABEL_BY_VERDICT = {verdicts.REJECTED: OTHER, verdicts.UNSURE: UNSURE}


class LabelRow(NamedTuple):
    """One label, from a row of a table, a folder's name, a keyword or a verdict."""

    source: Path  # the table or the class folder
    line: int
    span: Interval | None  # None for the whole file
    label: str | None  # None in a table that labels none of its rows
    channel: int | None = None
    group: str = ""
    may_run_on: bool = False  # into the next file of a Raven sequence
    annotator: str = ""
    verdict: str = ""  # only in pam's own tables, which say nothing of the time between their rows
    position: Position | None = None  # where the span may count from an earlier file's start
    is_fragment: bool = False  # most of the selection is in another file
    band_hz: tuple[float, float] | None = None  # of its box

    @property
    def is_label(self) -> bool:
        """Whether the row is a person's label or span.

        Otherwise it only names its file as reviewed, or is a detection that nobody has reviewed.
        """
        return bool(self.span or self.label) and self.verdict != UNREVIEWED

    @property
    def place(self) -> str:
        """The table and the line, for a message."""
        return f"{self.source}, line {self.line}"


@dataclass(frozen=True)
class LabelTable:
    """The rows of one label table."""

    path: Path
    rows: dict[str, list[LabelRow]]  # by the file as the table spells it, or "" if it names none
    is_raven: bool = False
    is_export: bool = False  # pam wrote it, though a person may have changed it since


def read_label_table(sheet: LabelSheet, label_column: str | None) -> LabelTable:
    """The label rows of a sheet, with Raven's several views of a selection merged into one."""
    sheet = with_clip_columns_renamed(sheet, label_column)
    _check_header(sheet)
    path, columns = sheet.path, sheet.columns
    lines = list(sheet.rows())
    verdict_of = verdict_reader(sheet, [cells for _, cells in lines])
    if not lines:
        no_files = columns.has_files and not columns.is_raven
        return LabelTable(path, {} if no_files else {"": []}, is_export=bool(verdict_of))
    if sheet.is_audacity or (verdict_of and not columns.has_label):
        columns, label_column = columns_of(columns.names, None), None
    filled = {i for i in range(len(columns.names)) if any(c[i] not in NOTHING for _, c in lines)}
    label_at = columns.label(filled, label_column, path)
    names_files = any(columns.roles.get(role) in filled for role in ("file", "path"))
    # A selection that is added to an export in Raven has nothing in pam's column of recordings.
    sole_file = _sole_file(columns, lines) if verdict_of else ""
    may_be_sequence = _may_be_sequence(columns)
    time_at = [
        columns.roles[role] for role in ("start", "end", "duration") if role in columns.roles
    ]
    time = TimeReader(sheet.grid, (cells[at] for _, cells in lines for at in time_at))
    bands_hz = box_bands_hz(sheet)

    def read_row(line: int, cells: list[str]) -> tuple[str, LabelRow]:
        def cell(role: str) -> str:
            text = cells[columns.roles[role]] if role in columns.roles else ""
            return "" if text in NOTHING else text

        span = _span(cell("start"), cell("end"), cell("duration"), time, columns.is_raven)
        file = _file(cell("file") or sole_file, cell("path")) if names_files else ""
        label = None if label_at is None else cells[label_at]
        verdict = verdict_of(cells) if verdict_of else ""
        return file, LabelRow(
            path,
            line,
            span,
            _LABEL_BY_VERDICT.get(verdict, "" if label in NOTHING else label),
            channel_number(cell("channel")) if cell("channel") else track_channel(sheet),
            cell("group"),
            annotator=fold(cell("annotator")),
            verdict=verdict,
            position=read_position(file, span, cell, time) if span and may_be_sequence else None,
            band_hz=bands_hz.get(line),
        )

    selections: dict[object, tuple[str, LabelRow]] = {}
    for line, cells in lines:
        try:
            file, row = read_row(line, cells)
            key: object = line
            if columns.is_raven:  # each view has its own row for a selection
                key = cells[columns.roles["selection"]], file, row.channel, row.span
            if key in selections and _is_other_annotators(selections[key][1], row):
                key = key, row.annotator
            selections[key] = file, _merge_views(selections.get(key, (file, row))[1], row)
        except ValueError as error:
            raise UsageError(f"{path}, line {line}: {error}") from None
    rows: dict[str, list[LabelRow]] = {}
    for file, row in selections.values():
        rows.setdefault(file, []).append(row)
    if not columns.has_times:
        _check_whole_files(rows)
    return LabelTable(path, rows, columns.is_raven, bool(verdict_of))


def _may_be_sequence(columns: LabelColumns) -> bool:
    """Whether the times may count from the start of an earlier file.

    pam's own Raven tables name their recording, and count from its start.
    """
    if not columns.roles.keys().isdisjoint(("offset_s", "file_sample")):
        return True
    file_heading = plain(columns.names[columns.roles["file"]]) if "file" in columns.roles else ""
    return columns.is_raven and file_heading != "recording"


def _sole_file(columns: LabelColumns, lines: list[tuple[int, list[str]]]) -> str:
    """The file that the table names, if it names exactly one."""
    file_at = columns.roles.get("file")
    files = {cells[file_at] for _, cells in lines if file_at is not None} - NOTHING
    return files.pop() if len(files) == 1 else ""


def _is_other_annotators(first: LabelRow, second: LabelRow) -> bool:
    """Whether two rows name different annotators."""
    return bool(first.annotator and second.annotator) and first.annotator != second.annotator


def _merge_views(first: LabelRow, second: LabelRow) -> LabelRow:
    """One row for two views of a selection, of which a person may have labelled only one."""
    if first.label and second.label and fold(first.label) != fold(second.label):
        raise ValueError(
            f'The selection is "{second.label}" here, but "{first.label}" in line {first.line}.'
            " Give it one label in all its views."
        )
    is_better = not first.label or first.verdict == UNREVIEWED
    merged = second if is_better and second.is_label and second.label else first
    return merged._replace(band_hz=second.band_hz or first.band_hz)


def _check_header(sheet: LabelSheet) -> None:
    """Refuse a header with a repeated column, or with times that were not understood."""
    columns = sheet.columns
    if columns.repeated:
        raise UsageError(
            f'{sheet.path} has two columns named "{columns.repeated[0]}". Rename one of them.'
        )
    if not columns.has_times and (columns.timelike or not columns.has_files):
        raise UsageError(
            f"{sheet.path} has no start and end in seconds among its columns"
            f" ({', '.join(columns.names)}). Name them start_s and end_s, or remove the times if"
            " each row labels a whole file."
        )


def _file(file: str, path: str) -> str:
    """The recording that a row names: its path if that ends in its file, or else its file."""
    if not file and not path:
        raise ValueError("No file is named. Name the recording in every row.")
    return path if path.endswith(file) else file


def _span(start: str, end: str, duration: str, time: TimeReader, is_raven: bool) -> Interval | None:
    """A row's start and end in seconds, or None if it labels the whole file."""
    if not start and not end and not is_raven:
        return None
    if not start or not (end or duration):
        raise ValueError(f"The {'end' if start else 'start'} is missing. Give both.")
    start_s = time(start)
    end_s = time(end) if end else start_s + time(duration)
    if end_s < start_s:
        raise ValueError(f"The end, {end_s:g} s, is before the start, {start_s:g} s. Correct it.")
    return start_s, end_s


def _check_whole_files(rows: dict[str, list[LabelRow]]) -> None:
    """Refuse a table without times that labels a file twice alike.

    Such rows are calls, whose times are in columns with names that were not recognised.
    """
    for file, file_rows in rows.items():
        counts = Counter((row.label, row.channel, row.annotator) for row in file_rows)
        [((label, _, _), count)] = counts.most_common(1)
        if count > 1:
            raise UsageError(
                f'{file_rows[0].source} labels {file} "{label}" {count} times, but has no times.'
                " Name the time columns start_s and end_s, or keep one row for the file."
            )


def with_reviewed_exports(
    tables: Iterable[LabelTable], checked: bool, notes: list[str]
) -> list[LabelTable]:
    """The tables that hold labels. With `checked`, exports count as a person's own tables."""
    kept, trusted, passed_over, unreviewed = [], [], [], 0
    for table in tables:
        if not table.is_export:
            kept.append(table)
        elif checked:
            rows = {
                f: [row._replace(verdict="") for row in file_rows]
                for f, file_rows in table.rows.items()
            }
            kept.append(replace(table, rows=rows))
            trusted.append(table.path.name)
        else:
            rows = {file: _with_checked_spans(file_rows) for file, file_rows in table.rows.items()}
            if count := sum(
                row.verdict == UNREVIEWED for file_rows in rows.values() for row in file_rows
            ):
                unreviewed += count
                passed_over.append(table.path.name)
            rows = {
                file: left
                for file, file_rows in rows.items()
                if (left := _reviewed_channels(file_rows))
            }
            if rows:
                kept.append(replace(table, rows=rows))
    notes += noted("Tables from pam taken as checked throughout by a person", trusted)
    if passed_over:
        notes.append(
            f"pam's own detections are not labels until a person has reviewed them, so"
            f" {counted(unreviewed, 'unreviewed row')} of {some(passed_over)} went unused. If you"
            " have corrected these tables, and added the calls that they lacked, give"
            " --checked-exports."
        )
    return kept


def _with_checked_spans(rows: Sequence[LabelRow]) -> list[LabelRow]:
    """The rows, with detections confirmed where a person kept them in a `reviewed` span."""
    checked = [row for row in rows if (row.label or "").casefold() == REVIEWED]

    def is_checked(row: LabelRow) -> bool:
        return any(span.channel == row.channel and _holds_middle(span, row) for span in checked)

    return [
        row._replace(verdict=CONFIRMED) if row.verdict == UNREVIEWED and is_checked(row) else row
        for row in rows
    ]


def _holds_middle(outer: LabelRow, inner: LabelRow) -> bool:
    """Whether the middle of `inner` lies within `outer`."""
    if outer.span is None or inner.span is None:
        return outer.span is None
    return outer.span[0] <= sum(inner.span) / 2 <= outer.span[1]


def _reviewed_channels(rows: Sequence[LabelRow]) -> list[LabelRow]:
    """The rows of the channels that have any reviewed row.

    Their unreviewed rows stay, to keep that time from being taken for background.
    """
    channels = {row.channel for row in rows if row.verdict != UNREVIEWED}
    return [row for row in rows if row.channel in channels]
