"""The table of periods that users rule out."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from seapam.field.patterns import Patterns
from seapam.sheets.columns import columns_of
from seapam.sheets.dates import could_be_date
from seapam.sheets.headings import OR_IGNORE, unknown_headings
from seapam.sheets.periods import PeriodReader
from seapam.sheets.records import Record, Records, blaming, read_records
from seapam.sheets.times import TimeReader, seconds
from seapam.sheets.zones import parse_zone

_ROLES = ("site", "path", "file", "date", "start", "end", "start_s", "end_s", "timezone", "reason")


@dataclass(frozen=True)
class Exclusion:
    """A clock period, seconds within a file, or a whole file. A period may lack one end."""

    line: int
    site: str = ""  # "" for every site
    file: str = ""  # a file, folder or pattern as typed; "" for every file
    start: datetime | None = None  # naive unless the table names a zone
    end: datetime | None = None
    start_s: float | None = None
    end_s: float | None = None
    reason: str = ""
    patterns: Patterns | None = field(default=None, repr=False, compare=False)  # the table's

    def covers(self, name: str, path: Path) -> bool:
        """Whether the file cell names this recording. The site and the times are not looked at."""
        if not self.file:
            return True
        return self.file in (self.patterns or Patterns([self.file], Path())).naming(name, path)


def read_exclusions(path: Path) -> list[Exclusion]:
    records = read_records(
        path, "exclusions", _ROLES, "site,start,end,reason or file,start_s,end_s"
    )
    _check_columns(records)
    records = replace(records, rows=[_with_seconds(row, records) for row in records.rows])
    period = PeriodReader(records)
    time = TimeReader(
        records.grid, (r[role] for r in records.rows for role in ("start_s", "end_s"))
    )
    patterns = Patterns((row.path for row in records.rows if row.path), path.parent)
    exclusions = []
    for row in records.rows:
        with blaming(records.grid, row.line):
            times = (*_period(row, period), *_seconds(row, time))
            if not row.path and times == (None,) * 4:
                raise ValueError("The row names no time and no file. Give a start and an end.")
        exclusions.append(Exclusion(row.line, row.site, row.path, *times, row["reason"], patterns))
    return exclusions


def _check_columns(records: Records) -> None:
    grid, roles = records.grid, records.headings.keys()
    columns = columns_of(grid.names, None)
    with blaming(grid, grid.lines_above):
        if columns.is_raven:
            raise ValueError(
                "This is a Raven table, whose times may run on from file to file. Make a table of"
                " file, start_s and end_s, with seconds from the start of each file."
            )
        has_times = not roles.isdisjoint(("date", "start", "end", "start_s", "end_s"))
        has_pair = {"start", "end"} <= roles or {"start_s", "end_s"} <= roles
        is_whole_days = "date" in roles and roles.isdisjoint(("start", "end", "start_s", "end_s"))
        seems_timed = has_times or columns.timelike or {"start", "end"} & columns.roles.keys()
        if seems_timed and not has_pair and not is_whole_days:
            raise ValueError(
                f"The columns ({', '.join(grid.names)}) lack a start or an end. Name them start and"
                " end for dates and times, or start_s and end_s for seconds within a file."
            )
        # A column that was not understood would widen every row: to all sites, or whole files.
        is_wide = not has_times or roles.isdisjoint(("site", "path", "file"))
        for heading in unknown_headings(grid.names, _ROLES) if is_wide else ():
            raise ValueError(
                f'The column "{heading.text}" is not known, and may say where or when. Name it'
                f" site, file, start or end, {OR_IGNORE}"
            )


def _with_seconds(row: Record, records: Records) -> Record:
    """Plain numbers under start and end are seconds, as in a label table."""
    start, end = row["start"], row["end"]
    if row.has("start_s") and "end" not in records.headings:  # pam's own detections
        return replace(row, cells=row.cells | {"start": [""]})
    are_numbers = all(":" not in text and seconds(text) is not None for text in (start, end))
    is_split = row["date"] or any(len(own) > 1 for own in records.headings.values())
    if not row.path or not are_numbers or is_split or row.has("start_s"):
        return row
    if could_be_date(start) and could_be_date(end):
        with blaming(records.grid, row.line):
            raise ValueError(
                f'"{start}" may be seconds or a date. Name the columns start_s and end_s, or write'
                " dates as 2024-05-31 14:30."
            )
    moved = {"start": [""], "end": [""], "start_s": [start], "end_s": [end]}
    return replace(row, cells=row.cells | moved)


def _period(row: Record, period: PeriodReader) -> tuple[datetime | None, datetime | None]:
    if row.has("start_s") or row.has("end_s"):
        if row.has("start") or row.has("end"):
            raise ValueError("The row has both clock times and seconds in a file. Keep one pair.")
        return None, None
    zone = parse_zone(row["timezone"]) if row["timezone"] else None
    start, end = (m and m.replace(tzinfo=m.tzinfo or zone) for m in period(row, zone))
    return start, end


def _seconds(row: Record, time: TimeReader) -> tuple[float | None, float | None]:
    if not row["start_s"] and not row["end_s"]:
        return None, None
    if not (row.path and row["start_s"] and row["end_s"]):
        raise ValueError("Seconds need a file, a start_s and an end_s. Give all three.")
    start_s, end_s = time(row["start_s"]), time(row["end_s"])
    if not 0 <= start_s < end_s:
        raise ValueError(
            f"{start_s:g} s to {end_s:g} s is not a span of a file. Give a start of 0 or more, and"
            " an end after it."
        )
    return start_s, end_s
