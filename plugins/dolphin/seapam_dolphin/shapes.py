"""The rule that gives a contour its type, after the definitions in the paper's section 2.1.

A contour is a fundamental's frequencies in Hz, evenly spaced from a whistle's start to its end.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from seapam import Floats

TYPES = ("constant", "upsweep", "downsweep", "concave", "convex", "sine", "double_concave")
UNTYPED = "whistle"
LABELS = (*TYPES, UNTYPED)

_CONSTANT_HZ = 1000
# The paper does not say how large a rise or a fall must be to count. These are our choices.
_LEAST_LEG_HZ, _LEAST_LEG_SHARE = 400, 0.15
_LEAST_SWING_SHARE = 0.3
_LENIENCIES = np.geomspace(1 / 1.5, 1.5, 9)


def legs_hz(contour_hz: Floats | Sequence[float], strictness: float = 1) -> list[float]:
    """Each rise (positive) and fall of at least 400 Hz and 15% of the contour's range."""
    values = np.asarray(contour_hz, float).tolist()
    least_hz = strictness * max(_LEAST_LEG_HZ, _LEAST_LEG_SHARE * (max(values) - min(values)))
    low = high = values[0]
    turns: list[float] = []
    rising = None
    for value in values:
        if value > high:
            high = value
        elif value < low:
            low = value
        if rising is not True and value - low >= least_hz:
            turns.append(low)
            rising, high = True, value
        elif rising is not False and high - value >= least_hz:
            turns.append(high)
            rising, low = False, value
    return [after - before for before, after in pairwise([*turns, high if rising else low])]


def inflections(contour_hz: Floats | Sequence[float]) -> int:
    """How often a rise turns into a fall, or a fall into a rise."""
    return max(0, len(legs_hz(contour_hz)) - 1)


def type_of(contour_hz: Floats | Sequence[float], strictness: float = 1) -> str:
    """One of `LABELS`. `strictness` scales the rule's limits, to tell how near one it lies."""
    range_hz = float(np.ptp(contour_hz))
    if range_hz < _CONSTANT_HZ * strictness**0.4:
        return "constant"
    legs = legs_hz(contour_hz, strictness)
    falls_first = legs[0] < 0
    if len(legs) == 1:
        return "downsweep" if falls_first else "upsweep"
    if len(legs) == 2:
        return "concave" if falls_first else "convex"
    if len(legs) == 4 and falls_first:
        return "double_concave"
    swings = min(map(abs, legs[1:-1])) >= _LEAST_SWING_SHARE * strictness**0.4 * range_hz
    return "sine" if swings else UNTYPED


def type_shares(contour_hz: Floats | Sequence[float]) -> Floats:
    """For each of `LABELS`, the share of stricter and looser rules that give it."""
    given = [LABELS.index(type_of(contour_hz, strictness)) for strictness in _LENIENCIES]
    return np.bincount(given, minlength=len(LABELS)) / len(given)


def is_unambiguous(contour_hz: Floats | Sequence[float]) -> bool:
    """Whether it has one of the seven types, and keeps it under stricter and looser rules."""
    return bool(type_shares(contour_hz)[: len(TYPES)].max() == 1)
