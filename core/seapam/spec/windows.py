"""Fixed windows from the start of a recording, for the task of tagging them."""

from collections.abc import Iterable
from dataclasses import replace
from math import ceil, floor

from seapam.base.intervals import INSTANT_S
from seapam.spec.calls import OTHER, UNSURE, Detection, Mark

_ENOUGH_S = 1.0
_ROUNDING_S = 1e-6
_SHORTEST_TAIL = 0.2  # of a window


def scored_windows(duration_s: float, window_s: float) -> int:
    """How many windows a recording is scored as. A short tail is a part of the last whole one.

    A model is given a tail with the audio before it, so scoring it apart would count that twice.
    """
    if duration_s <= _ROUNDING_S:
        return 0
    return max(1, floor((duration_s + _ROUNDING_S) / window_s + 1 - _SHORTEST_TAIL))


def as_windows(marks: Iterable[Mark], duration_s: float, window_s: float) -> tuple[Mark, ...]:
    """One mark for each window and source. A window counts with 1 s of a mark, or half of it.

    A short last window is judged as the model is given it: moved back to be of full length.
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


def with_tail_joined(
    marks: tuple[Mark, ...], detections: tuple[Detection, ...], end_s: float, window_s: float
) -> tuple[tuple[Mark, ...], tuple[Detection, ...]]:
    """Make a short tail and the window before it one window, which holds what either does."""
    last_s = window_s * (scored_windows(end_s, window_s) - 1)
    if end_s - last_s <= window_s + INSTANT_S:
        return marks, detections
    joined = set()
    for mark in marks:
        is_last = mark.start_s >= last_s - INSTANT_S and mark.label not in (OTHER, UNSURE)
        joined.add(replace(mark, start_s=last_s, end_s=end_s) if is_last else mark)
    earlier, best_by_label = [], {}
    for detection in sorted(detections, key=lambda detection: detection.score):
        if detection.start_s >= last_s - INSTANT_S:
            best_by_label[detection.label] = detection._replace(start_s=last_s, end_s=end_s)
        else:
            earlier.append(detection)
    in_order = sorted(joined, key=lambda mark: (mark.start_s, mark.end_s, mark.label))
    return tuple(in_order), tuple(sorted([*earlier, *best_by_label.values()]))
