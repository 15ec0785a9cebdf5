"""Arithmetic on intervals of time: their unions, gaps and overlaps, in near linear time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import inf
from typing import Protocol

import numpy as np

from seapam.base.arrays import Floats, Mask

INSTANT_S = 1e-6
"""An overlap shorter than this is a rounding error."""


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
    """The total time that lies inside at least one interval."""
    return sum(end - start for start, end in union(intervals))


def same_calls(
    detections: Sequence[tuple[float, float, object]], in_order: bool = False
) -> list[list[int]]:
    """Group the (start, end, source) detections that are one call, as lists of their indices.

    A source is a channel or a recorder. A detection joins the open call that it overlaps most,
    unless that call already has one from its source. `in_order` has it join the earliest instead,
    which suits sources whose clocks differ.
    """
    calls: list[list[int]] = []
    still_open: list[list[int]] = []
    for index in sorted(range(len(detections)), key=lambda index: detections[index][:2]):
        start, end, source = detections[index]
        still_open = [call for call in still_open if detections[call[0]][1] > start]
        joinable = [c for c in still_open if all(detections[i][2] != source for i in c)]
        if joinable and in_order:
            joinable[0].append(index)
        elif joinable:
            max(joinable, key=lambda call: min(detections[call[0]][1], end)).append(index)
        else:
            calls.append([index])
            still_open.append(calls[-1])
    return calls


class Timed(Protocol):
    """Anything with a start and an end in seconds."""

    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...


def spans(items: Iterable[Timed]) -> list[Interval]:
    """The (start, end) of each item."""
    return [(item.start_s, item.end_s) for item in items]


def without(intervals: Iterable[Interval], holes: Iterable[Interval]) -> list[Interval]:
    """The parts of the intervals that lie in none of the holes."""
    return gaps([*gaps(intervals, _ALWAYS), *holes], _ALWAYS)


def intersection(first: Iterable[Interval], second: Iterable[Interval]) -> list[Interval]:
    """The time that both sets of intervals cover."""
    return without(first, gaps(second, _ALWAYS))


def inside_s(intervals: Sequence[Interval] | Floats, region: Iterable[Interval]) -> Floats:
    """The seconds of each interval that lie in the region."""
    merged = union(region)
    if not merged or not len(intervals):
        return np.zeros(len(intervals))
    totals = [0, *accumulate(end - start for start, end in merged)]
    # The region's cumulative length rises inside its intervals, and is flat between them.
    totals_at_edges = np.repeat(totals, 2)[1:-1]
    so_far = np.interp(intervals, np.ravel(merged), totals_at_edges)
    return so_far[:, 1] - so_far[:, 0]


def touching(intervals: Sequence[Interval] | Floats, region: Iterable[Interval]) -> Mask:
    """Whether each interval overlaps the region by more than a rounding error."""
    return inside_s(intervals, region) > INSTANT_S


def mostly_in(intervals: Sequence[Interval], region: Iterable[Interval]) -> Mask:
    """Whether at least half of each interval lies in the region."""
    halves_s = np.array([(end - start) / 2 for start, end in intervals])
    return inside_s(intervals, region) >= halves_s * (1 - INSTANT_S)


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
    """The seconds by which two items overlap. It is negative if there is a gap between them."""
    return min(first.end_s, second.end_s) - max(first.start_s, second.start_s)
