"""Which detections are one call, heard on several channels or in several files."""

import numpy as np

from seapam.arrays import Floats, Ints
from seapam.intervals import same_calls


def best_twins(
    spans_s: Floats, scores: Floats, listeners: Floats, kinds: Floats, slack_s: float
) -> Ints:
    """For each detection, the index of the one that scores its call highest.

    Only detections of one kind are compared. `slack_s` allows for the listeners' clocks.
    """
    if not len(scores):
        return np.zeros(0, int)
    spans_s = spans_s - spans_s.min() + [-slack_s, slack_s]
    spans_s += kinds[:, None] * (np.ptp(spans_s) + 1)
    order = np.lexsort((spans_s[:, 1], spans_s[:, 0]))
    (starts_s, ends_s), scores, listeners = spans_s[order].T, scores[order], listeners[order]
    opens = np.r_[True, starts_s[1:] >= np.maximum.accumulate(ends_s)[:-1]]
    cluster, firsts = np.cumsum(opens) - 1, np.flatnonzero(opens)
    tops = np.flatnonzero(scores == np.maximum.reduceat(scores, firsts)[cluster])
    best = tops[np.searchsorted(tops, firsts)][cluster]
    # Most clusters are plainly one call. The rest are untangled one detection at a time.
    pairs = np.sort(cluster * (span := int(listeners.max()) + 1) + listeners.astype(int))
    twice = pairs[1:][np.diff(pairs) == 0] // span
    tangled = np.flatnonzero(
        np.isin(cluster, [*twice, *cluster[starts_s >= ends_s[firsts][cluster]]])
    )
    facts = zip(
        *(column[tangled].tolist() for column in (starts_s, ends_s, listeners)), strict=True
    )
    for same in same_calls(list(facts), in_order=slack_s > 0):
        best[tangled[same]] = tangled[same][scores[tangled[same]].argmax()]
    found = np.empty_like(order)
    found[order] = order[best]
    return found
