"""Numbers, channels, positions, time zones and durations as people type them."""

import re
from collections.abc import Iterable
from datetime import UTC, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from seapam.base.errors import UsageError
from seapam.tables.grids import Grid

_DIGITS = r"(?:\d+(?:\.\d*)?|\.\d+)"
_EXPONENT = r"[eE][-+]?\d\d?"
_SPREADSHEET_EXPONENT = r"[eE][-+]\d\d"  # as in 1.5E+03
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.'\s])\d{3}(?!\1)[,.]\d+")  # as in 1,234.5

_MARKS = re.compile("[°º˚'\u2032\u2019\u2018\u00b4`\"\u2033\u201d\u201c:]|deg(rees)?", re.I)
_ANGLE = re.compile(
    "(?P<before>[NSEW]?) ?(?P<sign>[-+]?) ?"
    rf"(?P<parts>(?:\d+ ){{0,2}}{_DIGITS}(?:{_SPREADSHEET_EXPONENT})?)"
    " ?(?P<after>[NSEW]?)"
)
_AXES = {"latitude": ("NS", 90), "longitude": ("EW", 180)}

_UTC = re.compile("(etc/)?(utc|gmt|ut|z|zulu)([-+]?0)?")
_OFFSET = re.compile(
    r"(?:(?:utc|gmt)(?=[-+]))?(?P<sign>[-+]?)(?P<hours>\d{1,2})"
    r"(?:[:h]?(?P<minutes>[0-5]\d)(?::00)?|[.,](?P<fraction>\d+))?h?"
)
_ADVICE = "Give an offset from UTC, such as UTC-5 or +05:30, or a name such as America/New_York."

_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:\.\d*)?)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_WHOLE_MINUTES = re.compile(r"\d+:\d\d:00")


def with_ascii_minus(text: str) -> str:
    """The text with typographic dashes and minus signs as hyphens."""
    return re.sub("[\u2010-\u2015\u2212]", "-", text)


def parse_number(text: str, suffix: str = "", exponent: str = _EXPONENT) -> str | None:
    """The number in a cell, as text that `float` reads, or None if the cell is not a number.

    The decimal mark is a point or a comma. `suffix` is a pattern for what follows, such as a unit.
    """
    number = re.fullmatch(f"([-+]?{_DIGITS}(?:{exponent})?){suffix}", text.replace(",", "."))
    return number[1] if number else None


def _without_thousands_mark(text: str) -> str:
    """1,234.5 as 1234.5. Only where a number has both marks is it certain which is which."""
    grouped = _GROUPED.fullmatch(text)
    return text.replace(grouped[1], "") if grouped else text


def number_or_percent(text: str) -> float:
    """A number, which may be followed by a percent sign. Anything else is a ValueError."""
    text = _without_thousands_mark(with_ascii_minus(text))
    if (number := parse_number(text, " ?%?")) is None:
        raise ValueError(f'"{text}" is not a number.')
    return float(number)


def quantity(text: str, unit: str) -> str | None:
    """A number, perhaps with its unit, as plain decimal text, or None. `unit` is a pattern."""
    number = parse_number(with_ascii_minus(text), rf"\s*(?i:{unit})?", _SPREADSHEET_EXPONENT)
    return format(Decimal(number).normalize(), "f") if number else None


def decibels(text: str) -> str | None:
    """A level such as "-165.8 dB re 1 V" as plain decimal text, or None."""
    return quantity(text, "db(?: re .*)?")


def channel_number(text: str) -> int:
    """The channel that a cell such as "2" or "ch 2" names. Anything else is a ValueError."""
    number = re.fullmatch(r"(?:ch(?:annel)?\.? ?)?0*([1-9]\d{0,2})(?:[.,]0+)?", text, re.I)
    if not number:
        raise ValueError(f'"{text}" is not a channel. Give one number, and count from 1.')
    return int(number[1])


def degrees(text: str, axis: str, heading_side: str = "") -> float:
    """A latitude or longitude in decimal degrees, with north and east positive.

    `heading_side`, as from the heading "Longitude (W)", applies to numbers that name no side.
    """
    sides, limit = _AXES[axis]
    spaced = _MARKS.sub(" ", with_ascii_minus(text).replace(",", ".")).upper()
    spaced = re.sub("(N)ORTH|(S)OUTH|(E)AST|(W)EST", lambda word: word[0][0], spaced)
    angle = _ANGLE.fullmatch(" ".join(spaced.split()))
    if not angle or (angle["before"] and angle["after"]):
        raise ValueError(
            f'"{text}" is not a {axis}. Write it as -25.51, 25.51 {sides[1]} or'
            f" 25 30 36 {sides[1]}."
        )
    side = angle["before"] or angle["after"]
    if side and side not in sides:
        raise ValueError(f'The {axis} "{text}" is marked {side}. Check the order of the columns.')
    is_negative = angle["sign"] == "-"
    if is_negative and (side or heading_side == sides[1]):
        raise ValueError(
            f'The {axis} "{text}" has a minus sign and is also marked {side or heading_side}. Keep'
            " one of the two."
        )
    parts = list(map(float, angle["parts"].split()))
    value = sum(part / 60**place for place, part in enumerate(parts))
    if value > limit or any(part >= 60 for part in parts[1:]):
        raise ValueError(
            f'The {axis} "{text}" is out of range. Give degrees from -{limit} to {limit}, with'
            " minutes and seconds under 60."
        )
    return -value if is_negative or (side or heading_side) == sides[1] else value


