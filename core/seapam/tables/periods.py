"""The start and the end of each row in a table, from one column each or from dates and times."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from seapam.tables.dates import (
    ISO_DATE,
    DateReader,
    ParsedDate,
    check_day_month_swap,
    is_serial,
    read_clock,
)
from seapam.tables.grids import blaming
from seapam.tables.schema import Table, TableRow
from seapam.tables.values import parse_zone

_ROLES = ("date", "start", "end")


def instant(moment: datetime, zone: tzinfo | None) -> datetime:
    """The time with a zone: the one it names, or else `zone`, or else UTC.

    This is only for comparing the rows of one table, which share any zone that they leave out.
    """
    return moment if moment.tzinfo else moment.replace(tzinfo=zone or UTC)


class PeriodReader:
    """Parses the period of each row of a table, and raises ValueError where one is in doubt."""

    def __init__(self, table: Table) -> None:
        self._is_spreadsheet = table.grid.page.is_spreadsheet
        self._cells = [(row.line, row[role]) for row in table.rows for role in _ROLES]
        self._dates = DateReader(self._cells)
        columns = {role: table.columns.get(role, []) for role in _ROLES}
        self._is_split = len(columns["end"]) > 1
        self._ends_have_times = any(re.search(r":|^\d{5}[.,]", row["end"]) for row in table.rows)
        orders = {role: next((h.order for h in columns[role] if h.order), "") for role in _ROLES}
        self._orders = {role: orders[role] or max(orders.values()) for role in _ROLES}
        with blaming(table.grid, table.grid.lines_above):
            self._zones = {
                role: next(
                    (parse_zone(h.zone) for h in (*columns[role], *columns["date"]) if h.zone), None
                )
                for role in _ROLES
            }
        if self._is_spreadsheet:
            check_day_month_swap(table.grid, self._cells)

    def __call__(
        self, row: TableRow, zone: tzinfo | None
    ) -> tuple[datetime | None, datetime | None]:
        """The row's start and end. An end that is only a date is the midnight after it."""
        day = self._parse(row, "date", None)
        first = self._parse(row, "start", day)
        last = self._parse(row, "end", day or first)
        if day and not first and not last:
            first = last = day
        elif day and not (first and last):
            raise ValueError("There is a date and only one time. Give the start and the end.")
        start = self._moment(first, "start") if first else None
        end = self._moment(last, "end") if last else None
        if last and end and last.clock is None:
            self._check_midnight(row, first, last)
            end += timedelta(days=1)
        if start and end and instant(end, zone) <= instant(start, zone):
            raise ValueError(
                f"The end, {end}, is not after the start, {start}. Correct it, and give the end its"
                " own date if the period passes midnight."
            )
        return start, end

    def _parse(self, row: TableRow, role: str, default: ParsedDate | None) -> ParsedDate | None:
        """The date and time of a role. A time without a date takes the date of `default`."""
        cells = [cell for cell in row.parts(role) if cell]
        if not cells:
            return None
        # 2021 is a year rather than 20:21, unless a date stands beside it.
        is_number = len(cells) == 1 and cells[0].isdecimal() and not row["date"]
        clock = None if is_number or role == "date" else read_clock(cells[-1])
        if len(cells) == 1 and clock:
            if default is None or (role == "end" and len(row.parts(role)) > 1 and not row["date"]):
                raise ValueError(f'The {role} "{cells[0]}" has no date. Write 2024-05-31 14:30.')
            return ParsedDate(default.day, clock._replace(zone=clock.zone or default.moment.tzinfo))
        parsed = self._dates(cells[0], self._orders[role])
        if len(cells) == 1:
            return parsed
        if clock is None:
            raise ValueError(f'"{cells[1]}" is not a time of day. Write it as 14:30 or 14:30:05.')
        if parsed.clock and parsed.clock.since_midnight not in (timedelta(0), clock.since_midnight):
            raise ValueError(f'The {role} has two times, "{cells[0]}" and "{cells[1]}". Keep one.')
        return ParsedDate(parsed.day, clock)

    def _moment(self, parsed: ParsedDate, role: str) -> datetime:
        """The date and time, in the zone of the column's heading if the cell named none."""
        moment = parsed.moment
        return moment if moment.tzinfo else moment.replace(tzinfo=self._zones[role])

    def _check_midnight(self, row: TableRow, first: ParsedDate | None, last: ParsedDate) -> None:
        """Refuse an end without a time, if a spreadsheet may have dropped its 00:00.

        A spreadsheet stores 31 May and 31 May 00:00 alike, and as ends they are a day apart.
        """
        is_stored = is_serial(row["end"]) or (
            self._is_spreadsheet and ISO_DATE.fullmatch(row["end"])
        )
        is_timed = self._ends_have_times or (first and first.clock)
        if is_stored and is_timed and not self._is_split:
            raise ValueError(
                f"The end, {last.day}, may be the start or the end of that day, as a spreadsheet"
                f" stores 00:00 as a date alone. Write {last.day - timedelta(days=1)} 23:59:59 or"
                f" {last.day} 23:59:59."
            )
