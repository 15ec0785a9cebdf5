"""Parsing dates and times of day as people and spreadsheets write them.

Text that cannot be read, or can be read in two ways, is a ValueError.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from seapam.base.instants import DAY_S
from seapam.tables.grids import Grid, blaming
from seapam.tables.values import parse_zone, with_ascii_minus

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_GAP, _NAME = r"[-/., ]*", r"[a-z]{3,9}"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"

# Each form with the orders that its three parts may be in.
_FORMS = [
    (re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?{form}(?![\d:])\.?"), orders)
    for form, orders in (
        (rf"(\d{{4}})[-/. ]+(\d\d?|{_NAME})[-/. ]+(\d\d?)", ("ymd",)),
        (r"(\d{4})(\d\d)(\d\d)", ("ymd",)),
        (rf"({_DAY})(?: of)?{_GAP}({_NAME}){_GAP}({_YEAR})", ("dmy",)),
        (rf"({_NAME}){_GAP}({_DAY})[-/., ]+({_YEAR})", ("mdy",)),
        (r"(\d\d)-(\d\d)-(\d\d)", ("dmy", "mdy", "ymd")),
        (rf"(\d\d?)[-/.] ?(\d\d?)[-/.] ?({_YEAR})", ("dmy", "mdy")),
    )
]
_ALWAYS_DAY_FIRST = re.compile(r"\d\d\.\d\d\.\d{4}")  # no locale writes the month first so
_CLOCK = re.compile(
    r"(?:(?P<h>\d\d?)(?:[:.h](?P<m>\d\d)(?:[:.](?P<s>\d\d(?:[.,]\d+)?))?|(?= ?[ap]\.? ?m))"
    r"|(?P<packed>\d{3,4}|\d{6})) ?(?:(?P<half>[ap])\.? ?m\.?)? ?\(?(?P<zone>[-+a-z][^)]*)?\)?"
)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?")  # days, from 1954 to 2119
_SERIAL_ZERO = date(1899, 12, 30)
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class TimeOfDay(NamedTuple):
    """A clock time, with its zone if the text named one."""

    since_midnight: timedelta
    zone: tzinfo | None = None


class ParsedDate(NamedTuple):
    """A date from a cell, with its time of day if the cell had one."""

    day: date
    clock: TimeOfDay | None

    @property
    def moment(self) -> datetime:
        """The date and time together. A date alone is its first midnight."""
        since_midnight, zone = self.clock or TimeOfDay(timedelta(0))
        return datetime(self.day.year, self.day.month, self.day.day, tzinfo=zone) + since_midnight


def is_serial(text: str) -> bool:
    """Whether the text could be a spreadsheet's count of days."""
    return bool(_SERIAL.fullmatch(text))


def could_be_date(text: str) -> bool:
    """Whether the text has the form of a date, or of a spreadsheet's count of days."""
    return is_serial(text) or bool(_split(text)[1])


def depends_on_order(text: str) -> bool:
    """Whether the text has a form, such as 03/05/2024, that may be day or month first."""
    return len(_split(text)[1]) > 1


def read_clock(text: str) -> TimeOfDay | None:
    """The time of day in a cell that has no date, or None. A spreadsheet's 0.25 is 06:00."""
    if re.fullmatch(r"0([.,]\d+)?", text):
        return TimeOfDay(_days(text))
    is_number = re.fullmatch(r"\d+[.,]\d+", text)  # 10.25 may be decimal hours
    return None if is_number or _split(text)[1] else _clock(_tidy(text))


