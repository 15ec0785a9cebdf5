"""Taking band-limited audio out of a study's effort, a minute of the file at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from math import ceil

from seapam.analysis.stretches import Findings, Listener, Stretch
from seapam.audio.bandwidth import Bandwidth, is_too_narrow
from seapam.calls import Detection
from seapam.results.tables import ANALYSED, Effort

BAND_LIMITED = "band_limited"
MINUTE_S = 60

_PROVING_SCORE = 0.5  # not the run's threshold, so that effort does not depend on it


def limit_message(limit_hz: int) -> str:
    """What the effort table says of audio that a sample rate of `limit_hz` would hold."""
    return f"it holds no sound above {limit_hz // 2} Hz, as if it had been sampled at {limit_hz} Hz"


def lost_labels(rates_hz: Mapping[str, int], limit_hz: int) -> set[str]:
    """The labels that such audio cannot show, given the sample rate that each needs."""
    return {label for label, rate_hz in rates_hz.items() if is_too_narrow(limit_hz, rate_hz)}


def is_proven(
    bandwidth: Bandwidth, channel: int, limit_hz: int, needed_hz: int, calls: Sequence[Detection]
) -> bool:
    """Whether one of the calls shows that a call could be heard, although the audio is limited.

    A call that reaches far above the limit does not, if all there is a resampler's images.
    """
    return any(
        call.high_hz <= limit_hz
        or bandwidth.has_sound_above(channel, call.start_s, call.end_s, limit_hz, needed_hz)
        for call in calls
        if call.score >= _PROVING_SCORE
    )


def within_bandwidth(
    findings: Findings,
    stretch: Stretch,
    listener: Listener,
    bandwidth: Bandwidth,
    analyse: Callable[[Stretch], Findings],
) -> Findings:
    """The findings, less what the audio is too narrow to show.

    Where a stretch holds only a part of a band-limited minute, `analyse` is given all of it, so
    that the result does not depend on where stretches end.
    """
    assert stretch.recording.header
    rates_hz = listener.label_rates_hz(stretch.recording.header.rate_hz)
    needed_hz = max(rates_hz.values(), default=listener.min_rate_hz)
    first_s = int(stretch.start_s) // MINUTE_S * MINUTE_S
    for start_s in range(first_s, ceil(stretch.stop_s), MINUTE_S):
        stop_s = min(start_s + MINUTE_S, stretch.recording.duration_s)
        heard = {row.channel for row in findings.effort if _is_analysed_in(row, start_s, stop_s)}
        limits_hz = bandwidth.limits_hz(sorted(heard), start_s, stop_s, needed_hz)
        whole = findings
        if limits_hz and (start_s < stretch.start_s or stretch.stop_s < stop_s):
            whole = analyse(stretch._replace(start_s=start_s, stop_s=stop_s))
        for channel, limit_hz in limits_hz.items():
            lost = lost_labels(rates_hz, limit_hz)
            calls = [
                call
                for own, call in whole.detections
                if own == channel and call.label in lost and start_s <= call.start_s < stop_s
            ]
            if not is_proven(bandwidth, channel, limit_hz, needed_hz, calls):
                is_deaf = is_too_narrow(limit_hz, listener.min_rate_hz)
                status = BAND_LIMITED if is_deaf else ANALYSED
                usable_hz = max([limit_hz, *(rates_hz[label] for label in rates_hz.keys() - lost)])
                cause = limit_message(limit_hz)
                minute = Effort(channel, start_s, stop_s, status, cause, usable_hz)
                findings = _restricted(findings, minute, lost)
    return findings


def _is_analysed_in(row: Effort, start_s: float, stop_s: float) -> bool:
    return row.status == ANALYSED and row.start_s < stop_s and start_s < row.end_s


def _restricted(findings: Findings, minute: Effort, lost: set[str]) -> Findings:
    """With the minute's status and message, and without what could not have been heard in it."""

    def is_inside(channel: int, time_s: float) -> bool:
        return channel == minute.channel and minute.start_s <= time_s < minute.end_s

    is_deaf = minute.status == BAND_LIMITED
    detections = [
        (channel, call)
        for channel, call in findings.detections
        if not (is_inside(channel, call.start_s) and (is_deaf or call.label in lost))
    ]
    noise = [row for row in findings.noise if not (is_deaf and is_inside(row.channel, row.start_s))]
    effort = [part for row in findings.effort for part in _marked(row, minute)]
    return findings._replace(detections=detections, effort=effort, noise=noise)


def _marked(row: Effort, minute: Effort) -> Iterator[Effort]:
    """The row, with the status and message of the minute where that was analysed."""
    if row.channel != minute.channel or not _is_analysed_in(row, minute.start_s, minute.end_s):
        yield row
        return
    inner_s = max(row.start_s, minute.start_s), min(row.end_s, minute.end_s)
    for start_s, end_s in pairwise(sorted({row.start_s, *inner_s, row.end_s})):
        source = minute if (start_s, end_s) == inner_s else row
        yield source._replace(start_s=start_s, end_s=end_s)
