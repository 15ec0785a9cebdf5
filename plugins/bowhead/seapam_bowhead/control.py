"""The paper's partial false-positive control, as a queue for `pam review`."""

import calendar
import re

import numpy as np

from seapam import Floats, UsageError
from seapam.tools.queues import Listing, Plan, Queue

_MONTHS = "january february march april may june july august september october november december"
_DAY = re.compile(r"(?:(\d\d?)(?:st|nd|rd|th)?\W*)?([a-z]{3,})\W*(?:(\d\d?)(?:st|nd|rd|th)?)?")


def control(listing: Listing, start: str, until: str) -> Plan:
    """In each year from `start`: everything up to `until`, then on to the first confirmed call.

    The paper reviews "from March 1st until the first true detection in November". If November
    has none, the review goes on until there is one.
    """
    first, last = _day(start), _day(until)
    order = np.flatnonzero(listing.is_dated)
    times_s = listing.start_s[order]
    years = times_s.astype(np.int64).astype("datetime64[s]").astype("datetime64[Y]")
    years -= (times_s < _time_s(years, first)).astype(int)
    is_late = times_s >= _time_s(years + (last < first), last)
    seasons = listing.site[order] * 10_000 + 1970 + years.astype(int)
    return Plan(order, np.where(is_late, seasons, -1))


def _day(text: str) -> tuple[int, int]:
    """The month from 0, and the day from 0. Two numbers could be read either way round."""
    if (found := _DAY.fullmatch(text.strip().lower())) and not (found[1] and found[3]):
        day = int(found[1] or found[3] or 1)
        for month, name in enumerate(_MONTHS.split()):
            if name.startswith(found[2]) and 1 <= day <= calendar.monthrange(2000, month + 1)[1]:
                return month, day - 1
    raise UsageError(f'"{text}" is not a day of the year. Name the month, as in "1 March".')


def _time_s(years: Floats, day: tuple[int, int]) -> Floats:
    days = (years.astype("datetime64[M]") + day[0]).astype("datetime64[D]") + day[1]
    return days.astype("datetime64[s]").astype(float)


CONTROL = Queue(
    "control",
    "Every detection outside the calling season, until the first confirmed one of the next",
    control,
    {"start": "1 March", "until": "1 November"},
)
