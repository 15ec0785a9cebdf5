"""Arithmetic on stretches of time."""

from collections.abc import Iterable
from math import inf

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


def count_calls(detections: Iterable[tuple[float, float, object]]) -> int:
    """Count (start, end, listener) detections, taking a call that several listeners heard once.

    A detection joins the open call that it overlaps most, unless its listener is already in it.
    """
    count = 0
    open_calls: list[tuple[float, set[object]]] = []
    for start, end, listener in sorted(detections, key=lambda detection: detection[:2]):
        open_calls = [call for call in open_calls if call[0] > start]
        joinable = [call for call in open_calls if listener not in call[1]]
        if joinable:
            max(joinable, key=lambda call: min(call[0], end))[1].add(listener)
        else:
            open_calls.append((end, {listener}))
            count += 1
    return count
