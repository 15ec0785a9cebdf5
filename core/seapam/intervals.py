"""Arithmetic on stretches of time."""

from collections.abc import Iterable, Sequence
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
