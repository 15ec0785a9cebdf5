"""The schema of the deployments and exclusions tables.

A column that is silently ignored here would change every result, so a heading that is nearly a
known one is refused.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from unicodedata import normalize

from seapam.tables.grids import NOTHING, Grid, plain
from seapam.tables.headings import (
    LOCAL_TIME,
    ColumnsByRole,
    Heading,
    Spellings,
    headings_of,
    match_roles,
)
from seapam.tables.pages import Page
from seapam.tables.schema import Schema, TableRow, opening_text


def _time_spellings(events: str) -> tuple[str]:
    """The headings of an event's time, such as "Date of recovery" or "Recovered at"."""
    when = "(date|day)?(and)?(time|timestamp)?"
    return (f"(?:{when}(?:of)?)(?P<event>{events})(?:on|at)?{when}",)


def _axis_spellings(name: str, sides: str) -> tuple[str]:
    """The headings of a latitude or a longitude, such as "GPS lat (dd) N"."""
    unit = "(dd|ddm|dms|(dec|decimal)?(deg|degrees)?)"
    return (f"(decimal|gps|site|station|deploy(ed|ment)?)?({name}){unit}({sides})?",)


_AUDIO, _NAME = "(audio|sound|wav|data|recordings?)?", "(name|id|code)?"
_SECONDS = "(time)?(s|sec|secs|seconds)"
_SPELLINGS: Spellings = {
    "path": (f"{_AUDIO}(file|folder)?paths?", f"{_AUDIO}(folders?|directory|dir)(name|orpattern)?"),
    "file": (f"{_AUDIO}(files?(name)?|(file)?pattern|glob)", "recording"),
    "site": (f"site{_NAME}", f"station{_NAME}", f"(location|locality|mooring){_NAME}"),
    "latitude": _axis_spellings("lat|latitude", "n|s|north|south"),
    "longitude": _axis_spellings("lon|long|lng|longitude", "e|w|east|west"),
    "timezone": (
        "(recorder|clock)?(timezone|tz)|(utc|gmt)offset(h|hours)?|offsetfrom(utc|gmt)",
        "zone",
    ),
    "override_timezone": ("override(timezone|tz|zone)|(timezone|tz|zone)override",),
    "calibration_db": (
        "(endtoend)?(calibration|calib|cal)(value|file|curve)?(db.*)?|endtoend(db)?",
    ),
    "sensitivity_db": ("(hydrophone|hyd)?(sensitivity|sens)(file|curve)?(db.*)?",),
    "gain_db": ("(preamp(lifier)?|recorder|system|total)?gain(db)?",),
    "peak_v": ("(adc)?(vpeak|vpk|peakv|peakvolts|peakvoltage)(v|volts)?",),
    "channel": ("(channel|chan|ch)(no|number)?",),
    "start": _time_spellings(
        "(recording|deployment|deploy|data)?(start|started|begin)|from"
        "|deployed|deploy|deployment(?=date|time)|(?<=of)deployment|in(the)?water|(?<=[emy])in"
    ),
    "end": _time_spellings(
        "(recording|deployment|deploy|data)?(end|ended|stop|finish)|to|until"
        "|recover(ed|y)?|retriev(ed?|al)|outof(the)?water|(?<=[emy])out"
    ),
    "date": ("date|day",),
    "start_s": (f"(start|begin|onset){_SECONDS}",),
    "end_s": (f"(end|stop|offset){_SECONDS}",),
    "reason": ("reason|cause|why", "label", "notes?|comments?|description"),
}

# An unknown heading that is nearly one of these is taken for a typing error.
_USUAL_HEADINGS = {
    "path": "path folder directory",
    "file": "file filename",
    "site": "site sitename station location",
    "latitude": "latitude",
    "longitude": "longitude",
    "timezone": "timezone utcoffset",
    "calibration_db": "calibration calibrationdb",
    "sensitivity_db": "sensitivity",
    "channel": "channel",
    "start": (
        "start startdate starttime deployed deploytime deploymentdate deploymenttime date time"
    ),
    "end": "enddate endtime recovered recoverytime retrieved time",
    "date": "date",
}

# An unknown heading that has one of these words was probably meant for the role.
_KEYWORDS = {
    "path": "path folder directory",
    "site": "site station",
    "latitude": "lat latitude coordinates position gps",
    "longitude": "lon lng longitude",
    "timezone": "timezone tz zone utc gmt",
    "calibration_db": "calibration calib cal",
    "start": "start begin onset deployed",
    "end": "end stop until recovered recovery retrieved retrieval",
}

