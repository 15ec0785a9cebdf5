"""Where many stretches of time lie relative to each other, in near linear time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import inf
from typing import Protocol

import numpy as np

from seapam.arrays import Floats, Mask
from seapam.intervals import Interval, gaps, union

INSTANT_S = 1e-6
"""Less overlap than this is rounding."""

_ALWAYS = (-inf, inf)


class Timed(Protocol):
    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...


def spans(items: Iterable[Timed]) -> list[Interval]:
    return [(item.start_s, item.end_s) for item in items]


def without(intervals: Iterable[Interval], holes: Iterable[Interval]) -> list[Interval]:
    return gaps([*gaps(intervals, _ALWAYS), *holes], _ALWAYS)


def intersection(first: Iterable[Interval], second: Iterable[Interval]) -> list[Interval]:
    return without(first, gaps(second, _ALWAYS))


def inside_s(stretches: Sequence[Interval] | Floats, region: Iterable[Interval]) -> Floats:
    """How much of each stretch lies in the region."""
    merged = union(region)
    if not merged or not len(stretches):
        return np.zeros(len(stretches))
    totals = [0, *accumulate(end - start for start, end in merged)]
    so_far = np.interp(stretches, np.ravel(merged), np.repeat(totals, 2)[1:-1])
    return so_far[:, 1] - so_far[:, 0]


def touching(stretches: Sequence[Interval] | Floats, region: Iterable[Interval]) -> Mask:
    return inside_s(stretches, region) > INSTANT_S


def mostly_in(stretches: Sequence[Interval], region: Iterable[Interval]) -> Mask:
    """Whether at least half of each stretch lies in the region."""
    halves_s = np.array([(end - start) / 2 for start, end in stretches])
    return inside_s(stretches, region) >= halves_s * (1 - INSTANT_S)


def overlapping(queries: Sequence[Timed], items: Sequence[Timed]) -> list[list[int]]:
    """For each query, the indices of the items that share time with it, in order."""
    order = sorted(range(len(items)), key=lambda index: items[index].start_s)
    starts_s = [items[index].start_s for index in order]
    reached_s = list(accumulate((items[index].end_s for index in order), max))
    return [
        sorted(
            index
            for index in order[bisect_right(reached_s, start_s) : bisect_left(starts_s, end_s)]
            if shared_s(query, items[index]) > 0
        )
        for query, (start_s, end_s) in zip(queries, spans(queries), strict=True)
    ]


def shared_s(first: Timed, second: Timed) -> float:
    return min(first.end_s, second.end_s) - max(first.start_s, second.start_s)
