"""Presence by site, hour and day: how much was analysed, and whether the animal was there."""

from collections.abc import Iterator, Mapping
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from seapam.base.arrays import Floats, Ints, Mask
from seapam.base.instants import DAY_S, HOUR_S, Instant
from seapam.base.intervals import Interval, inside_s
from seapam.models.false_alarms import BOUT_S
from seapam.results import tables
from seapam.results.detections import Calls
from seapam.results.presence_rule import PresenceRule
from seapam.results.timelines import SiteTimeline, StudyTimelines
from seapam.results.verdicts import CONFIRMED, REJECTED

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
    half_minutes: Ints  # those in which a detection that lasted throughout would count


class _SiteCalls(NamedTuple):
    """What the model detected at a site, and what a person confirmed or dismissed."""

    calls: Calls
    confirmed: Calls
    dismissed: Calls

    def only(self, label: int) -> "_SiteCalls":
        return _SiteCalls(*(calls[calls.label == label] for calls in self))

    def less(self, label: int) -> "_SiteCalls":
        return _SiteCalls(*(calls[calls.label != label] for calls in self))


class _Evidence(NamedTuple):
    """One label's calls at a site, as the moments at which they count. Times are in order."""

    starts_s: Floats
    times_s: Floats
    scores: Floats  # for each of `times_s`
    confirmed_s: Floats
    dismissed_s: Floats

    @classmethod
    def of(cls, site_calls: _SiteCalls) -> "_Evidence":
        (times_s, scores), (confirmed_s, _), (dismissed_s, _) = map(_moments, site_calls)
        return cls(site_calls.calls.timeline_start_s, times_s, scores, confirmed_s, dismissed_s)


def presence_rows(timelines: StudyTimelines, rule: PresenceRule) -> Iterator[tuple[object, ...]]:
    """The rows of `presence.csv`."""
    for timeline in timelines.sites:
        if timeline.is_utc is None or not timeline.recorded:
            continue
        evidence = {label: _evidence(timelines, timeline, label) for label in rule.false_alarms}
        rates_hz = {label: timelines.model.min_rates_hz.get(label, 0) for label in evidence}
        hours_s, days_s = _spans_s(timeline, HOUR_S), _spans_s(timeline, DAY_S)
        hourly, daily = (_efforts(timeline, rates_hz, spans_s) for spans_s in (hours_s, days_s))
        detected_hours, detected_days = {}, {}
        for label in evidence:
            detected_hours[label], detected_days[label] = _detected(
                rule, label, evidence[label], hourly[label], daily[label]
            )
        for period, spans_s, efforts, detected in (
            ("hour", hours_s, hourly, detected_hours),
            ("day", days_s, daily, detected_days),
        ):
            if rule.is_nested and tables.ANY in detected:
                detected[tables.ANY] = np.logical_or.reduce(list(detected.values()))
            periods = [_periods(evidence[each], efforts[each], detected[each]) for each in evidence]
            for start_s, *of_labels in zip(spans_s[:, 0].tolist(), *periods, strict=True):
                start = Instant(start_s, timeline.is_utc).text()
                for label, cells in zip(evidence, of_labels, strict=True):
                    yield timeline.site, period, start, label, *cells


def _evidence(timelines: StudyTimelines, timeline: SiteTimeline, label: str) -> _Evidence:
    """The evidence for a label at one site. That for `any` is of all but the background."""
    numbers = {name: number for number, name in enumerate(timelines.labels)}
    calls = _SiteCalls(timeline.calls.as_calls(), timeline.confirmed, timeline.dismissed)
    if label == tables.ANY:
        return _Evidence.of(calls.less(numbers.get(timelines.model.background or "", -1)))
    return _Evidence.of(calls.only(numbers.get(label, -1)))


