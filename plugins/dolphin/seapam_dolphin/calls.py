"""Whistle types, the rule that gives a contour its type, and simulated whistles.

A contour is a fundamental's frequencies in Hz, evenly spaced from a whistle's start to its end.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from seapam import Floats, Synthesiser
from seapam.tools.sounds import synthesis

TYPES = ("constant", "upsweep", "downsweep", "concave", "convex", "sine", "double_concave")
UNTYPED = "whistle"
LABELS = (*TYPES, UNTYPED)

_CONSTANT_HZ = 1000

# The paper does not say how large a rise or a fall must be to count. These are our choices.
_LEAST_LEG_HZ, _LEAST_LEG_SHARE = 400, 0.15
_LEAST_SWING_SHARE = 0.3
_LENIENCIES = np.geomspace(1 / 1.5, 1.5, 9)

_POINTS = 200

# The heights of a contour's turning points, before they are varied.
_TURNS: dict[str, list[tuple[float, ...]]] = {
    "upsweep": [(0, 1)],
    "downsweep": [(1, 0)],
    "concave": [(1, 0, 1)],
    "convex": [(0, 1, 0)],
    "double_concave": [(1, 0, 0.9, 0, 1)],
    "sine": [(0.5, 1, 0, 0.5), (0, 1, 0, 1), (1, 0, 1, 0), (0.5, 1, 0, 1, 0.5), (0, 1) * 3],
    UNTYPED: [(0, 0.6, 0.4, 1), (1, 0.4, 0.6, 0), (0, 1, 0.75, 1, 0)],
}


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
    """A contour's type, one of `LABELS`.

    `strictness` scales the rule's limits, to tell how near one it lies.
    """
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


def whistle(rng: Generator, contour_hz: Floats, duration_s: float, rate_hz: int) -> Floats:
    """A whistle at its source: the fundamental and weaker harmonics, swelling and fading."""
    samples = round(duration_s * rate_hz)
    levels_db = -np.arange(4) * rng.uniform(5, 25) + rng.normal(0, 2, 4)
    tone = synthesis.harmonics(rng, synthesis.stretch(contour_hz, samples), levels_db, rate_hz)
    swell_db = rng.uniform(0, 3) * synthesis.wander(rng, samples, duration_s * rng.uniform(2, 10))
    rise, fall = rng.uniform(0.005, 0.02, 2) / duration_s
    return tone * synthesis.gain(swell_db) * synthesis.fade(samples, rise, fall)


def contour(rng: Generator, label: str) -> tuple[Floats, float]:
    """A contour that plainly has this label, and a duration to suit it."""
    while True:
        contour_hz, duration_s = _draw(rng, label)
        if type_of(contour_hz) == label and (label == UNTYPED or is_unambiguous(contour_hz)):
            return contour_hz, duration_s


def _draw(rng: Generator, label: str) -> tuple[Floats, float]:
    if label == "constant":
        shape, legs = synthesis.wander(rng, _POINTS, rng.uniform(0.5, 4)), 1
        range_hz = synthesis.log_uniform(rng, 120, 850)
    else:
        heights = np.array(_TURNS[label][rng.integers(len(_TURNS[label]))], float)
        shape, legs = _through(rng, heights), len(heights) - 1
        range_hz = synthesis.log_uniform(rng, 1500, 11_000)
    lowest_hz = rng.uniform(3500, min(14_000, 20_000 - range_hz))
    duration_s = synthesis.log_uniform(rng, 0.18, 0.8) * legs**0.6
    return lowest_hz + range_hz * (shape - shape.min()) / np.ptp(shape), duration_s


def _through(rng: Generator, heights: Floats) -> Floats:
    """A curve through turning points. Its two ends may be level or steep."""
    heights = heights + rng.normal(0, rng.choice([0.02, 0.15]), len(heights))
    spans = np.abs(np.diff(heights)) ** 0.7 * rng.lognormal(0, 0.25, len(heights) - 1)
    angles = np.pi * np.arange(len(heights), dtype=float)
    angles[[0, -1]] += rng.uniform(0, 2, 2) * [1, -1] / (1 + 0.4 * (len(heights) == 2))
    time = np.linspace(0, spans.sum(), _POINTS)
    edges = np.r_[0, spans.cumsum()]
    leg = np.minimum(np.searchsorted(edges, time, "right") - 1, len(spans) - 1)
    first, last = np.cos(angles[leg]), np.cos(angles[leg + 1])
    eased = (np.cos(np.interp(time, edges, angles)) - first) / (last - first)
    return heights[leg] + eased * np.diff(heights)[leg]


def _call(label: str, rng: Generator, rate_hz: int) -> Floats:
    return whistle(rng, *contour(rng, label), rate_hz)


CALLS: dict[str, Synthesiser] = {label: partial(_call, label) for label in LABELS}
