"""Positions and decibels as people type them. What cannot be read is a ValueError."""

import re
from decimal import Decimal

_DECIMAL = r"(?:\d+(?:\.\d*)?|\.\d+)(?:E[-+]\d\d)?"
_MARKS = re.compile("[°º˚'\u2032\u2019\u2018\u00b4`\"\u2033\u201d\u201c:]|deg(rees)?", re.I)
_ANGLE = re.compile(
    rf"(?P<before>[NSEW]?) ?(?P<sign>[-+]?) ?(?P<parts>(?:\d+ ){{0,2}}{_DECIMAL})"
    " ?(?P<after>[NSEW]?)"
)
_AXES = {"latitude": ("NS", 90), "longitude": ("EW", 180)}


def with_ascii_minus(text: str) -> str:
    return re.sub("[\u2010-\u2015\u2212]", "-", text)


def quantity(text: str, unit: str) -> str | None:
    """The number as plain decimal text, or None if it is not one. `unit` is a pattern."""
    written = with_ascii_minus(text).replace(",", ".")
    number = re.fullmatch(rf"([-+]?{_DECIMAL})\s*(?:{unit})?", written, re.I)
    return format(Decimal(number[1]).normalize(), "f") if number else None


def decibels(text: str) -> str | None:
    return quantity(text, "db(?: re .*)?")


def degrees(text: str, axis: str, heading_side: str = "") -> float:
    """North and east are positive. A heading such as "Longitude (W)" speaks for bare numbers."""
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
