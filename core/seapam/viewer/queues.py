"""Going through a queue: what is left of it, given the verdicts so far."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from seapam.base.arrays import Ints, Mask
from seapam.base.errors import UsageError
from seapam.base.instants import DAY_S, HOUR_S
from seapam.results.precision import SAMPLE
from seapam.results.presence import spread
from seapam.results.snapshot import Snapshot, interleaved
from seapam.results.verdict_matching import MatchedVerdicts
from seapam.results.verdicts import UNSURE
from seapam.spec.study import Listing, Queue, QueuePlan

_KINDS, _PERIODS = 2**10, 2**28  # more of each than there can be

REVIEWED = "reviewed"
_AHEAD = 2


def best_first(listing: Listing, length_s: int) -> QueuePlan:
    owners, periods = _periods(listing, length_s)
    # One key sorts far faster than two.
    ranks = np.unique(periods, return_inverse=True)[1]
    order = np.argsort(ranks - listing.score[owners] / 2, kind="stable")
    return QueuePlan(owners[order], periods[order], lambda heard: _periods(heard, length_s)[1])


def _periods(listing: Listing, length_s: int) -> tuple[Ints, Ints]:
    """Each call, once for every period that it counts in, with a number for that period."""
    owners, times_s = spread(listing.start_s, listing.end_s)
    periods = listing.site[owners] * _PERIODS + np.floor(times_s / length_s).astype(np.int64)
    periods = (periods + _PERIODS // 2) * _KINDS + listing.kind[owners]
    is_new = (np.diff(owners, prepend=-1) != 0) | (np.diff(periods, prepend=-1) != 0)
    return owners[is_new], periods[is_new]


def _as_listed(listing: Listing) -> QueuePlan:
    return QueuePlan(np.arange(len(listing.score)))


def _most_doubtful(listing: Listing) -> QueuePlan:
    return QueuePlan(np.argsort(listing.score, kind="stable"))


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


class QueueChoice(NamedTuple):
    queue: Queue
    site: str | None
    label: str | None
    settings: Mapping[str, str]


class Remaining(NamedTuple):
    rows: list[int]  # the next, and then those that may come soon after it
    total: int  # of detections or, in a queue of periods, of those


class QueueCursor:
    def __init__(self, snapshot: Snapshot, choice: QueueChoice) -> None:
        queue, site, label, settings = self.choice = choice
        if unknown := settings.keys() - queue.settings.keys():
            raise UsageError(f"The {queue.name} queue has no setting {min(unknown)!r}.")
        self.snapshot = snapshot
        self.passed: set[int] = set()  # rows that were skipped or looked at again
        if queue.name == SAMPLE:
            rows, strata = snapshot.strata(site, label)
            self._plan = QueuePlan(interleaved(strata))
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

    def left(self, judged: MatchedVerdicts) -> Remaining:
        reviewed = self._marks(list(judged.by_row))
        if self.choice.queue.name == REVIEWED:
            rows = self._rows[reviewed & ~self._marks(list(self.passed))].tolist()
            rows.sort(key=lambda row: judged.by_row[row].verdict != UNSURE)
            return Remaining(rows[: 1 + _AHEAD], len(rows))
        reviewed |= self._marks(list(self.passed))
        places = np.flatnonzero(~reviewed & self._is_open(judged))
        if not self.is_by_period:
            return Remaining(self._rows[places[: 1 + _AHEAD]].tolist(), len(places))
        firsts = places[np.diff(self._groups[places], prepend=-1) != 0]
        soon = [*places[:1], *firsts[1:2], *places[1 : 1 + _AHEAD], *firsts[2 : 1 + _AHEAD]]
        return Remaining(list(dict.fromkeys(self._rows[soon].tolist())), len(firsts))

    def _is_open(self, judged: MatchedVerdicts) -> Mask:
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
        marked = np.zeros(len(self.snapshot.timelines.detections), bool)
        marked[rows] = True
        return marked[self._rows]
