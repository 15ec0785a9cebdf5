"""A traced line, and how sure it is to be a whistle. Times are in frames."""

from dataclasses import dataclass

import numpy as np

from seapam import Floats

ABSENT = -4.0
"""The logit of a frame in which the line was not heard."""

_SCORED = 14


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
    return float(0.5 + 0.5 * np.tanh(evidence(trace.logits) / 2))
