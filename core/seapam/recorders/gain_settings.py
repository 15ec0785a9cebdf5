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


def gain_in_name(stem: str) -> str:
    """The gain that a file's name states, as Loggerhead's do. Empty if it states none."""
    match = GAIN_IN_NAME.search(stem)
    return gain_setting(match["db"] or match["before"] or match["after"]) if match else ""


def gain_setting(text: str) -> str:
    """A gain as someone typed it, such as "High gain" or "2.0"."""
    words = text.casefold().replace("gain", " ").split()
    if number := re.fullmatch(r"([-+]?\d+(?:[.,]\d+)?)(?:db)?", "".join(words)):
        return f"{float(number[1].replace(',', '.')):g} dB"
    return "-".join(words)