OR_IGNORE = 'or put "note" before its heading to have it ignored.'
_TIMED = ("start", "end")
_MAIN_ROLES = {"path", "file", "start", "end", "date"}
_BLANKS = {*(text.casefold() for text in NOTHING), "-", "--", "\u2013", "\u2014", "none", "nat"}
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
class DeploymentSchema(Schema):
    """A deployments or exclusions table, whose start and end may each be a date and a time."""

    example: str = ""  # a header, for messages

    @classmethod
    def of(cls, title: str, roles: Collection[str], example: str) -> "DeploymentSchema":
        """The schema of a table that may have any of these roles."""
        return cls(title, {role: _SPELLINGS[role] for role in roles}, example=example)

    def match(self, names: Sequence[str]) -> ColumnsByRole:
        return match_roles(names, self.spellings, _keys)

    def is_raven(self, grid: Grid) -> bool:
        return False

    def likely_sheets(self, grids: list[Grid]) -> list[Grid]:
        """The sheets that have a path or a time, if any has."""
        return [g for g in grids if not _MAIN_ROLES.isdisjoint(self.match(g.names))] or grids

    def choose_columns(self, grid: Grid) -> ColumnsByRole:
        """One column for each role, or a date and then a time. Any doubt is a ValueError."""
        columns = {role: _choose(role, found) for role, found in self.match(grid.names).items()}
        for heading in self.unknown_headings(grid.names):
            _refuse_near_miss(heading, self.spellings, columns)
        return columns

    def unknown_headings(self, names: Sequence[str]) -> list[Heading]:
        """The headings that fit no role, and are not evidently about something else."""
        return [
            heading
            for heading in headings_of(names)
            if heading.text
            and not _UNRELATED.search(heading.key)
            and not self.match([heading.text])
        ]

    def rows(self, grid: Grid, columns: ColumnsByRole) -> Iterator[TableRow]:
        """The rows that fill a known column. A dash or "none" is an empty cell here too."""
        for line, cells in grid.rows():
            row = TableRow(line, ["" if c.casefold() in _BLANKS else c for c in cells], columns)
            if any(map(row.has, columns)):
                yield row

    def no_header_message(self, path: Path, pages: Sequence[Page]) -> str:
        opening = opening_text(pages)
        cause = f'has no header that is known. It starts "{opening}"' if opening else "is empty"
        return f"{path} {cause}. A table of {self.title} has a header such as {self.example}."


def row_path(row: TableRow) -> str:
    """The path that a row gives, whose folder and file may be in separate columns."""
    folder, file = row["path"], row["file"]
    if not folder or not file:
        return folder or file
    short, long = sorted((f"/{cell}".replace("\\", "/") for cell in (folder, file)), key=len)
    is_repeated = long.endswith(short) or long.startswith(f"{short}/")
    return long[1:] if is_repeated else f"{folder}/{file}"


def row_site(row: TableRow) -> str:
    """The site that a row gives, with its spaces and accents normalised."""
    return normalize("NFC", " ".join(row["site"].split()))


def _keys(heading: Heading, role: str) -> list[str]:
    """The forms of a heading that are compared with a role's spellings."""
    # The brackets of a time hold its unit, so they cannot be passed over.
    if role in ("start", "end", "date"):
        return [heading.bare]
    if role in ("start_s", "end_s"):
        return [heading.key]
    return [heading.key, plain(_BRACKETS.sub("", heading.text))]


def _choose(role: str, headings: list[Heading]) -> list[Heading]:
    """Of the columns that fit a role, the one that is meant, or a date's and then a time's."""
    if role in _TIMED:
        if any(heading.zone for heading in headings):
            headings = [h for h in headings if not LOCAL_TIME.search(h.text)] or headings
        if any(heading.bare == role for heading in headings):
            headings = [heading for heading in headings if role in heading.bare]
        if len(headings) == 2 and not any("datetime" in heading.bare for heading in headings):
            first, second = sorted(headings, key=_date_before_time)
            if _date_before_time(first) != _date_before_time(second):
                return [first, second]
    elif role == "site":
        sites = [heading for heading in headings if heading.key.endswith("site")]
        names = [heading for heading in headings if heading.key.endswith("name")]
        headings = sites or names or headings
    else:
        headings = [heading for heading in headings if heading.key == plain(role)] or headings
    if len(headings) > 1:
        raise ValueError(
            f'The columns "{headings[0].text}" and "{headings[1].text}" could both be {role}. Put'
            ' "note" before the heading of the one that is not.'
        )
    return headings


def _date_before_time(heading: Heading) -> int:
    """A sort key: -1 for the heading of a date, 1 for that of a time, and 0 for both or neither."""
    is_date, is_time = bool(re.search("date|day", heading.bare)), "time" in heading.bare
    if is_date == is_time:
        return 0
    return -1 if is_date else 1


def _refuse_near_miss(heading: Heading, roles: Collection[str], columns: ColumnsByRole) -> None:
    """Raise ValueError if an unknown heading seems to be meant for a role that is not filled."""
    if _REMAINDER.fullmatch(heading.key):
        raise ValueError(
            f'The column "{heading.text}" seems to hold a part of a position or a time. Put each'
            f" value in one cell, {OR_IGNORE}"
        )
    for role in roles:
        usual, keywords = _USUAL_HEADINGS.get(role, "").split(), _KEYWORDS.get(role, "").split()
        if role in columns:  # then only the time of day that goes with a date can be missing
            lacks_time = role in _TIMED and not any("time" in h.bare for h in columns[role])
            usual = [spelling for spelling in usual if lacks_time and spelling.endswith("time")]
            keywords = keywords if lacks_time and "time" in heading.bare else []
        is_typo = any(_is_near(heading.bare, spelling) for spelling in usual)
        if is_typo or not set(keywords).isdisjoint(heading.words):
            meant = f"{role}_time" if role in columns else role
            raise ValueError(
                f'The column "{heading.text}" looks like {meant}. Name it so, {OR_IGNORE}'
            )


def _is_near(key: str, spelling: str) -> bool:
    """Whether a heading has a spelling's letters in another order, or nearly all of them."""
    return sorted(key) == sorted(spelling) or SequenceMatcher(None, key, spelling).ratio() > 0.82
