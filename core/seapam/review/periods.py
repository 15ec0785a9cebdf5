"""The queues that settle presence: each period's best detections, until one is confirmed."""

import numpy as np

from seapam.arrays import Ints
from seapam.results.presence import spread
from seapam.review.queue import Listing, Plan

_KINDS, _PERIODS = 2**10, 2**28  # more of each than there can be


def best_first(listing: Listing, length_s: int) -> Plan:
    owners, periods = _periods(listing, length_s)
    # One key sorts far faster than two.
    ranks = np.unique(periods, return_inverse=True)[1]
    order = np.argsort(ranks - listing.score[owners] / 2, kind="stable")
    return Plan(owners[order], periods[order], lambda heard: _periods(heard, length_s)[1])


def _periods(listing: Listing, length_s: int) -> tuple[Ints, Ints]:
    """Each call, once for every period that it counts in, with a number for that period."""
    owners, times_s = spread(listing.start_s, listing.end_s)
    periods = listing.site[owners] * _PERIODS + np.floor(times_s / length_s).astype(np.int64)
    periods = (periods + _PERIODS // 2) * _KINDS + listing.kind[owners]
    is_new = (np.diff(owners, prepend=-1) != 0) | (np.diff(periods, prepend=-1) != 0)
    return owners[is_new], periods[is_new]
