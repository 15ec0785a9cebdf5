"""The start time and the gain setting in a file's name."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import NamedTuple

from seapam.audio.recorders.times import FIELDS, time_of
from seapam.base.errors import UsageError
from seapam.spec.reader import why_implausible

NAME_SOURCE = "file name"
"""The source of a clock that was read from a name."""


_MONTH_DAY = r"(?P<m>\d\d)(?P<d>\d\d)"
_TIME = r"(?P<H>\d\d)(?P<gap>[-_.:]?)(?P<M>\d\d)(?P=gap)(?P<S>\d\d)"
_PLAIN_TIME = r"(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)"
_HHMM = r"[01]\d[-_:]?(?:00|30|45)"

# A fraction follows a dot or a comma. After "_" it is PAMGuard's three digits, or else six that
# come before a zone or after a time such as 22_34_10. "_192kHz" and an end time are none of these.
_FRACTION_MARK = (
    r"[.,]|_(?=\d{3}(?!\d))"
    rf"|_(?=\d{{6}}(?:Z|_?UTC|_?[+-]{_HHMM}(?!\d)))|(?<=_\d\d_\d\d)_(?=\d{{6}}(?!\d))"
)
_END = rf"(?:(?:{_FRACTION_MARK})(?P<f>\d{{1,9}})(?=Z|UTC|[^A-Za-z\d]|$))?(?!\d)"

_ZONE = re.compile(
    r"(?:[Zz](?![A-Za-z])|_Z$"
    r"|[-_. ]?\(?(?:UTC|GMT|utc)(?:[+-]\d\d?(?::?\d\d|[-_.](?:00|30|45)(?!\d))?|(?![+-]\d))"
    r"\)?(?![A-Za-z\d]|(?<=\d)\.5(?!\d))"
    rf"|_?\([+-]{_HHMM}\)|(?:[_ ]?\+|[_ ]-){_HHMM}(?!\d)|-[01]\d:(?:00|30)$|\+[01]\d(?![\d:]))",
    re.ASCII,
)

# But for after an ISO 8601 time or microseconds, "-0400" is as likely a counter or an end time.
_WESTERN_ZONE = re.compile(r"-(?!0000)[01]\d:?(?:00|30|45)(?!\d)", re.ASCII)
_UNSET = re.compile(r"(?<!\d)(?:1970[-_.]?(?:0\d|1[0-2])[-_.]?\d\d|19691231|700101)[-_T ]?\d\d")
_UNPADDED = ("%y", "%m", "%d", "%H", "%I", "%M", "%S")
_NUMERIC = (*_UNPADDED, "%Y", "%j", "%f", "%s")
_SEPARATORS = "-_. $"
_EXAMPLE = "For a name such as 31122024-2359, the pattern is %d%m%Y-%H%M."

GAIN_WORDS = ("low", "low-medium", "medium", "medium-high", "high")

_NUMBER = r"(?:(?<![A-Za-z\d])-)?\d+(?:\.\d+)?"
GAIN_IN_NAME = re.compile(
    rf"(?<![A-Za-z\d])(?:(?:gain|amp)?(?P<db>{_NUMBER}) ?dB(?:[-_ ]?gain)?"
    r"|(?P<before>low|medium|high)[-_ ]?gain"
    rf"|gain[-_= ]?(?P<after>low|medium|high|\d\d?(?:\.\d+)?)(?:dB)?)(?![A-Za-z\d])",
    re.IGNORECASE,
)
_LEVEL_BEFORE = re.compile(r"(?:snr|spl|level|rms|peak)[-_= ]?$", re.IGNORECASE)
_HIGHEST_GAIN_DB = 60


class ParsedName(NamedTuple):
    """A file's name, split into its start time and the rest."""

    time: datetime | None  # with a zone only if the name gives one
    rest: str  # the stem without its timestamps


class _Stamp(NamedTuple):
    """A timestamp, and where it lies in a name."""

    start: int
    stop: int
    time: datetime


def _form(expression: str) -> re.Pattern[str]:
    """Compile a form of timestamp as a look-ahead, which uses up no characters.

    A serial number then cannot take the digits of the date after it.
    """
    return re.compile(rf"(?={expression})", re.ASCII)


_SOUNDTRAP = _form(
    # Archives swap the dot for "_", which is safe to read only after a long serial number.
    r"(?<!\d)(?P<serial>\d{3,10}(?=\.)|\d{9,10}|(?!19|20)\d{8})[._]"
    rf"(?P<y>[0-4]\d){_MONTH_DAY}{_PLAIN_TIME}(?!\d)"
)
_SHORT_DATE = _form(rf"(?<!\d)(?P<y>[0-4]\d){_MONTH_DAY}(?P<gap>[-_T]){_PLAIN_TIME}{_END}")

# Loggerhead's DSG pads its fields with spaces, which archives drop or turn into "_".
_DSG = _form(
    r"(?P<lead>HMS)[_ ]+(?P<H>\d\d?)[_ ]+(?P<M>\d\d?)[_ ]+(?P<S>\d\d?)[_ ]+"
    r"DMY[_ ]+(?P<d>\d\d?)[_ ]+(?P<m>\d\d?)[_ ]+(?P<y>\d\d?)(?!\d)"
)
_FORMS = (  # the first that fits is used
    _form(
        r"(?<!\d)(?P<Y>\d{4})(?P<dash>[-_.]?)(?P<m>\d\d)(?P=dash)(?P<d>\d\d)"
        rf"(?:[-_.$ Tt]|__|--|_T){_TIME}{_END}"
    ),
    _form(rf"(?<!\d)(?P<Y>\d{{4}}){_MONTH_DAY}{_PLAIN_TIME}{_END}"),
    _form(rf"(?<!\d)(?P<Y>\d{{4}}){_MONTH_DAY}T{_PLAIN_TIME}(?P<f>\d{{3}}|\d{{6}})(?!\d)"),
    _SOUNDTRAP,
    _SHORT_DATE,
    _DSG,
)


