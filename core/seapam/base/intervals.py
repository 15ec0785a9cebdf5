"""Arithmetic on intervals of time: their unions, gaps and overlaps, in near linear time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import inf
from typing import Protocol

import numpy as np

from seapam.base.arrays import Floats, Mask

INSTANT_S = 1e-6
"""Less overlap than this is rounding."""


_ALWAYS = (-inf, inf)

Interval = tuple[float, float]


def union(intervals: Iterable[Interval]) -> list[Interval]:
    """The same moments as sorted intervals that neither overlap nor touch."""
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        elif start < end:
            merged.append((start, end))
    return merged


def gaps(intervals: Iterable[Interval], within: Interval) -> list[Interval]:
    """The parts of `within` that no interval covers."""
    edges = [-inf, *(edge for interval in union(intervals) for edge in interval), inf]
    between = zip(edges[::2], edges[1::2], strict=True)
    return union((max(start, within[0]), min(end, within[1])) for start, end in between)


def covered(intervals: Iterable[Interval]) -> float:
    """The time inside at least one interval."""
    return sum(end - start for start, end in union(intervals))


def same_calls(
    detections: Sequence[tuple[float, float, object]], in_order: bool = False
) -> list[list[int]]:
    """The indices of (start, end, listener) detections, with a list for each distinct call.

    A detection joins the open call that it overlaps most, unless its listener is already in it.
    `in_order` has it join the earliest instead, which suits listeners whose clocks differ.
    """
    calls: list[list[int]] = []
    still_open: list[list[int]] = []
    for index in sorted(range(len(detections)), key=lambda index: detections[index][:2]):
        start, end, listener = detections[index]
        still_open = [call for call in still_open if detections[call[0]][1] > start]
        joinable = [c for c in still_open if all(detections[i][2] != listener for i in c)]
        if joinable and in_order:
            joinable[0].append(index)
        elif joinable:
            max(joinable, key=lambda call: min(detections[call[0]][1], end)).append(index)
        else:
            calls.append([index])
            still_open.append(calls[-1])
    return calls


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
