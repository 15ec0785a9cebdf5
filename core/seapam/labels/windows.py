"""Marks as the windows that they fill, for a study that labels every window."""

from collections.abc import Iterable
from math import ceil, floor

from seapam.calls import OTHER, UNSURE, Mark

_ENOUGH_S = 1.0
_ROUNDING_S = 1e-6
_SHORTEST_TAIL = 0.2  # of a window


def scored_windows(duration_s: float, window_s: float) -> int:
    """How many windows a recording is scored as. A short tail is a part of the last whole one.

    A model hears a tail with the audio before it, so scoring it apart would count that twice.
    """
    if duration_s <= _ROUNDING_S:
        return 0
    return max(1, floor((duration_s + _ROUNDING_S) / window_s + 1 - _SHORTEST_TAIL))


def as_windows(marks: Iterable[Mark], duration_s: float, window_s: float) -> tuple[Mark, ...]:
    """One mark for each window and source. A window holds a second of a mark, or half of it.

    A tail is judged as the model hears it: moved back to be of full length.
    """
    count = max(1, ceil((duration_s - _ROUNDING_S) / window_s))
    last_s, kept = max(0.0, duration_s - window_s), set()
    for mark in marks:
        if mark.label in (OTHER, UNSURE):
            kept.add(mark)
            continue
        enough_s = min(_ENOUGH_S, (mark.end_s - mark.start_s) / 2) - _ROUNDING_S
        for index in range(
            int(mark.start_s / window_s), min(count, int(mark.end_s / window_s) + 2)
        ):
            start_s, end_s = index * window_s, min((index + 1) * window_s, duration_s)
            if min(mark.end_s, end_s) - max(mark.start_s, min(start_s, last_s)) >= enough_s:
                kept.add(Mark(float(start_s), float(end_s), mark.label))
    return tuple(sorted(kept, key=lambda mark: (mark.start_s, mark.end_s, mark.label)))
