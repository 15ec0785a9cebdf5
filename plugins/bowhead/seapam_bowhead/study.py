"""The bowhead study."""

import calendar
import re
from pathlib import Path

import numpy as np

from seapam import Command, Floats, ParsCodes, Study, Unproven, UsageError, deferred, hookimpl
from seapam.tools.queues import Listing, Queue, QueuePlan
from seapam_bowhead.paper.recipes import RECIPES, experiments
from seapam_bowhead.recipe import DEFAULT, SIMULATOR

_MONTHS = "january february march april may june july august september october november december"
_DAY = re.compile(r"(?:(\d\d?)(?:st|nd|rd|th)?\W*)?([a-z]{3,})\W*(?:(\d\d?)(?:st|nd|rd|th)?)?")


def control(listing: Listing, start: str, until: str) -> QueuePlan:
    """The review queue: each year from `start` to `until`, then on to the first confirmed call.

    The paper reviews "from March 1st until the first true detection in November". If November has
    none, the review goes on until there is one.
    """
    first, last = _day(start), _day(until)
    order = np.flatnonzero(listing.is_dated)
    times_s = listing.start_s[order]
    years = times_s.astype(np.int64).astype("datetime64[s]").astype("datetime64[Y]")
    years -= (times_s < _time_s(years, first)).astype(int)
    is_late = times_s >= _time_s(years + (last < first), last)
    seasons = listing.site[order] * 10_000 + 1970 + years.astype(int)
    return QueuePlan(order, np.where(is_late, seasons, -1))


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

BOWHEAD = Study(
    name="bowhead",
    summary="Bowhead whales: calls and song units",
    labels=("bowhead",),
    longest_call_s=12,
    window_s=6,
    band_hz=(35, 3170),
    min_rate_hz=2000,
    recipes=(DEFAULT, *RECIPES),
    simulator=SIMULATOR,
    starter=Path(__file__).parent / "starter",
    exhibits=deferred("seapam_bowhead.exhibits:exhibits"),
    pars=ParsCodes("BOWH", "BOWH_MIX"),
    queues=(CONTROL,),
    experiments=experiments(DEFAULT),
    unproven=Unproven(
        label="bowhead_like",
        caveat=(
            "This model has never met a real bowhead, and cannot tell one from a humpback or a"
            " right whale. Its label is therefore bowhead_like, and presence is never more than"
            " possibly_detected. Confirm a call with `pam review RESULTS`, or teach it your own"
            " bowheads with `pam train bowhead --from starter`."
        ),
    ),
)


@hookimpl
def seapam_studies() -> list[Study]:
    return [BOWHEAD]


@hookimpl
def seapam_commands() -> list[Command]:
    return [
        Command("bowhead presence", deferred("seapam_bowhead.seasons.command:presence_command")),
        Command("bowhead songs", deferred("seapam_bowhead.songs.command:songs_command")),
        Command("bowhead ice", deferred("seapam_bowhead.ice.command:ice_command")),
        Command("bowhead rebuild-starter", deferred("seapam_bowhead.rebuild:rebuild_starter")),
        Command("bowhead rebuild-weights", deferred("seapam_bowhead.rebuild:rebuild_weights")),
    ]
