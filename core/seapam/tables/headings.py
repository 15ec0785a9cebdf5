"""Column headings, and matching them to the roles that a kind of table has."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from seapam.tables.grids import plain
from seapam.tables.values import with_ascii_minus

Spellings = Mapping[str, Sequence[str]]
"""A vocabulary of headings: for each role, such as "start", its regular expressions, best first.

They must match a whole heading, in lower case and with only its letters and digits.
"""

_ZONE = re.compile(
    r"(?i:UTC|GMT)(?: ?[-+] ?\d[\d:.]*)?"
    r"|(?<=[( _])(?:Z|[A-Z]{1,2}[SDE]T)\b"  # an abbreviation, to be refused
    r"|(?<=\()[A-Z][a-z]{3,}/(?!Time)[A-Z][\w/]+"
)
LOCAL_TIME = re.compile("local( time(?=\\)))?", re.I)
_LAYOUT = re.compile(r"\b([dmy])\1+[-/. ]?([dmy])\2+[-/. ]?([dmy])\3+|hh:?mm(:?ss)?|24 ?h", re.I)


@dataclass(frozen=True)
class Heading:
    """A column's position and its heading, which may state a zone, a date order or a hemisphere."""

    index: int
    text: str

    @property
    def zone(self) -> str:
        """The time zone, as in "Start (UTC-5)", or an empty string."""
        found = _ZONE.search(with_ascii_minus(_LAYOUT.sub("", self.text)))
        return found[0] if found else ""

    @property
    def order(self) -> str:
        """The order of day, month and year: "dmy" for "Start (dd/mm/yyyy)", or an empty string."""
        orders = ("".join(found.groups("")[:3]).lower() for found in _LAYOUT.finditer(self.text))
        return next((order for order in orders if order in ("dmy", "mdy", "ymd")), "")

    @property
    def side(self) -> str:
        """The hemisphere: "W" for "Longitude (W)". It is empty if none or both are named."""
        sides = {w[0] for w in self.words if re.fullmatch("[nsew]|north|south|east|west", w)}
        return sides.pop().upper() if len(sides) == 1 else ""

    @property
    def words(self) -> list[str]:
        """The words in lower case, with camelCase split."""
        return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", self.text).casefold())

    @cached_property
    def key(self) -> str:
        """The letters and digits, in lower case."""
        return plain(self.text)

    @cached_property
    def bare(self) -> str:
        """The key without any remark on the time zone or the date's layout."""
        text = with_ascii_minus(self.text)
        for remark in (_LAYOUT, _ZONE, LOCAL_TIME):
            text = remark.sub("", text)
        return plain(text)


ColumnsByRole = dict[str, list[Heading]]


def headings_of(names: Sequence[str]) -> list[Heading]:
    return [Heading(index, name) for index, name in enumerate(names)]


def match_roles(
    names: Sequence[str],
    spellings: Spellings,
    keys_of: Callable[[Heading, str], Sequence[str]] = lambda heading, _role: [heading.key],
) -> ColumnsByRole:
    """For each role that is present, all the columns that have its best spelling.

    `keys_of` gives the forms of a heading that are compared with the spellings of a role.
    """
    headings = headings_of(names)
    columns = {}
    for role, patterns in spellings.items():
        keys = [(heading, keys_of(heading, role)) for heading in headings]
        for pattern in patterns:
            matches = re.compile(pattern).fullmatch
            if matching := [heading for heading, forms in keys if any(map(matches, forms))]:
                columns[role] = matching
                break
    return columns
