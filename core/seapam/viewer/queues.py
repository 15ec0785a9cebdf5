"""The review queues, and what is left of one given the verdicts so far."""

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
    """Order the detections by hour or day, and within each from the highest score down."""
    call_indices, periods = _periods(listing, length_s)
    # One key sorts far faster than two.
    ranks = np.unique(periods, return_inverse=True)[1]
    order = np.argsort(ranks - listing.score[call_indices] / 2, kind="stable")
    return QueuePlan(
        call_indices[order], periods[order], lambda confirmed: _periods(confirmed, length_s)[1]
    )


def _periods(listing: Listing, length_s: int) -> tuple[Ints, Ints]:
    """The index of each call, once for each period that it counts in, and that period's number.

    The number packs the site, the period and the kind of call into one integer.
    """
    call_indices, times_s = spread(listing.start_s, listing.end_s)
    periods = listing.site[call_indices] * _PERIODS + np.floor(times_s / length_s).astype(np.int64)
    periods = (periods + _PERIODS // 2) * _KINDS + listing.kind[call_indices]
    is_new = (np.diff(call_indices, prepend=-1) != 0) | (np.diff(periods, prepend=-1) != 0)
    return call_indices[is_new], periods[is_new]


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
    """A queue, with its settings and the site and label that it is limited to, if any."""

    queue: Queue
    site: str | None
    label: str | None
    settings: Mapping[str, str]


class Remaining(NamedTuple):
    """What is left of a queue. Rows are those of the table of detections."""

    rows: list[int]  # the next, and then those that may come soon after it
    total: int  # of detections or, in a queue of periods, of those


class QueueCursor:
    """A position in a queue, which follows from the verdicts and from what was skipped."""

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
        self._group_ids, self._groups = np.unique(groups, return_inverse=True)

    @property
    def is_by_period(self) -> bool:
        """Whether the queue counts hours or days, each of which one confirmed call settles."""
        return self._plan.settled_by is not None

    def remaining(self, matched: MatchedVerdicts) -> Remaining:
        """The next detections to show, and how much is left to review."""
        reviewed = self._holding(list(matched.by_row))
        if self.choice.queue.name == REVIEWED:
            rows = self._rows[reviewed & ~self._holding(list(self.passed))].tolist()
            rows.sort(key=lambda row: matched.by_row[row].verdict != UNSURE)
            return Remaining(rows[: 1 + _AHEAD], len(rows))
        reviewed |= self._holding(list(self.passed))
        positions = np.flatnonzero(~reviewed & self._is_unsettled(matched))
        if not self.is_by_period:
            return Remaining(self._rows[positions[: 1 + _AHEAD]].tolist(), len(positions))
        firsts = positions[np.diff(self._groups[positions], prepend=-1) != 0]
        soon = [*positions[:1], *firsts[1:2], *positions[1 : 1 + _AHEAD], *firsts[2 : 1 + _AHEAD]]
        return Remaining(list(dict.fromkeys(self._rows[soon].tolist())), len(firsts))

    def _is_unsettled(self, matched: MatchedVerdicts) -> Mask:
        """For each position in the queue, whether no confirmed call has settled its group yet."""
        label = self.choice.label
        if self._plan.settled_by:
            settled = self._plan.settled_by(self.snapshot.confirmed_listing(matched.placed, label))
            return ~np.isin(self._group_ids, settled)[self._groups]
        confirmed = [r for r, v in matched.by_row.items() if v.is_call and label in (None, v.label)]
        positions = np.flatnonzero(self._holding(confirmed))
        stops = np.full(len(self._group_ids), len(self._rows))
        np.minimum.at(stops, self._groups[positions], positions)
        stops[self._group_ids < 0] = len(self._rows)
        return np.arange(len(self._rows)) < stops[self._groups]

    def _holding(self, rows: list[int]) -> Mask:
        """A mask of the positions in the queue that hold these rows."""
        marked = np.zeros(len(self.snapshot.timelines.detections), bool)
        marked[rows] = True
        return marked[self._rows]
