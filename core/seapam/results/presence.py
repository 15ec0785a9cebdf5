"""Presence by site, hour and day: how much was analysed, and whether the animal was there."""

from collections.abc import Iterator, Sequence
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from seapam.base.arrays import Floats, Ints
from seapam.base.instants import DAY_S, HOUR_S, Instant
from seapam.base.intervals import inside_s
from seapam.models.false_alarms import BOUT_S, FalseAlarms
from seapam.results import tables
from seapam.results.detections import Calls
from seapam.results.timelines import SiteTimeline, StudyTimelines
from seapam.results.verdicts import CONFIRMED, REJECTED

RISK = 0.01
"""The share of empty hours, and of empty days, that may read `detected`."""

PERIODS_S = {"hour": HOUR_S, "day": DAY_S}
_ROUNDING_S = 1e-3


class Period(NamedTuple):
    """The cells of `presence.csv` for one label in one hour or day."""

    effort_s: float
    detections: int
    positive_minutes: int
    result: str
    verified: str


class _PeriodEffort(NamedTuple):
    """The effort in each of a site's hours or days, in order."""

    spans_s: Floats  # (periods, 2)
    analysed_s: Floats
    clock_s: Floats  # the same, but for a clock fault, which puts several files on one moment
    channel_s: Floats  # summed over channels and files


class _SiteCalls(NamedTuple):
    """What the model detected at a site, and what a person confirmed or dismissed."""

    calls: Calls
    confirmed: Calls
    dismissed: Calls

    def only(self, label: int) -> "_SiteCalls":
        return _SiteCalls(*(calls[calls.label == label] for calls in self))

    def less(self, label: int) -> "_SiteCalls":
        return _SiteCalls(*(calls[calls.label != label] for calls in self))


def presence_rows(
    timelines: StudyTimelines, labels: Sequence[str], false_alarms: FalseAlarms | None
) -> Iterator[tuple[object, ...]]:
    """The rows of `presence.csv`.

    Without a false-alarm model, a period reads `detected` only if a person confirmed a call in it.
    """
    numbers = {label: number for number, label in enumerate(timelines.labels)}
    for timeline in timelines.sites:
        if timeline.is_utc is None or not timeline.recorded:
            continue
        calls = _SiteCalls(timeline.calls.as_calls(), timeline.confirmed, timeline.dismissed)
        by_label = {label: calls.only(numbers.get(label, -1)) for label in labels}
        if len(labels) > 1:
            by_label[tables.ANY] = calls.less(numbers.get(timelines.model.background or "", -1))
        rates_hz = [timelines.model.min_rates_hz.get(label, 0) for label in by_label]
        by_rate = {rate_hz: timeline.at_least(rate_hz) for rate_hz in set(rates_hz)}
        for period, length_s in PERIODS_S.items():
            spans_s = _spans_s(timeline, length_s)
            efforts = {rate_hz: _effort(part, spans_s) for rate_hz, part in by_rate.items()}
            periods = [
                _periods(part, efforts[rate_hz], false_alarms)
                for part, rate_hz in zip(by_label.values(), rates_hz, strict=True)
            ]
            for start_s, *of_labels in zip(spans_s[:, 0].tolist(), *periods, strict=True):
                start = Instant(start_s, timeline.is_utc).text()
                for label, cells in zip(by_label, of_labels, strict=True):
                    yield timeline.site, period, start, label, *cells


def _spans_s(timeline: SiteTimeline, length_s: int) -> Floats:
    """The start and end of each hour or day that a timeline covers, with shape (periods, 2)."""
    numbers: list[int] = []
    for first_s, last_s in timeline.eras_s:
        first = floor(first_s / length_s)
        numbers += range(first, max(first + 1, ceil((last_s - _ROUNDING_S) / length_s)))
    return (np.array(numbers)[:, None] + [0.0, 1.0]) * length_s


def _effort(timeline: SiteTimeline, spans_s: Floats) -> _PeriodEffort:
    # The time analysed so far rises at each start and levels off at each end.
    edges_s = np.array(
        [span for spans in timeline.analysed_by_feed.values() for span in spans]
    ).reshape(-1, 2)
    so_far = [
        _time_since(edges_s[:, side] - spans_s[0, 0], spans_s - spans_s[0, 0]) for side in (0, 1)
    ]
    channel_s = np.diff(so_far[0] - so_far[1])[:, 0]
    return _PeriodEffort(
        spans_s, timeline.effort_in(spans_s), inside_s(spans_s, timeline.analysed), channel_s
    )


def _time_since(edges_s: Floats, times_s: Floats) -> Floats:
    """For each time, the sum of how long ago each earlier edge was."""
    ordered = np.sort(edges_s)
    earlier = np.searchsorted(ordered, times_s)
    return earlier * times_s - np.r_[0, np.cumsum(ordered)][earlier]


def _periods(
    site_calls: _SiteCalls, effort: _PeriodEffort, false_alarms: FalseAlarms | None
) -> Iterator[Period]:
    """Decide presence in each period."""

    def counts(times_s: Floats) -> list[int]:
        return np.diff(np.searchsorted(times_s, effort.spans_s))[:, 0].tolist()

    (times_s, scores), (confirmed_s, _), (dismissed_s, _) = map(_moments, site_calls)
    started, confirmed, dismissed = map(
        counts, (site_calls.calls.timeline_start_s, confirmed_s, dismissed_s)
    )
    minutes = counts(60 * np.unique(np.r_[times_s, confirmed_s] // 60))
    for index, (first, stop) in enumerate(np.searchsorted(times_s, effort.spans_s).tolist()):
        effort_s = round(float(effort.analysed_s[index]), 3)
        clock_s = round(float(effort.clock_s[index]), 3)
        channels = max(1, effort.channel_s[index] / max(clock_s, _ROUNDING_S))
        moments = times_s[first:stop], scores[first:stop]
        if confirmed[index] and effort_s:
            outcome = tables.DETECTED, CONFIRMED
        elif first == stop and not effort_s:
            outcome, minutes[index] = (tables.NO_EFFORT, ""), 0
        elif first == stop:
            outcome = tables.NOT_DETECTED, REJECTED if dismissed[index] else ""
        elif false_alarms and false_alarms.cannot_explain(*moments, clock_s, channels, RISK):
            outcome = tables.DETECTED, ""
        else:
            outcome = tables.POSSIBLY_DETECTED, ""
        yield Period(effort_s, started[index], minutes[index], *outcome)


def _moments(calls: Calls) -> tuple[Floats, Floats]:
    """Times and scores, in order: each call's start, and every half minute of a long one."""
    owners, times_s = spread(calls.timeline_start_s, calls.timeline_end_s)
    order = np.argsort(times_s, kind="stable")
    return times_s[order], calls.score[owners[order]]


def spread(starts_s: Floats, ends_s: Floats) -> tuple[Ints, Floats]:
    """The moments at which the calls count, and which call each belongs to."""
    repeats = 1 + np.maximum(0, (ends_s - starts_s - 1) / BOUT_S).astype(int)
    owners = np.repeat(np.arange(len(repeats)), repeats)
    if len(owners) == len(repeats):
        return owners, starts_s
    steps = np.arange(len(owners)) - (np.cumsum(repeats) - repeats)[owners]
    return owners, starts_s[owners] + BOUT_S * steps
