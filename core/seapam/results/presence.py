"""By site, hour and day: for how long anyone listened, and whether the animal was there."""

from collections.abc import Iterator, Sequence
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from seapam.arrays import Floats
from seapam.instants import DAY_S, HOUR_S, Instant
from seapam.models.false_alarms import BOUT_S, FalseAlarms
from seapam.results import tables
from seapam.results.tracks import END, LABEL, SCORE, START, Track, Tracks
from seapam.timeline import inside_s

RISK = 0.01
"""The share of empty hours, and of empty days, that may read `detected`."""

_PERIODS = {"hour": HOUR_S, "day": DAY_S}
_ROUNDING_S = 1e-3


class Period(NamedTuple):
    effort_s: float
    detections: int
    positive_minutes: int
    result: str


class _Effort(NamedTuple):
    """Consecutive periods."""

    spans_s: Floats  # (periods, 2)
    analysed_s: Floats
    channel_s: Floats  # summed over channels and files


def presence_rows(
    tracks: Tracks, labels: Sequence[str], chance: FalseAlarms | None
) -> Iterator[tuple[object, ...]]:
    """Without the model's false alarms, nothing is more than possibly detected."""
    for track in tracks.tracks:
        if track.is_utc is None or not track.recorded:
            continue
        by_label = {
            label: track.calls[track.calls[:, LABEL] == tracks.labels.index(label)]
            if label in tracks.labels
            else track.calls[:0]
            for label in labels
        }
        if len(labels) > 1:
            by_label[tables.ANY] = track.calls
        for period, length_s in _PERIODS.items():
            effort = _effort(track, length_s)
            judged = [_periods(calls, effort, chance) for calls in by_label.values()]
            for start_s, *found in zip(effort.spans_s[:, 0].tolist(), *judged, strict=True):
                start = Instant(start_s, track.is_utc).text()
                for label, figures in zip(by_label, found, strict=True):
                    yield track.site, period, start, label, *figures


def _effort(track: Track, length_s: int) -> _Effort:
    first_s, last_s = track.span_s
    first = floor(first_s / length_s)
    stop = max(first + 1, ceil((last_s - _ROUNDING_S) / length_s))
    spans_s = (np.arange(first, stop)[:, None] + [0.0, 1.0]) * length_s
    # Time listened so far rises at each start and levels off at each end.
    edges_s = np.array([span for own in track.listened.values() for span in own]).reshape(-1, 2)
    so_far = [
        _time_since(edges_s[:, side] - spans_s[0, 0], spans_s - spans_s[0, 0]) for side in (0, 1)
    ]
    channel_s = np.diff(so_far[0] - so_far[1])[:, 0]
    return _Effort(spans_s, inside_s(spans_s, track.analysed), channel_s)


def _time_since(edges_s: Floats, times_s: Floats) -> Floats:
    """For each time, the sum of how long ago each earlier edge was."""
    ordered = np.sort(edges_s)
    earlier = np.searchsorted(ordered, times_s)
    return earlier * times_s - np.r_[0, np.cumsum(ordered)][earlier]


def _periods(calls: Floats, effort: _Effort, chance: FalseAlarms | None) -> Iterator[Period]:
    times_s, scores = _moments(calls)
    started = np.diff(np.searchsorted(calls[:, START], effort.spans_s))[:, 0].tolist()
    bounds = np.searchsorted(times_s, effort.spans_s).tolist()
    for index, (first, stop) in enumerate(bounds):
        effort_s = round(float(effort.analysed_s[index]), 3)
        if first == stop:
            yield Period(effort_s, 0, 0, tables.NOT_DETECTED if effort_s else tables.NO_EFFORT)
            continue
        listeners = max(1, effort.channel_s[index] / max(effort_s, _ROUNDING_S))
        own_s, result = times_s[first:stop], tables.POSSIBLY_DETECTED
        if chance and chance.cannot_explain(own_s, scores[first:stop], effort_s, listeners, RISK):
            result = tables.DETECTED
        yield Period(effort_s, started[index], len(np.unique(own_s // 60)), result)


def _moments(calls: Floats) -> tuple[Floats, Floats]:
    """Times and scores, in order: each call's start, and every half minute of a long one."""
    repeats = 1 + np.maximum(0, (calls[:, END] - calls[:, START] - 1) // BOUT_S).astype(int)
    steps = np.arange(repeats.sum()) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    times_s = np.repeat(calls[:, START], repeats) + BOUT_S * steps
    order = np.argsort(times_s, kind="stable")
    return times_s[order], np.repeat(calls[:, SCORE], repeats)[order]
