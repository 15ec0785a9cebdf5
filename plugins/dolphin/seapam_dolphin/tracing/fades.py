"""Joining the parts of a whistle that fades in the middle. Times are in frames.

A decision uses only the end of one trace and the start of the next, so it does not depend on where
a block starts. Nothing tells every fade from a pause between two whistles: the weights are those of
a logistic regression on both, synthesised along the training days' contours and simulated ones.
Those clips have no chorus, so the weight of `crowd` is a choice.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from math import log, log1p
from typing import NamedTuple

import numpy as np

from seapam import Floats
from seapam_dolphin.tracing.linking import best_matches, chains
from seapam_dolphin.tracing.traces import Trace

LOOK_BACK, LOOK_AHEAD = 108, 24
"""How much of the trace before a fade, and of the one after it, is looked at."""

_HEADING = 7  # the frames that say where an end is heading
_FIRM = 7  # the frames near an end that must pass for a whistle's
_SHORT = 24  # a shorter first part is no likelier to go on
_SURE = 2.0  # a logit, above which an end is no likelier to go on
_UNLIKE_HZ = 2000
_MOST_TANGENT_HZ = 8000  # so that a fade's peak or trough lies within 2 kHz of its ends


class End(NamedTuple):
    """Where a trace starts or stops."""

    hz: float
    slope_hz: float  # in a frame, forwards in time
    sureness: float  # the mean logit of its surest frames nearby

    @property
    def is_whistle(self) -> bool:
        return self.sureness > 0


class Cues(NamedTuple):
    """What tells a fade from a pause."""

    gap: float
    astray: float  # how far the second part starts from where the two headings lead
    unlike: float  # how much its start differs from the first's. A repeat is a new whistle
    length: float  # of the first part. A long one is more likely whole
    sureness: float  # of the less sure end
    crowd: float  # other whistles nearby, which could have made either part


_WEIGHTS = Cues(gap=-0.017, astray=-0.82, unlike=1.08, length=-1.95, sureness=0.93, crowd=-1.4)
_BIAS = 5.0  # 0.8 under the fitted one, as joining two whistles loses one and mistypes the other


def join_fades(traces: Sequence[Trace], longest: int) -> list[Trace]:
    """The traces, with those joined that are each other's best match across up to `longest`."""
    traces = sorted(traces, key=lambda trace: trace.first)
    if not (candidates := candidate_fades(traces, longest)):
        return traces
    this, other = np.array(list(candidates)).T
    logits = np.array(list(candidates.values())) @ _WEIGHTS + _BIAS
    order, starts = chains(best_matches(this, other, 1 - logits, len(traces), rounds=1))
    return [_joined([traces[index] for index in chain]) for chain in np.split(order, starts[1:])]


def candidate_fades(traces: Sequence[Trace], longest: int) -> dict[tuple[int, int], Cues]:
    """The cues for each pair of whistles that a fade could part, of traces in order of start."""
    heads = [_end(trace.hz, trace.logits, 1) for trace in traces]
    tails = [_end(trace.hz[::-1], trace.logits[::-1], -1) for trace in traces]
    firsts = [trace.first for trace in traces]
    whistles = [trace for trace, head in zip(traces, heads, strict=True) if head.is_whistle]
    starts, stops = np.array([(t.first, t.stop) for t in whistles]).reshape(-1, 2).T
    candidates = {}
    for this, (before, tail) in enumerate(zip(traces, tails, strict=True)):
        reach = bisect_left(firsts, before.stop), bisect_right(firsts, before.stop + longest)
        for other in range(*reach):
            after, head = traces[other], heads[other]
            if tail.is_whistle and head.is_whistle:
                is_near = (starts <= after.first) & (stops > before.stop - LOOK_AHEAD)
                others = int(is_near.sum()) - 1 - heads[this].is_whistle
                candidates[this, other] = _cues(before, tail, after, head, others)
    return candidates


def _end(hz: Floats, logits: Floats, direction: int) -> End:
    """The end at which these frames begin. `direction` is -1 if they go back in time."""
    outer = hz[:_HEADING]
    time = np.arange(len(outer)) - (len(outer) - 1) / 2
    firm = np.sort(logits[:LOOK_AHEAD])[-_FIRM:]
    slope_hz = direction * float(time @ outer / (time @ time))
    return End(float(hz[0]), slope_hz, float(firm.mean()))


def _cues(before: Trace, tail: End, after: Trace, head: End, others: int) -> Cues:
    gap = after.first - before.stop + 1
    astray_hz = abs(head.hz - tail.hz - gap * (tail.slope_hz + head.slope_hz) / 2)
    unlike_hz, shared = float(_UNLIKE_HZ), min(len(before.hz), len(after.hz), LOOK_AHEAD)
    if len(before.hz) < LOOK_BACK:
        unlike_hz = min(unlike_hz, float(np.abs(before.hz[:shared] - after.hz[:shared]).mean()))
    return Cues(
        gap=gap,
        astray=log1p(astray_hz / 100),
        unlike=log1p(unlike_hz / 100),
        length=log(min(max(len(before.hz), _SHORT), LOOK_BACK)),
        sureness=min(tail.sureness, head.sureness, _SURE),
        crowd=log1p(others),
    )


def _joined(parts: Sequence[Trace]) -> Trace:
    """One trace through the parts. A fade is given the mean logit of the frames beside it."""
    if len(parts) == 1:
        return parts[0]
    hz, logits = [parts[0].hz], [parts[0].logits]
    for before, after in pairwise(parts):
        frames = after.first - before.stop
        tail, head = _end(before.hz[::-1], before.logits[::-1], -1), _end(after.hz, after.logits, 1)
        beside = np.concatenate([before.logits[-LOOK_AHEAD:], after.logits[:LOOK_AHEAD]])
        hz += [_bridge(tail, head, frames), after.hz]
        logits += [np.full(frames, beside.mean()), after.logits]
    return Trace(parts[0].first, parts[-1].stop, np.concatenate(hz), np.concatenate(logits))


def _bridge(tail: End, head: End, frames: int) -> Floats:
    """A cubic through the frames of a fade. It turns only where the two ends say that it must."""
    span, rise_hz = frames + 1, head.hz - tail.hz
    tangents_hz = span * np.array([tail.slope_hz, head.slope_hz])
    if (tangents_hz * rise_hz >= 0).all():
        tangents_hz = np.clip(tangents_hz, -3 * abs(rise_hz), 3 * abs(rise_hz))
    leaving_hz, arriving_hz = np.clip(tangents_hz, -_MOST_TANGENT_HZ, _MOST_TANGENT_HZ)
    time = np.arange(1, span) / span
    bend_hz = (1 - time) * (leaving_hz - rise_hz) - time * (arriving_hz - rise_hz)
    return np.asarray(tail.hz + time * rise_hz + time * (1 - time) * bend_hz)