def _detected(
    rule: PresenceRule, label: str, evidence: _Evidence, hours: _PeriodEffort, days: _PeriodEffort
) -> tuple[Mask, Mask]:
    """The hours and the days in which false alarms cannot explain a label's detections."""
    false_alarms = rule.false_alarms[label]

    def judged(effort: _PeriodEffort, risks: list[float]) -> Mask:
        is_detected = np.zeros(len(risks), bool)
        for index, (first, stop) in enumerate(evidence.times_s.searchsorted(effort.spans_s)):
            if false_alarms and first < stop:
                effort_s = round(float(effort.clock_s[index]), 3)
                channels = max(1, effort.channel_s[index] / max(effort_s, _ROUNDING_S))
                if false_alarms.runs:  # even a clip of a few seconds can count as a half minute
                    effort_s = BOUT_S * int(effort.half_minutes[index])
                moments = evidence.times_s[first:stop], evidence.scores[first:stop]
                is_detected[index] = false_alarms.cannot_explain(
                    *moments, effort_s, channels, risks[index]
                )
        return is_detected

    hour_starts_s = hours.spans_s[:, 0]
    by_hour = judged(hours, [rule.hour_risk] * len(hour_starts_s))
    hours_analysed = _counts(hour_starts_s[hours.analysed_s > 0], days.spans_s)
    by_day = judged(days, [rule.whole_day_risk(count) for count in hours_analysed.tolist()])
    if rule.is_nested:
        by_day |= _counts(hour_starts_s[by_hour], days.spans_s) > 0
    return by_hour, by_day


def _counts(times_s: Floats, spans_s: Floats) -> Ints:
    """How many of these ordered times lie in each span."""
    return np.diff(np.searchsorted(times_s, spans_s))[:, 0]


def _spans_s(timeline: SiteTimeline, length_s: int) -> Floats:
    """The start and end of each hour or day that a timeline covers, with shape (periods, 2)."""
    numbers: list[int] = []
    for first_s, last_s in timeline.eras_s:
        first = floor(first_s / length_s)
        numbers += range(first, max(first + 1, ceil((last_s - _ROUNDING_S) / length_s)))
    return (np.array(numbers)[:, None] + [0.0, 1.0]) * length_s


def _efforts(
    timeline: SiteTimeline, rates_hz: Mapping[str, int], spans_s: Floats
) -> dict[str, _PeriodEffort]:
    """Each label's effort: that at the sample rate that it needs, or more."""
    by_rate = {hz: _effort(timeline.at_least(hz), spans_s) for hz in set(rates_hz.values())}
    return {label: by_rate[rate_hz] for label, rate_hz in rates_hz.items()}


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
        spans_s,
        analysed_s=timeline.effort_in(spans_s),
        clock_s=inside_s(spans_s, timeline.analysed),
        channel_s=channel_s,
        half_minutes=_counts(_half_minutes_s(timeline.analysed), spans_s),
    )


def _half_minutes_s(analysed: list[Interval]) -> Floats:
    """The starts of the clock's half minutes in which detections of all this time would count."""
    _, times_s = spread(*np.reshape(analysed, (-1, 2)).T)
    return BOUT_S * np.unique(times_s // BOUT_S)


def _time_since(edges_s: Floats, times_s: Floats) -> Floats:
    """For each time, the sum of how long ago each earlier edge was."""
    ordered = np.sort(edges_s)
    earlier = np.searchsorted(ordered, times_s)
    return earlier * times_s - np.r_[0, np.cumsum(ordered)][earlier]


def _periods(evidence: _Evidence, effort: _PeriodEffort, is_detected: Mask) -> Iterator[Period]:
    """One label's cells in each period. A person's verdicts come before `is_detected`."""

    def counts(times_s: Floats) -> list[int]:
        return _counts(times_s, effort.spans_s).tolist()

    started, moments = counts(evidence.starts_s), counts(evidence.times_s)
    confirmed, dismissed = counts(evidence.confirmed_s), counts(evidence.dismissed_s)
    minutes = counts(60 * np.unique(np.r_[evidence.times_s, evidence.confirmed_s] // 60))
    for index, analysed_s in enumerate(effort.analysed_s.tolist()):
        effort_s = round(analysed_s, 3)
        if confirmed[index] and effort_s:
            outcome = tables.DETECTED, CONFIRMED
        elif not moments[index] and not effort_s:
            outcome, minutes[index] = (tables.NO_EFFORT, ""), 0
        elif not moments[index]:
            outcome = tables.NOT_DETECTED, REJECTED if dismissed[index] else ""
        elif is_detected[index]:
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
