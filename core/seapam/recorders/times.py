"""Dates and zones as recorders write them, read without the computer's zone or locale."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, timezone

_YEARS = range(1950, 2050)
_OFFSET = re.compile(r"([+-])(\d\d?)(?::?([0-5]\d))?")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)

FIELDS = {
    "Y": r"\d{4}",
    **dict.fromkeys("ymdHIMS", r"\d\d"),
    "j": r"\d{3}",
    "f": r"\d{1,9}",
    "s": r"\d{9,10}",
    "p": "(?i:[ap]m)",
    "b": f"(?i:{'|'.join(month[:3] for month in _MONTHS)})",
    "B": f"(?i:{'|'.join(_MONTHS)})",
    "z": r"(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|UTC|GMT|Z",
}
"""What each of strftime's letters matches."""


def time_of(fields: Mapping[str, str | None]) -> datetime:
    """The time that fields named by strftime's letters spell, or ValueError."""
    given = {letter: text for letter, text in fields.items() if text}
    zone = zone_of(given["z"]) if "z" in given else None
    fraction = timedelta(microseconds=int(given.get("f", "").ljust(6, "0")[:6]))
    if "s" in given:
        return datetime.fromtimestamp(int(given["s"]), zone or UTC) + fraction
    hour = int(given.get("H") or given["I"])
    if "p" in given:
        if hour > 12:
            raise ValueError("an hour with AM or PM must be in 1..12")
        hour = hour % 12 + 12 * (given["p"].lower() == "pm")
    minute, second = int(given.get("M", 0)), int(given.get("S", 0))
    return datetime(*_date_of(given), hour, minute, second, tzinfo=zone) + fraction


def zone_of(text: str) -> timezone:
    """The zone written as `Z`, `UTC`, `UTC-4`, `+0530` or the like, or ValueError."""
    offset = text.upper().removeprefix("UTC").removeprefix("GMT")
    if offset in ("", "Z"):
        return UTC
    match = _OFFSET.fullmatch(offset)
    if not match or int(match[2]) > 14:
        raise ValueError(f"{text} is not a zone's offset")
    size = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    return timezone(-size if match[1] == "-" else size)


def why_implausible(time: datetime) -> str:
    """Empty for a time at which a recording can have been made."""
    if time.year == 1970 or (time.year, time.month, time.day) == (1969, 12, 31):
        return f"the date is {time.date()}, so the recorder's clock was never set"
    return "" if time.year in _YEARS else f"the year {time.year} is not plausible"


def _date_of(given: Mapping[str, str]) -> tuple[int, int, int]:
    year = int(given["Y"]) if "Y" in given else _YEARS[(int(given["y"]) - _YEARS[0]) % 100]
    if "j" in given:
        if not 1 <= int(given["j"]) <= datetime(year, 12, 31).timetuple().tm_yday:
            raise ValueError(f"{year} has no day {given['j']}")
        day = datetime(year, 1, 1) + timedelta(int(given["j"]) - 1)
        return year, day.month, day.day
    if name := given.get("b") or given.get("B"):
        month = next(n for n, full in enumerate(_MONTHS, 1) if full.startswith(name.lower()))
        return year, month, int(given["d"])
    return year, int(given["m"]), int(given["d"])
