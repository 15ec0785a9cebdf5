"""The files of a count, and the stamp of the calls that it was made from."""

from collections.abc import Iterable

from seapam.tools.pages import stamps

FORMAT_VERSION = 1
RECORD_FILE, PAGE_FILE = "count.json", "count.html"
INDIVIDUALS_FILE, UNASSIGNED_FILE = "individuals.csv", "unassigned.csv"

Place = tuple[str, int, float, float]
"""A call's file, channel, start and end."""


def calls_stamp(places: Iterable[Place]) -> str:
    """Changes when a call comes, goes or moves, but not when one is confirmed."""
    return stamps.stamp(sorted(places))
