"""Recorders' gain settings, in one spelling: a word such as "high", or a number such as "2 dB"."""

import re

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
    """A gain as someone typed it, such as "High gain" or "2.0"."""
    words = text.casefold().replace("gain", " ").split()
    if number := re.fullmatch(r"([-+]?\d+(?:[.,]\d+)?)(?:db)?", "".join(words)):
        return f"{float(number[1].replace(',', '.')):g} dB"
    return "-".join(words)