def parse_zone(text: str) -> tzinfo:
    """The time zone with this IANA name or offset, in which east of Greenwich is positive."""
    text = text.strip()
    key = "".join(with_ascii_minus(text).casefold().split())
    if _UTC.fullmatch(key):
        return UTC
    if offset := _OFFSET.fullmatch(key):
        return _fixed_offset(offset, text)
    if reverse := re.fullmatch(r"etc/gmt([-+])(\d+)", key):
        meant = f"UTC{'-' if reverse[1] == '+' else '+'}{reverse[2]}"
        raise UsageError(
            f'The time zone "{text}" has its sign reversed: it is {meant}. Write {meant} or'
            f" UTC{reverse[1]}{reverse[2]}, whichever you mean."
        )
    if name := _zone_names().get(key.replace("_", "")):
        return ZoneInfo(name)
    if key.startswith("local"):
        raise UsageError(f'The time zone "{text}" does not say where the recorder was. {_ADVICE}')
    if re.fullmatch(r"[a-z]{1,4}t|[a-z]{3}\d[a-z]{3}", key):
        raise UsageError(
            f'The time zone "{text}" is an abbreviation, and those stand for several zones or leave'
            f" daylight saving open. {_ADVICE}"
        )
    raise UsageError(f'"{text}" is not a time zone. {_ADVICE}')


def _fixed_offset(offset: re.Match[str], text: str) -> tzinfo:
    hours = float(f"{offset['hours']}.{offset['fraction'] or 0}")
    minutes = (60 * hours + int(offset["minutes"] or 0)) * (-1 if offset["sign"] == "-" else 1)
    if minutes % 15 or not -12 * 60 <= minutes <= 14 * 60:
        raise UsageError(
            f'No time zone is "{text}" from UTC. Give hours and minutes from -12:00 to +14:00, such'
            " as +05:30."
        )
    return timezone(timedelta(minutes=minutes))


@cache
def _zone_names() -> dict[str, str]:
    """The IANA names of places, by their spelling in lower case without underscores.

    The database also lists abbreviations and the computer's zone, which are left out.
    """
    places = (name for name in available_timezones() if "/" in name or name.istitle())
    return {name.casefold().replace("_", ""): name for name in places if name != "Factory"}


def seconds(text: str) -> float | None:
    """The seconds in 83.5, 83,5, 1:23.5 or 0:01:23.5, or None if the text is not a time."""
    if number := parse_number(text, r"\s*s?"):
        return float(number)
    if clock := _CLOCK.fullmatch(text.replace(",", ".")):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    return None


class TimeReader:
    """Parses one table's times in seconds, and raises ValueError where one is ambiguous."""

    def __init__(self, grid: Grid, cells: Iterable[str]) -> None:
        self._delimiter = grid.delimiter
        # A spreadsheet takes 1:23 for hours and minutes, and 1:23.5 for minutes and seconds.
        clocks = (cell for cell in cells if ":" in cell)
        self._may_be_hours = grid.page.is_spreadsheet and all(map(_WHOLE_MINUTES.fullmatch, clocks))
        self._examples: dict[str, str] = {}  # by decimal mark

    def __call__(self, text: str) -> float:
        if not text.startswith(("-", "+")):
            text = _without_thousands_mark(text)
        value = seconds(text)
        if value is None:
            raise ValueError(
                f'"{text}" is not a time. Give seconds from the start of the recording, such as'
                " 83.5 or 1:23.5."
            )
        if self._may_be_hours and ":" in text and value:
            raise ValueError(
                f'The workbook holds "{text}" as hours and minutes, where minutes and seconds may'
                " have been meant. Give the times in seconds."
            )
        if "," in text:
            self._examples[","] = text
            if self._delimiter == "," and _THOUSANDS.fullmatch(text):
                raise ValueError(
                    f'The comma in "{text}" may mark decimals or thousands. Use decimal points'
                    " and no thousands separators."
                )
        elif "." in text:
            self._examples["."] = text
        if len(self._examples) > 1:
            raise ValueError(
                f'The times mix "{self._examples[","]}" and "{self._examples["."]}". Use one'
                " decimal mark and no thousands separators."
            )
        return value