def read_name(stem: str, pattern: str | None = None) -> ParsedName:
    """The first timestamp in a file's name, by the user's `pattern` or else the common forms."""
    for form in _FORMS if pattern is None else (_compile(pattern),):
        stamps = list(_stamps(stem, form))
        if not stamps:
            continue
        if len(stamps) > 1 and stamps[1].start < stamps[0].stop:
            break  # the same digits can be read in two ways
        starts, stops = [0, *(s.stop for s in stamps)], [*(s.start for s in stamps), len(stem)]
        pieces = (stem[a:b].strip(_SEPARATORS) for a, b in zip(starts, stops, strict=True))
        return ParsedName(stamps[0].time, "_".join(filter(None, pieces)))
    return ParsedName(None, stem)


def check_pattern(pattern: str) -> None:
    """Raise UsageError unless a strftime-style pattern can give a start time."""
    _compile(pattern)


def soundtrap_serial(stem: str) -> str:
    """The serial number, if the name is in a SoundTrap's form."""
    match = _SOUNDTRAP.search(stem)
    return match["serial"] if match and "01" <= match["m"] <= "12" else ""


def short_date(stem: str) -> tuple[str, str] | None:
    """A date of six digits, whose order the name does not show, and the mark that follows it."""
    match = _SHORT_DATE.search(stem)
    if not match or any(next(_stamps(stem, f), None) for f in _FORMS if f is not _SHORT_DATE):
        return None
    return match["y"] + match["m"] + match["d"], match["gap"]


def has_unset_date(stem: str) -> bool:
    """Whether the name's time is from a clock that was left to start at 1970."""
    return bool(_UNSET.search(stem))


def _stamps(stem: str, form: re.Pattern[str]) -> Iterator[_Stamp]:
    """Each plausible timestamp of this form in a name, with any zone that follows it."""
    for match in form.finditer(stem):
        fields = {key: text for key, text in match.groupdict().items() if text and key in FIELDS}
        start, stop = min(map(match.start, fields)), max(map(match.end, fields))
        if "lead" in form.groupindex:
            start = match.start("lead")
        zone = _ZONE.match(stem, stop)
        if not zone and ("T" in stem[start:stop] or len(fields.get("f", "")) == 6):
            zone = _WESTERN_ZONE.match(stem, stop)
        if zone and "z" not in fields:
            fields["z"], stop = _plain_zone(zone[0]), zone.end()
        try:
            time = time_of(fields)
        except ValueError:
            continue
        if not why_implausible(time):
            yield _Stamp(start, stop, time)


def _plain_zone(text: str) -> str:
    """A zone's text, without its separators or the stand-in for a colon, which no name can hold."""
    return re.sub(r"^[-.](?=\(?[A-Za-z])|(?<=\d)[-.]|[_() ]", "", text)


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    """The regular expression for a user's strftime-style pattern, or UsageError."""
    pieces = re.findall(r"%.?|[^%]", pattern, re.DOTALL)
    letters = [piece[1:] for piece in pieces if piece[0] == "%" and piece != "%%"]
    if fault := _fault(pattern, letters):
        raise UsageError(f"The name pattern {pattern!r} {fault}. {_EXAMPLE}")
    body = "".join(map(_expression, ["", *pieces], pieces, [*pieces[1:], ""]))
    outside_a_number = r"(?:(?<!\d)|(?!\d))"
    return _form(outside_a_number + body + outside_a_number)


def _expression(before: str, piece: str, after: str) -> str:
    """What one piece of a pattern matches. A field between separators need not have its zero."""
    if piece[1:] not in FIELDS:
        return re.escape(piece[0])
    touches_number = any(other in _NUMERIC or other.isdigit() for other in (before, after))
    if piece in _UNPADDED and not touches_number:
        padding = " ?" if before else ""
        return rf"{padding}(?P<{piece[1]}>\d\d?)"
    return f"(?P<{piece[1]}>{FIELDS[piece[1]]})"


def _fault(pattern: str, letters: list[str]) -> str:
    """What is wrong with a pattern that uses these letters. Empty if nothing is."""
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


def gain_in_name(stem: str, is_timed: bool) -> str:
    """The gain that a file's name states, as Loggerhead's do. Empty if it states none.

    Bare decibels are often the level of a clip or a test tone. So they count only in a name that
    has a time, as a recorder's does, and only if a recorder could have such a gain.
    """
    for match in GAIN_IN_NAME.finditer(stem):
        if re.search("gain|amp", match[0], re.IGNORECASE):
            return gain_setting(match["db"] or match["before"] or match["after"])
        is_level = _LEVEL_BEFORE.search(stem[: match.start()])
        if is_timed and not is_level and 0 <= float(match["db"]) <= _HIGHEST_GAIN_DB:
            return gain_setting(match["db"])
    return ""


def gain_setting(text: str) -> str:
    """The standard form of a gain that someone typed: "High gain" is "high", and "2.0" "2 dB"."""
    words = text.casefold().replace("gain", " ").split()
    if number := re.fullmatch(r"([-+]?\d+(?:[.,]\d+)?)(?:db)?", "".join(words)):
        return f"{float(number[1].replace(',', '.')):g} dB"
    return "-".join(words)
