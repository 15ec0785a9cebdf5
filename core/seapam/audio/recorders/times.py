"""Dates and zones as recorders write them, read without the computer's zone or locale."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta, timezone

from seapam.spec.reader import YEARS, Clock, Description, Segment, unusable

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


_ISO = re.compile(
    r"(?P<Y>\d{4})[-_:./ ]?(?P<m>\d\d)[-_:./ ]?(?P<d>\d\d)[T ]"
    r"(?P<H>\d\d)[-_:. ]?(?P<M>\d\d)[-_:. ]?(?P<S>\d\d)(?:[.,](?P<f>\d+))?"
    rf" ?(?P<z>{FIELDS['z']})?"
)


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


def time_in(text: str, *forms: re.Pattern[str]) -> datetime:
    """The time that is all of `text`, in ISO 8601 or one of the other forms, or ValueError."""
    for form in (_ISO, *forms):
        if match := form.fullmatch(text):
            try:
                return time_of(match.groupdict())
            except ValueError as error:
                raise ValueError(f"in {text!r}, {error}") from error
    raise ValueError(f"{text[:40]!r} is not a date and time" if text else "it is empty")


def dated(recorder: str, source: str, read: Callable[[], datetime]) -> Description:
    """The description of a recording that starts at `read()`, or a note if that raises ValueError.

    It is for recorders whose user sets the clock and its offset from UTC.
    """
    try:
        return Description(recorder, Clock(source, (Segment(0, read()),), offset_is_setting=True))
    except ValueError as error:
        return Description(recorder, notes=(unusable(source, error),))


def _date_of(given: Mapping[str, str]) -> tuple[int, int, int]:
    """The year, month and day that the fields spell."""
    year = int(given["Y"]) if "Y" in given else YEARS[(int(given["y"]) - YEARS[0]) % 100]
    if "j" in given:
        if not 1 <= int(given["j"]) <= datetime(year, 12, 31).timetuple().tm_yday:
            raise ValueError(f"{year} has no day {given['j']}")
        day = datetime(year, 1, 1) + timedelta(int(given["j"]) - 1)
        return year, day.month, day.day
    if name := given.get("b") or given.get("B"):
        month = next(n for n, full in enumerate(_MONTHS, 1) if full.startswith(name.lower()))
        return year, month, int(given["d"])
    return year, int(given["m"]), int(given["d"])
