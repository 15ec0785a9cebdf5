"""Harmonics and echoes, which repeat another trace and are not whistles of their own.

A trace is compared with others only up to its own end, so that it can be reported live.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seapam_dolphin.tracing.linking import Trace, evidence

_LONGEST_DELAY = 48  # frames
_LEAST_SOURCE = -1.0  # a logit
_HARMONIC_HZ = 60  # of the fundamental
_ECHO_HZ = 90


def originals(traces: Sequence[Trace]) -> Iterator[Trace]:
    firsts, stops = np.array([(trace.first, trace.stop) for trace in traces]).reshape(-1, 2).T
    for index, trace in enumerate(traces):
        if evidence(trace.logits) < -3:
            yield trace  # too weak for anyone to keep, and comparing is the costly part
            continue
        near = np.flatnonzero((firsts < trace.stop) & (stops > trace.first))
        others = [traces[i] for i in near.tolist() if i != index]
        if not _is_harmonic(trace, others) and not any(_is_echo(trace, o) for o in others):
            yield trace


def _is_harmonic(trace: Trace, others: Sequence[Trace]) -> bool:
    """Whether much of it is a multiple of lower traces: 2, 3, or 3/2 if the first is missing."""
    explained = np.zeros(len(trace.hz), bool)
    for other in others:
        first, stop = max(trace.first, other.first), min(trace.stop, other.stop)
        own, theirs = (slice(first - t.first, stop - t.first) for t in (trace, other))
        upper, lower = trace.hz[own], other.hz[theirs]
        multiple = round(2 * upper[len(upper) // 2] / lower[len(lower) // 2]) / 2
        if multiple < 1.5 or (multiple % 1 and multiple != 1.5):
            continue
        fits = np.abs(upper / multiple - lower) < _HARMONIC_HZ
        if fits.sum() >= max(5, 0.6 * len(fits)) and evidence(other.logits[theirs]) > _LEAST_SOURCE:
            explained[own] |= fits
    return bool(explained.mean() >= 0.35)


def _is_echo(trace: Trace, other: Trace) -> bool:
    """Whether most of it is what the other did a moment before."""
    first = trace.first - _LONGEST_DELAY
    start, stop = max(first, other.first), min(trace.stop, other.stop)
    theirs = slice(start - other.first, stop - other.first)
    if other.first >= trace.first or stop - start < 0.6 * len(trace.hz):
        return False
    if (
        not other.hz[theirs].min() - 200
        < trace.hz[len(trace.hz) // 2]
        < other.hz[theirs].max() + 200
    ):
        return False
    earlier = np.zeros(trace.stop - first)
    earlier[start - first : stop - first] = other.hz[theirs]
    apart_hz = np.abs(sliding_window_view(earlier, len(trace.hz))[:, ::2] - trace.hz[::2])
    limit_hz = _ECHO_HZ + 0.5 * np.abs(np.diff(trace.hz, append=trace.hz[-1]))[::2]
    repeats = (apart_hz < limit_hz).mean(axis=1).max() >= 0.7
    return bool(repeats and evidence(other.logits[theirs]) > _LEAST_SOURCE)
