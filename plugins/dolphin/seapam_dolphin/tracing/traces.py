"""A traced line, and how sure it is to be a whistle. Times are in frames."""

from dataclasses import dataclass
from math import log, sqrt, tanh

import numpy as np

from seapam import Floats

ABSENT = -4.0
"""The logit of a frame in which the line was not heard."""

_SCORED = 14
_STRAIGHT_HZ, _LONGEST_STRAIGHT = 150, 156


@dataclass(frozen=True, slots=True)
class Trace:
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
