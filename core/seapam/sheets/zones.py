"""Time zones as people name them."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from seapam.errors import UsageError
from seapam.sheets.numbers import with_ascii_minus

_UTC = re.compile("(etc/)?(utc|gmt|ut|z|zulu)([-+]?0)?")
_OFFSET = re.compile(
    r"(?:(?:utc|gmt)(?=[-+]))?(?P<sign>[-+]?)(?P<hours>\d{1,2})"
    r"(?:[:h]?(?P<minutes>[0-5]\d)(?::00)?|[.,](?P<fraction>\d+))?h?"
)
_ADVICE = "Give an offset from UTC, such as UTC-5 or +05:30, or a name such as America/New_York."


def parse_zone(text: str) -> tzinfo:
    """An IANA name or an offset, east of Greenwich positive."""
    text = text.strip()
    key = "".join(with_ascii_minus(text).casefold().split())
    if _UTC.fullmatch(key):
        return UTC
    if offset := _OFFSET.fullmatch(key):
        return _fixed(offset, text)
    if reverse := re.fullmatch(r"etc/gmt([-+])(\d+)", key):
        meant = f"UTC{'-' if reverse[1] == '+' else '+'}{reverse[2]}"
        raise UsageError(
            f'The time zone "{text}" has its sign reversed: it is {meant}. Write {meant} or'
            f" UTC{reverse[1]}{reverse[2]}, whichever you mean."
        )
    if name := _names().get(key.replace("_", "")):
        return ZoneInfo(name)
    if key.startswith("local"):
        raise UsageError(f'The time zone "{text}" does not say where the recorder was. {_ADVICE}')
    if re.fullmatch(r"[a-z]{1,4}t|[a-z]{3}\d[a-z]{3}", key):
        raise UsageError(
            f'The time zone "{text}" is an abbreviation, and those stand for several zones or leave'
            f" daylight saving open. {_ADVICE}"
        )
    raise UsageError(f'"{text}" is not a time zone. {_ADVICE}')


def _fixed(offset: re.Match[str], text: str) -> tzinfo:
    hours = float(f"{offset['hours']}.{offset['fraction'] or 0}")
    minutes = (60 * hours + int(offset["minutes"] or 0)) * (-1 if offset["sign"] == "-" else 1)
    if minutes % 15 or not -12 * 60 <= minutes <= 14 * 60:
        raise UsageError(
            f'No time zone is "{text}" from UTC. Give hours and minutes from -12:00 to +14:00, such'
            " as +05:30."
        )
    return timezone(timedelta(minutes=minutes))


@cache
def _names() -> dict[str, str]:
    """Places only: the database also lists abbreviations, and the computer's own zone."""
    places = (name for name in available_timezones() if "/" in name or name.istitle())
    return {name.casefold().replace("_", ""): name for name in places if name != "Factory"}