class DateReader:
    """Parses one table's dates. Any cell that shows the order of day and month decides for all."""

    def __init__(self, cells: Iterable[tuple[int, str]]) -> None:
        self._ruled_out: dict[str, str] = {}  # each order, with the first cell that cannot be in it
        for line, text in cells:
            parts, orders, _ = _split(text)
            if len(orders) > 1 and (days := _days_by_order(parts, orders)):
                for order in _ORDER_NAMES.keys() - days.keys():
                    self._ruled_out.setdefault(order, f'"{text}" on line {line}')

    def __call__(self, text: str, order: str = "") -> ParsedDate:
        """The date in a cell. `order` is the one that its heading states, such as "dmy"."""
        if is_serial(text):
            days = _days(text)
            clock = None if text.isdecimal() else TimeOfDay(timedelta(seconds=days.seconds))
            return ParsedDate(_SERIAL_ZERO + timedelta(days.days), clock)
        parts, orders, rest = _split(text)
        days_by_order = _days_by_order(parts, (order,) if order and len(orders) > 1 else orders)
        clock = _clock(rest) if rest else None
        if not days_by_order or (rest and not clock):
            as_headed = f" with the {_ORDER_NAMES[order]}, as its heading says" if order else ""
            raise ValueError(
                f'"{text}" is not a date{as_headed}. Write it as 2024-05-31 or 2024-05-31 14:30.'
            )
        if order or len(orders) == 1:
            return ParsedDate(next(iter(days_by_order.values())), clock)
        return ParsedDate(self._only_reading(text, days_by_order), clock)

    def _only_reading(self, text: str, days: dict[str, date]) -> date:
        """The one reading of an ambiguous date that the table's other dates allow."""
        possible = {day for order, day in days.items() if order not in self._ruled_out}
        if not possible:
            cells = " and ".join(sorted({self._ruled_out["dmy"], self._ruled_out["mdy"]}))
            raise ValueError(
                f"The dates {cells} have day and month in different orders. Write all of them as"
                " 2024-05-31."
            )
        if len(possible) > 1 and _ALWAYS_DAY_FIRST.match(text):
            return days["dmy"]
        if len(possible) > 1:
            raise ValueError(
                f'"{text}" may be {" or ".join(map(str, sorted(possible)))}. Write it in that form,'
                " or add (dd/mm/yyyy) or (mm/dd/yyyy) to the column's heading."
            )
        return possible.pop()


def check_day_month_swap(grid: Grid, cells: Sequence[tuple[int, str]]) -> None:
    """Refuse a workbook's dates if the spreadsheet may have swapped their day and month.

    One that expects the month first leaves 31/05 as text, but stores 03/05 as 5 March.
    """
    stored = [(line, text) for line, text in cells if ISO_DATE.match(text)]
    month, day = slice(5, 7), slice(8, 10)
    swappable = [(n, text) for n, text in stored if text[day] <= "12" and text[day] != text[month]]
    typed = next((text for _, text in cells if depends_on_order(text)), None)
    if typed and swappable and all(text[day] <= "12" for _, text in stored):
        with blaming(grid, swappable[0][0]):
            raise ValueError(
                f'The spreadsheet made the date {swappable[0][1]} but left "{typed}" as text,'
                " so it may have swapped day and month. Check the dates, and type all of them"
                " as 2024-05-31."
            )


def _tidy(text: str) -> str:
    return " ".join(with_ascii_minus(text).casefold().split())


def _split(text: str) -> tuple[tuple[str, ...], tuple[str, ...], str]:
    """The date's three parts, the orders that they may be in, and what follows them."""
    text = re.sub(r"^(\d{8})(\d{4}|\d{6})$", r"\1 \2", _tidy(text))
    for form, orders in _FORMS:
        if found := form.match(text):
            return found.groups(), orders, re.sub("^[-, _t]*(at )?", "", text[found.end() :])
    return (), (), text


def _days_by_order(parts: tuple[str, ...], orders: tuple[str, ...]) -> dict[str, date]:
    """The date that the parts make in each order, for the orders that give a real one."""
    days = {}
    for order in orders:
        year, month, day = (parts[order.index(part)] for part in "ymd")
        named = [number for number, name in enumerate(_MONTHS, 1) if name.startswith(month)]
        century = 0
        if len(year) == 2:
            century = 1900 if year >= "69" else 2000  # as in POSIX
        with suppress(ValueError):
            found = date(
                century + int(year), named[0] if named else int(month), int(day.rstrip("stndrh"))
            )
            if 1900 < found.year < 2200:
                days[order] = found
    return days


def _clock(text: str) -> TimeOfDay | None:
    """The time of day in tidied text, such as 14:30, 1430 or 2:30 pm, or None."""
    if not (found := _CLOCK.fullmatch(text)):
        return None
    hour, minute, second = found["h"], found["m"], found["s"]
    if found["packed"]:
        packed = found["packed"].zfill(4)
        hour, minute, second = packed[:2], packed[2:4], packed[4:]
    hours, minutes, seconds = int(hour), int(minute or 0), float((second or "0").replace(",", "."))
    if found["half"]:
        if hours > 12:
            return None
        hours = hours % 12 + (12 if found["half"] == "p" else 0)
    since_midnight = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    if minutes > 59 or seconds >= 60 or since_midnight > timedelta(days=1):
        return None
    return TimeOfDay(since_midnight, parse_zone(found["zone"].upper()) if found["zone"] else None)


def _days(text: str) -> timedelta:
    """A spreadsheet's number of days as a duration, to the nearest second."""
    return timedelta(seconds=round(DAY_S * float(text.replace(",", "."))))
