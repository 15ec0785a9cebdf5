"""What the rows of a Raven, Audacity or CSV table say, before any recording is looked at."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from seapam.errors import UsageError
from seapam.intervals import Interval
from seapam.labels.sheets import Sheet
from seapam.sheets.grids import NOTHING
from seapam.sheets.times import TimeReader

_OFFSET_ROUNDING_S = 0.001


class Row(NamedTuple):
    source: Path  # the table or the class folder
    line: int
    span: Interval | None  # None for the whole file
    label: str | None  # None in a table that labels none of its rows
    channel: int | None = None
    group: str = ""
    may_run_on: bool = False  # into the next file of a Raven sequence

    @property
    def says_something(self) -> bool:
        """Otherwise it only names its file, as reviewed."""
        return bool(self.span or self.label)

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line}"


@dataclass(frozen=True)
class Table:
    path: Path
    rows: dict[str, list[Row]]  # by the file as the table spells it, or "" if it names none
    is_raven: bool = False


def read_table(sheet: Sheet, label_column: str | None) -> Table:
    _check_header(sheet)
    path, columns = sheet.path, sheet.columns
    lines = list(sheet.rows())
    if not lines:
        return Table(path, {} if columns.has_files and not columns.is_raven else {"": []})
    filled = {i for i in range(len(columns.names)) if any(c[i] not in NOTHING for _, c in lines)}
    label_at = columns.label(filled, None if sheet.is_audacity else label_column, path)
    names_files = any(columns.roles.get(role) in filled for role in ("file", "path"))
    time_at = [
        columns.roles[role] for role in ("start", "end", "duration") if role in columns.roles
    ]
    time = TimeReader(sheet.grid, (cells[at] for _, cells in lines for at in time_at))
    rows: dict[str, list[Row]] = {}
    selections = set()
    for line, cells in lines:
        said = {role: cells[at] for role, at in columns.roles.items() if cells[at] not in NOTHING}
        try:
            file = _file(said) if names_files else ""
            span, is_later = _span(said, time, columns.is_raven)
            channel = _channel(said["channel"]) if "channel" in said else None
        except ValueError as error:
            raise UsageError(f"{path}, line {line}: {error}") from None
        if columns.is_raven:
            # Each view has its own row for a selection.
            if (selection := (said.get("selection"), file, channel, span)) in selections:
                continue
            selections.add(selection)
        label = None if label_at is None else cells[label_at]
        label = "" if label in NOTHING else label
        row = Row(path, line, span, label, channel, said.get("group", ""), is_later)
        rows.setdefault(file, []).append(row)
    if columns.is_raven and len(rows) > 1:
        rows = _sequence(sheet, rows)
    if not columns.has_times:
        _check_whole_files(rows)
    return Table(path, rows, columns.is_raven)


def _check_header(sheet: Sheet) -> None:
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


def _file(said: dict[str, str]) -> str:
    file, path = said.get("file", ""), said.get("path", "")
    if not file and not path:
        raise ValueError("No file is named. Name the recording in every row.")
    return path if path.endswith(file) else file


def _span(said: dict[str, str], time: TimeReader, is_raven: bool) -> tuple[Interval | None, bool]:
    """The span within its file, and whether the table counts from an earlier file's start."""
    if "start" not in said and "end" not in said and not is_raven:
        return None, False
    if "start" not in said or not ("end" in said or "duration" in said):
        raise ValueError(f"The {'end' if 'start' in said else 'start'} is missing. Give both.")
    start_s = time(said["start"])
    end_s = time(said["end"]) if "end" in said else start_s + time(said["duration"])
    if end_s < start_s:
        raise ValueError(f"The end, {end_s:g} s, is before the start, {start_s:g} s. Correct it.")
    offset_s = time(said["offset"]) if "offset" in said else start_s
    if abs(offset_s - start_s) <= _OFFSET_ROUNDING_S:
        return (start_s, end_s), False
    if "file" not in said and "path" not in said:
        raise ValueError(
            "The selection is in a later file of a sequence, which is not named. Add the"
            " measurement Begin File in Raven and save the table again."
        )
    return (offset_s, offset_s + end_s - start_s), True


def _channel(text: str) -> int:
    whole = text.removesuffix(".0")
    if not whole.isdecimal() or int(whole) < 1:
        raise ValueError(f'"{text}" is not a channel. Channels count from 1.')
    return int(whole)


def _sequence(sheet: Sheet, rows: dict[str, list[Row]]) -> dict[str, list[Row]]:
    if "offset" not in sheet.columns.roles:
        raise UsageError(
            f"{sheet.path} covers several files, so its times run on from one to the next. Add"
            " the measurement File Offset (s) in Raven and save the table again."
        )
    return {file: [row._replace(may_run_on=True) for row in own] for file, own in rows.items()}


def _check_whole_files(rows: dict[str, list[Row]]) -> None:
    """Rows that repeat are calls whose times are in columns with names that were not known."""
    for file, own in rows.items():
        (label, _), count = Counter((row.label, row.channel) for row in own).most_common(1)[0]
        if count > 1:
            raise UsageError(
                f'{own[0].source} labels {file} "{label}" {count} times, but has no times. Name'
                " the time columns start_s and end_s, or keep one row for the file."
            )
