"""What the columns of a deployments or exclusions table hold, going by their headings."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from seapam.tables.grids import plain
from seapam.tables.values import with_ascii_minus


class _Role(NamedTuple):
    spellings: tuple[str, ...]  # patterns, best first
    usual: str = ""  # headings whose typing errors are noticed
    telling: str = ""  # words that show another heading to be meant for this


def _timed(events: str) -> tuple[str]:
    when = "(date|day)?(and)?(time|timestamp)?"
    return (f"(?:{when}(?:of)?)(?P<event>{events})(?:on|at)?{when}",)


def _axis(name: str, sides: str) -> tuple[str]:
    unit = "(dd|ddm|dms|(dec|decimal)?(deg|degrees)?)"
    return (f"(decimal|gps|site|station|deploy(ed|ment)?)?({name}){unit}({sides})?",)


_AUDIO, _NAME = "(audio|sound|wav|data|recordings?)?", "(name|id|code)?"
_SECONDS = "(time)?(s|sec|secs|seconds)"
_ROLES = {
    "path": _Role(
        (f"{_AUDIO}(file|folder)?paths?", f"{_AUDIO}(folders?|directory|dir)(name|orpattern)?"),
        "path folder directory",
        "path folder directory",
    ),
    "file": _Role((f"{_AUDIO}(files?(name)?|(file)?pattern|glob)", "recording"), "file filename"),
    "site": _Role(
        (f"site{_NAME}", f"station{_NAME}", f"(location|locality|mooring){_NAME}"),
        "site sitename station location",
        "site station",
    ),
    "latitude": _Role(
        _axis("lat|latitude", "n|s|north|south"),
        "latitude",
        "lat latitude coordinates position gps",
    ),
    "longitude": _Role(
        _axis("lon|long|lng|longitude", "e|w|east|west"), "longitude", "lon lng longitude"
    ),
    "timezone": _Role(
        (
            "(recorder|clock)?(timezone|tz)|(utc|gmt)offset(h|hours)?|offsetfrom(utc|gmt)",
            "zone",
        ),
        "timezone utcoffset",
        "timezone tz zone utc gmt",
    ),
    "override_timezone": _Role(("override(timezone|tz|zone)|(timezone|tz|zone)override",)),
    "calibration_db": _Role(
        ("(endtoend)?(calibration|calib|cal)(value|file|curve)?(db.*)?|endtoend(db)?",),
        "calibration calibrationdb",
        "calibration calib cal",
    ),
    "sensitivity_db": _Role(
        ("(hydrophone|hyd)?(sensitivity|sens)(file|curve)?(db.*)?",), "sensitivity"
    ),
    "gain_db": _Role(("(preamp(lifier)?|recorder|system|total)?gain(db)?",)),
    "peak_v": _Role(("(adc)?(vpeak|vpk|peakv|peakvolts|peakvoltage)(v|volts)?",)),
    "channel": _Role(("(channel|chan|ch)(no|number)?",), "channel"),
    "start": _Role(
        _timed(
            "(recording|deployment|deploy|data)?(start|started|begin)|from"
            "|deployed|deploy|deployment(?=date|time)|(?<=of)deployment|in(the)?water|(?<=[emy])in"
        ),
        "start startdate starttime deployed deploytime deploymentdate deploymenttime date time",
        "start begin onset deployed",
    ),
    "end": _Role(
        _timed(
            "(recording|deployment|deploy|data)?(end|ended|stop|finish)|to|until"
            "|recover(ed|y)?|retriev(ed?|al)|outof(the)?water|(?<=[emy])out"
        ),
        "enddate endtime recovered recoverytime retrieved time",
        "end stop until recovered recovery retrieved retrieval",
    ),
    "date": _Role(("date|day",), "date"),
    "start_s": _Role((f"(start|begin|onset){_SECONDS}",)),
    "end_s": _Role((f"(end|stop|offset){_SECONDS}",)),
    "reason": _Role(("reason|cause|why", "label", "notes?|comments?|description")),
}
OR_IGNORE = 'or put "note" before its heading to have it ignored.'
_TIMED = ("start", "end")
_ZONE = re.compile(
    r"(?i:UTC|GMT)(?: ?[-+] ?\d[\d:.]*)?"
    r"|(?<=[( _])(?:Z|[A-Z]{1,2}[SDE]T)\b"  # an abbreviation, to be refused
    r"|(?<=\()[A-Z][a-z]{3,}/(?!Time)[A-Z][\w/]+"
)
_LOCAL = re.compile("local( time(?=\\)))?", re.I)
_LAYOUT = re.compile(r"\b([dmy])\1+[-/. ]?([dmy])\2+[-/. ]?([dmy])\3+|hh:?mm(:?ss)?|24 ?h", re.I)
_BRACKETS = re.compile(r"\(.*\)|\[.*\]")

# The rest of a value that is split over columns. Reading the first alone would be wrong.
_REMAINDER = re.compile(
    "(lat|latitude|lon|long|longitude)(min|minutes|sec|seconds|hem|hemisphere|dir|direction|ns|ew)"
    "|ns|ew|hemisphere|(start|end|deploy(ment)?|recovery)(hour|hr|minute)|ampm"
)
_UNRELATED = re.compile(
    "^(note|comment)|(by|notes?|comments?|depthm?|voltage|battery|vessel|crew|description)$"
    "|^(altitude|deployment(id|name|no|number)?|calibrationdate|data)$"
)


@dataclass(frozen=True)
class Heading:
    index: int
    text: str

    @property
    def zone(self) -> str:
        found = _ZONE.search(with_ascii_minus(_LAYOUT.sub("", self.text)))
        return found[0] if found else ""

    @property
    def order(self) -> str:
        """Of day, month and year, as in "Start (dd/mm/yyyy)"."""
        orders = ("".join(found.groups("")[:3]).lower() for found in _LAYOUT.finditer(self.text))
        return next((order for order in orders if order in ("dmy", "mdy", "ymd")), "")

    @property
    def side(self) -> str:
        """S or W, as in "Longitude (W)". "N/S" names no side."""
        words = _words(self.text)
        sides = {word[0] for word in words if re.fullmatch("[nsew]|north|south|east|west", word)}
        return sides.pop().upper() if len(sides) == 1 else ""

    @property
    def bare(self) -> str:
        """Without what it says about the zone and the layout."""
        text = with_ascii_minus(self.text)
        for remark in (_LAYOUT, _ZONE, _LOCAL):
            text = remark.sub("", text)
        return plain(text)

    def fits(self, role: str, spelling: str) -> bool:
        # The brackets of a time hold its unit, so they cannot be passed over.
        keys = [self.bare] if role in (*_TIMED, "date") else [plain(self.text)]
        if not role.startswith((*_TIMED, "date")):
            keys.append(plain(_BRACKETS.sub("", self.text)))
        return any(re.fullmatch(spelling, key) for key in keys)


def find_headings(names: Sequence[str], roles: Collection[str]) -> dict[str, list[Heading]]:
    """The columns with each role's best spelling."""
    headings = [Heading(index, name) for index, name in enumerate(names) if name]
    found = {}
    for role in roles:
        for spelling in _ROLES[role].spellings:
            if fitting := [heading for heading in headings if heading.fits(role, spelling)]:
                found[role] = fitting
                break
    return found


