"""When each row of a user's table happened, by the clock."""

from datetime import datetime, timedelta, tzinfo

from seapam.field.timing import in_zone
from seapam.instants import Instant
from seapam.sheets.dates import Clock, Written, read_clock
from seapam.sheets.roles import Table, TableRow
from seapam.sheets.zones import parse_zone

_START = "(detection)?(start|begin)"
CLOCK_SPELLINGS = {
    "time": (
        f"({_START})?(date(and)?time|timestamp)",
        f"{_START}(clock)?(time)?",
        "utc|gmt|time(ofday)?",
        "(date|start)?hour(start|ofday)?|hr",
    ),
    "date": (f"({_START})?date",),
    "end": ("(detection)?(end|stop)(date)?(clock)?(time)?",),
    "end_date": ("(detection)?(end|stop)date",),
    "year": ("year",),
    "month": ("month",),
    "day": ("day",),
    "timezone": ("timezone|tz",),
}


class ClockReader:
    """Raises ValueError for a row whose time is in doubt."""

    def __init__(self, table: Table, zone: tzinfo | None) -> None:
        self._dates = table.dates("time", "date", "day", "end", "end_date")
        headings = [table.headings[r] for r in ("time", "date", "day") if r in table.headings]
        self._zone = next((parse_zone(h.zone) for h in headings if h.zone), zone)
        self._is_hour = "time" in table.headings and any(
            word in headings[0].bare for word in ("hour", "hr")
        )
        self.met_clock = False  # a spreadsheet stores midnight as a date alone

    def __call__(self, row: TableRow) -> tuple[Instant, Instant | None]:
        """The start, and the end if the row has one."""
        day = row["date"] or "-".join(filter(None, (row["year"], row["month"], row["day"])))
        start = self._written(day, row["time"])
        self.met_clock |= start.clock is not None
        if not row["end"]:
            return self._instant(start.moment, row), None
        end = self._written(row["end_date"] or str(start.day), row["end"]).moment
        end = end.replace(tzinfo=end.tzinfo or start.moment.tzinfo)
        first, last = self._instant(start.moment, row), self._instant(end, row)
        if last.epoch_s < first.epoch_s:
            raise ValueError("The end is before the start. Give the end its own date.")
        return first, last

    def _written(self, day: str, time: str) -> Written:
        if not time:
            if self._is_hour or not day:
                raise ValueError("The time is missing.")
            return self._dates(day)
        if self._is_hour and time.removesuffix(".0").isdecimal() and float(time) <= 24:
            if float(time) == 24:
                raise ValueError("Hours count from 0 to 23, by the time at which they start.")
            clock: Clock | None = Clock(timedelta(hours=float(time)))
        else:
            clock = read_clock(time)
        if clock is None:
            return self._dates(time)
        if not day:
            raise ValueError(f'"{time}" has no date. Write 2024-05-31 14:30, or add a date column.')
        return Written(self._dates(day).day, clock)

    def _instant(self, moment: datetime, row: TableRow) -> Instant:
        return Instant.of(
            in_zone(moment, parse_zone(row["timezone"]) if row["timezone"] else self._zone)
        )
