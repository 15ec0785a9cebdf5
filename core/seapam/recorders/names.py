"""The start time in a file's name."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import NamedTuple

from seapam.audio.clock import why_implausible
from seapam.errors import UsageError
from seapam.recorders.times import FIELDS, time_of


class Named(NamedTuple):
    time: datetime | None  # with a zone only if the name gives one
    rest: str  # the stem without its timestamps


class _Stamp(NamedTuple):
    start: int
    stop: int
    time: datetime


def _form(expression: str) -> re.Pattern[str]:
    """Looks ahead only, so that a serial number cannot use up the digits of the date after it."""
    return re.compile(rf"(?={expression})", re.ASCII)


_MONTH_DAY = r"(?P<m>\d\d)(?P<d>\d\d)"
_TIME = r"(?P<H>\d\d)(?P<gap>[-_.:]?)(?P<M>\d\d)(?P=gap)(?P<S>\d\d)"
_PLAIN_TIME = r"(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)"
# A fraction follows a dot, or is PAMGuard's three digits. "_192kHz" is neither.
_END = r"(?:(?:\.|_(?=\d{3}(?!\d)))(?P<f>\d{1,9})(?=Z|UTC|[^A-Za-z\d]|$))?(?!\d)"

_SOUNDTRAP = _form(
    # Archives swap the dot for "_", which is safe to read only after a long serial number.
    r"(?<!\d)(?P<serial>\d{3,10}(?=\.)|\d{9,10}|(?!19|20)\d{8})[._]"
    rf"(?P<y>[0-4]\d){_MONTH_DAY}{_PLAIN_TIME}(?!\d)"
)
_FORMS = (  # the first that fits is used
    _form(
        r"(?<!\d)(?P<Y>\d{4})(?P<dash>[-_.]?)(?P<m>\d\d)(?P=dash)(?P<d>\d\d)"
        rf"(?:[-_.$ Tt]|__|--|_T){_TIME}{_END}"
    ),
    _form(rf"(?<!\d)(?P<Y>\d{{4}}){_MONTH_DAY}{_PLAIN_TIME}{_END}"),
    _form(rf"(?<!\d)(?P<Y>\d{{4}}){_MONTH_DAY}T{_PLAIN_TIME}(?P<f>\d{{3}}|\d{{6}})(?!\d)"),
    _SOUNDTRAP,
    _form(rf"(?<!\d)(?P<y>[0-4]\d){_MONTH_DAY}[-_T]{_PLAIN_TIME}{_END}"),
)

_HHMM = r"[01]\d:?(?:00|30|45)"
_ZONE = re.compile(
    r"(?:[Zz](?![A-Za-z])"
    r"|[-_. ]?\(?(?:UTC|GMT|utc)(?:[+-]\d\d?(?::?\d\d)?|(?![+-]\d))\)?(?![A-Za-z\d])"
    rf"|_?\([+-]{_HHMM}\)|(?:_?\+|_-){_HHMM}(?!\d)|\+[01]\d(?![\d:]))",
    re.ASCII,
)
# Elsewhere than after an ISO 8601 time, "-0400" is as likely to be a counter or an end time.
_WESTERN_ZONE = re.compile(rf"-(?!0000){_HHMM}(?!\d)", re.ASCII)
_SEPARATORS = "-_. $"
_EXAMPLE = "For a name such as 31122024-2359, the pattern is %d%m%Y-%H%M."


def read_name(stem: str, pattern: str | None = None) -> Named:
    """The first timestamp in a file's name, by the user's `pattern` or else the common forms."""
    for form in _FORMS if pattern is None else (_compile(pattern),):
        stamps = list(_stamps(stem, form))
        if not stamps:
            continue
        if len(stamps) > 1 and stamps[1].start < stamps[0].stop:
            break  # the same digits can be read in two ways
        starts, stops = [0, *(s.stop for s in stamps)], [*(s.start for s in stamps), len(stem)]
        pieces = (stem[a:b].strip(_SEPARATORS) for a, b in zip(starts, stops, strict=True))
        return Named(stamps[0].time, "_".join(filter(None, pieces)))
    return Named(None, stem)


def check_pattern(pattern: str) -> None:
    """Raise UsageError unless a strftime-style pattern can give a start time."""
    _compile(pattern)


def soundtrap_serial(stem: str) -> str:
    """The serial number, if the name is in a SoundTrap's form."""
    match = _SOUNDTRAP.search(stem)
    return match["serial"] if match and "01" <= match["m"] <= "12" else ""


def _stamps(stem: str, form: re.Pattern[str]) -> Iterator[_Stamp]:
    for match in form.finditer(stem):
        fields = {key: text for key, text in match.groupdict().items() if text and key in FIELDS}
        start, stop = min(map(match.start, fields)), max(map(match.end, fields))
        zone = _ZONE.match(stem, stop)
        if not zone and "T" in stem[start:stop]:
            zone = _WESTERN_ZONE.match(stem, stop)
        if zone and "z" not in fields:
            fields["z"], stop = re.sub(r"^[-. ](?=\(?[A-Za-z])|[_()]", "", zone[0]), zone.end()
        try:
            time = time_of(fields)
        except ValueError:
            continue
        if not why_implausible(time):
            yield _Stamp(start, stop, time)


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    pieces = re.findall(r"%.?|[^%]", pattern, re.DOTALL)
    letters = [piece[1:] for piece in pieces if piece[0] == "%" and piece != "%%"]
    if fault := _fault(pattern, letters):
        raise UsageError(f"The name pattern {pattern!r} {fault}. {_EXAMPLE}")
    body = "".join(
        f"(?P<{piece[1]}>{FIELDS[piece[1]]})" if piece[1:] in FIELDS else re.escape(piece[0])
        for piece in pieces
    )
    outside_a_number = r"(?:(?<!\d)|(?!\d))"
    return _form(outside_a_number + body + outside_a_number)


def _fault(pattern: str, letters: list[str]) -> str:
    have = set(letters)
    if unknown := sorted(have - set(FIELDS)):
        return f"has %{unknown[0]}, which is not one of %{' %'.join(FIELDS)}"
    if repeated := sorted(letter for letter in have if letters.count(letter) > 1):
        return f"has %{repeated[0]} twice (%m is the month and %M the minute)"
    if re.search(r"\.(wav|flac|aiff?|mp3|ogg)$", pattern, re.IGNORECASE):
        return "should leave out the file's extension"
    if "s" in have:
        return "needs no other date or time beside %s" if have - set("sfz") else ""
    needs = {
        "year (%Y or %y)": have & set("Yy"),
        "date (%m or %b with %d, or %j)": "j" in have or ("d" in have and have & set("mbB")),
        "hour (%H, or %I with %p)": "H" in have or have >= set("Ip"),
        "minute (%M)": "M" in have or "S" not in have,
    }
    return next((f"has no {part}" for part, present in needs.items() if not present), "")