def settle_headings(names: Sequence[str], roles: Collection[str]) -> dict[str, list[Heading]]:
    """One column for each role, or a date and then a time. Any doubt is a ValueError."""
    found = find_headings(names, roles)
    settled = {role: _chosen(role, own) for role, own in found.items()}
    for heading in unknown_headings(names, roles):
        _check_unused(heading, roles, settled)
    return settled


def unknown_headings(names: Sequence[str], roles: Collection[str]) -> list[Heading]:
    """Those that fit no role, and are not evidently about something else."""
    return [
        heading
        for heading in map(Heading, range(len(names)), names)
        if heading.text
        and not _UNRELATED.search(plain(heading.text))
        and not find_headings([heading.text], roles)
    ]


def _chosen(role: str, headings: list[Heading]) -> list[Heading]:
    if role in _TIMED:
        if any(heading.zone for heading in headings):
            headings = [h for h in headings if not _LOCAL.search(h.text)] or headings
        if any(heading.bare == role for heading in headings):
            headings = [heading for heading in headings if role in heading.bare]
        if len(headings) == 2:
            kinds = [("time" in h.bare) - bool(re.search("date|day", h.bare)) for h in headings]
            if kinds[0] != kinds[1] and not any("datetime" in h.bare for h in headings):
                return headings if kinds[0] < kinds[1] else headings[::-1]
    elif role == "site":
        named = ([h for h in headings if plain(h.text).endswith(end)] for end in ("site", "name"))
        headings = next(filter(None, named), headings)
    else:
        headings = [
            heading for heading in headings if plain(heading.text) == plain(role)
        ] or headings
    if len(headings) > 1:
        raise ValueError(
            f'The columns "{headings[0].text}" and "{headings[1].text}" could both be {role}. Put'
            ' "note" before the heading of the one that is not.'
        )
    return headings


def _check_unused(
    heading: Heading, roles: Collection[str], settled: dict[str, list[Heading]]
) -> None:
    if _REMAINDER.fullmatch(plain(heading.text)):
        raise ValueError(
            f'The column "{heading.text}" seems to hold a part of a position or a time. Put each'
            f" value in one cell, {OR_IGNORE}"
        )
    for role in roles:
        usual, telling = _ROLES[role].usual.split(), _ROLES[role].telling.split()
        if role in settled:
            lacks_time = role in _TIMED and not any("time" in h.bare for h in settled[role])
            usual = [spelling for spelling in usual if lacks_time and spelling.endswith("time")]
            telling = telling if lacks_time and "time" in heading.bare else []
        is_typo = any(_is_near(heading.bare, spelling) for spelling in usual)
        is_told = not set(telling).isdisjoint(_words(heading.text))
        if is_typo or is_told:
            meant = f"{role}_time" if role in settled else role
            raise ValueError(
                f'The column "{heading.text}" looks like {meant}. Name it so, {OR_IGNORE}'
            )


def _is_near(key: str, spelling: str) -> bool:
    return sorted(key) == sorted(spelling) or SequenceMatcher(None, key, spelling).ratio() > 0.82


def _words(text: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold())
