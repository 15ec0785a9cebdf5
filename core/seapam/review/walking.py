"""Going through a queue: what is left of it, given the verdicts so far."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from seapam.arrays import Mask
from seapam.errors import UsageError
from seapam.instants import DAY_S, HOUR_S
from seapam.results.judging import Judged
from seapam.results.verdicts import UNSURE
from seapam.review.periods import best_first
from seapam.review.precision import SAMPLE
from seapam.review.queue import Listing, Plan, Queue
from seapam.review.sampling import interleaved
from seapam.review.snapshot import Snapshot

REVIEWED = "reviewed"
_AHEAD = 2


def _as_listed(listing: Listing) -> Plan:
    return Plan(np.arange(len(listing.score)))


def _most_doubtful(listing: Listing) -> Plan:
    return Plan(np.argsort(listing.score, kind="stable"))


QUEUES = (
    Queue(
        "hour",
        "Each hour's best detections, until one is confirmed",
        partial(best_first, length_s=HOUR_S),
    ),
    Queue(
        "day",
        "Each day's best detections, until one is confirmed",
        partial(best_first, length_s=DAY_S),
    ),
    Queue(SAMPLE, "A random sample of each band of scores, to measure precision", _as_listed),
    Queue("uncertain", "The lowest scores first", _most_doubtful),
    Queue("all", "Every detection, by site and time", _as_listed),
    Queue(REVIEWED, "Those with a verdict, to look again: the unsure first", _as_listed),
)


class Choice(NamedTuple):
    queue: Queue
    site: str | None
    label: str | None
    settings: Mapping[str, str]


class Left(NamedTuple):
    rows: list[int]  # the next, and then those that may come soon after it
    total: int  # of detections or, in a queue of periods, of those


class Walk:
    def __init__(self, snapshot: Snapshot, choice: Choice) -> None:
        queue, site, label, settings = self.choice = choice
        if unknown := settings.keys() - queue.settings.keys():
            raise UsageError(f"The {queue.name} queue has no setting {min(unknown)!r}.")
        self.snapshot = snapshot
        self.passed: set[int] = set()  # rows that were skipped or looked at again
        if queue.name == SAMPLE:
            rows, strata = snapshot.strata(site, label)
            self._plan = Plan(interleaved(strata))
        else:
            rows = snapshot.rows(site, label)
            self._plan = queue.plan(snapshot.listing(rows), **{**queue.settings, **settings})
        self._rows = rows[self._plan.order]
        groups = self._plan.groups
        groups = np.full(len(self._rows), -1) if groups is None else groups
        self._names, self._groups = np.unique(groups, return_inverse=True)

    @property
    def is_by_period(self) -> bool:
        return self._plan.settled_by is not None

    def left(self, judged: Judged) -> Left:
        reviewed = self._marks(list(judged.by_row))
        if self.choice.queue.name == REVIEWED:
            rows = self._rows[reviewed & ~self._marks(list(self.passed))].tolist()
            rows.sort(key=lambda row: judged.by_row[row].verdict != UNSURE)
            return Left(rows[: 1 + _AHEAD], len(rows))
        reviewed |= self._marks(list(self.passed))
        places = np.flatnonzero(~reviewed & self._is_open(judged))
        if not self.is_by_period:
            return Left(self._rows[places[: 1 + _AHEAD]].tolist(), len(places))
        firsts = places[np.diff(self._groups[places], prepend=-1) != 0]
        soon = [*places[:1], *firsts[1:2], *places[1 : 1 + _AHEAD], *firsts[2 : 1 + _AHEAD]]
        return Left(list(dict.fromkeys(self._rows[soon].tolist())), len(firsts))

    def _is_open(self, judged: Judged) -> Mask:
        label = self.choice.label
        if self._plan.settled_by:
            settled = self._plan.settled_by(self.snapshot.heard(judged.placed, label))
            return ~np.isin(self._names, settled)[self._groups]
        heard = [r for r, v in judged.by_row.items() if v.is_call and label in (None, v.label)]
        places = np.flatnonzero(self._marks(heard))
        stops = np.full(len(self._names), len(self._rows))
        np.minimum.at(stops, self._groups[places], places)
        stops[self._names < 0] = len(self._rows)
        return np.arange(len(self._rows)) < stops[self._groups]

    def _marks(self, rows: list[int]) -> Mask:
        """Which places of the queue hold these rows."""
        marked = np.zeros(len(self.snapshot.tracks.detections), bool)
        marked[rows] = True
        return marked[self._rows]
