"""Traced lines, and telling whistles from their harmonics, sidebands and echoes.

A trace is compared with others only up to its own end, so that it can be reported live.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, sqrt, tanh

import numpy as np

from seapam import Floats

ABSENT = -4.0
"""The logit of a frame in which the line was not found."""


_SCORED = 14
_STRAIGHT_HZ, _LONGEST_STRAIGHT = 150, 156

LONGEST_DELAY = 48  # frames
_LEAST_SOURCE = -1.0  # a logit
_HARMONIC_HZ = 60  # of the fundamental
_SIDEBAND_HZ = 600
_ECHO_HZ = 80
_PROBES = 16
_DELAYS = np.arange(1, LONGEST_DELAY + 1)[:, None]


@dataclass(frozen=True, slots=True)
class Trace:
    """A traced line, from frame `first` up to `stop`."""

    first: int
    stop: int
    hz: Floats  # in each frame
    logits: Floats  # of being a whistle's fundamental


def evidence(logits: Floats) -> float:
    """The mean of the better half of the frames. A scrap of a line lacks some of them."""
    count = max(_SCORED, len(logits) // 2)
    return float(np.sort(logits)[-count:].sum() + ABSENT * max(0, count - len(logits))) / count


def score(trace: Trace) -> float:
    """The network's evidence, and what only the whole trace shows: machines draw straight lines.

    A bend counts for less at low frequencies, where other animals' calls bend too. The weights
    were chosen on the training and validation recordings, and on simulated scenes.
    """
    frames = len(trace.hz)
    middle_hz, time = float(trace.hz.sum()) / frames, np.arange(frames) - (frames - 1) / 2
    astray_hz = trace.hz - middle_hz - time * (time @ trace.hz) / (time @ time)
    bend_hz = sqrt(astray_hz @ astray_hz / frames)
    most = 1.5 * min(max((middle_hz - 3000) / 4000, 0), 1)
    logit = 0.7 * evidence(trace.logits) + 0.3 * float(trace.logits.sum()) / frames
    logit += min(max(log((bend_hz + 1) / 70), -0.4), most)
    if bend_hz < _STRAIGHT_HZ:
        logit -= max(0, frames - _LONGEST_STRAIGHT) / 40
    return 0.5 + 0.5 * tanh(logit / 2)


def is_copy(trace: Trace, others: Sequence[Trace]) -> bool:
    """Whether a trace is a harmonic, sideband or echo of another.

    `others` are those that sound with it, or ended up to `LONGEST_DELAY` before it.
    """
    return _is_partial(trace, others) or any(_is_echo(trace, other) for other in others)


def _is_partial(trace: Trace, others: Sequence[Trace]) -> bool:
    """Whether much of it is a multiple of lower traces, or most of it hugs a surer one.

    The multiple is 3/2 where the fundamental itself is missing.
    """
    harmonic = 0
    for other in others:
        first, stop = max(trace.first, other.first), min(trace.stop, other.stop)
        if stop - first < 5:
            continue
        ours, theirs = (slice(first - t.first, stop - t.first) for t in (trace, other))
        upper, lower = trace.hz[ours], other.hz[theirs]
        multiple = round(2 * upper.item(len(upper) // 2) / lower.item(len(lower) // 2)) / 2
        if multiple == 1 and len(upper) >= 0.7 * len(trace.hz):
            close = np.count_nonzero(np.abs(upper - lower) < _SIDEBAND_HZ)
            if (
                close >= 0.7 * len(trace.hz)
                and other.logits[theirs].sum() > trace.logits[ours].sum()
            ):
                return True
        elif multiple == 1.5 or (multiple > 1 and multiple.is_integer()):
            fits = np.count_nonzero(np.abs(upper / multiple - lower) < _HARMONIC_HZ)
            if fits >= max(5, 0.6 * len(upper)) and evidence(other.logits[theirs]) > _LEAST_SOURCE:
                harmonic += int(fits)
    return harmonic >= 0.35 * len(trace.hz)


def _is_echo(trace: Trace, other: Trace) -> bool:
    """Whether most of it is what the other did a moment before."""
    start, stop = max(trace.first - LONGEST_DELAY, other.first), min(trace.stop, other.stop)
    if other.first >= trace.first or stop - start < 0.6 * len(trace.hz):
        return False
    theirs = slice(start - other.first, stop - other.first)
    probes = np.arange(_PROBES) * (len(trace.hz) - 1) // _PROBES
    earlier = np.concatenate([[0], other.hz[theirs], [0]])
    then_hz = earlier.take(trace.first - start + 1 + probes - _DELAYS, mode="clip")
    now_hz = trace.hz[probes]
    limit_hz = _ECHO_HZ + 0.5 * np.abs(trace.hz[probes + 1] - now_hz)
    if (np.abs(then_hz - now_hz) < limit_hz).sum(axis=1).max() < 0.7 * _PROBES:
        return False
    # Once the first has ended, an equally sure second is a repeat.
    least = evidence(trace.logits) + 0.5 if other.stop <= trace.first else _LEAST_SOURCE
    return evidence(other.logits[theirs]) > least
