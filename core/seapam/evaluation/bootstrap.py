"""95% intervals from resampling recordings, kept honest where resampling has nothing to vary."""

import numpy as np

from seapam.arrays import Floats
from seapam.intervals import Interval

ENOUGH_RECORDINGS = 5
"""With fewer, resampling alone gives intervals that are far too narrow."""


def draw_weights(recordings: int, resamples: int, seed: int) -> Floats:
    """How often each recording is in each resample: (resamples, recordings)."""
    rng = np.random.default_rng(seed)
    weights = np.empty((recordings, resamples if recordings > 1 else 0)).T
    for row in weights:
        row[:] = np.bincount(rng.integers(recordings, size=recordings), minlength=recordings)
    return weights


def interval(
    name: str, values: Floats, totals: dict[str, float], recordings: int
) -> list[float] | None:
    """`values` is a figure and then its resamples.

    It is never narrower than if every call were independent, which is all that can be said of
    one recording, or of a test without errors.
    """
    if np.isnan(values[0]):
        return None
    resampled = values[1:][~np.isnan(values[1:])]
    ends = np.percentile(resampled, [2.5, 97.5]).tolist() if len(resampled) else []
    if independent := _if_independent(name, float(values[0]), totals):
        ends.extend(independent)
    elif not ends or recordings < ENOUGH_RECORDINGS or ends[1] - ends[0] < 1e-9:
        return None
    return [min(*ends, float(values[0])), max(*ends, float(values[0]))]


def _if_independent(name: str, value: float, totals: dict[str, float]) -> Interval | None:
    from seapam.uncertainty import rate_interval, share_interval  # SciPy is slow

    hits, false = totals["true_positives"], totals["false_positives"]
    missed = totals["false_negatives"]
    trials = {"precision": hits + false, "recall": hits + missed, "accuracy": totals["units"]}
    if name in trials:
        return share_interval(value, round(trials[name]))
    if name == "f1":  # it rises with the share of hits among hits, false alarms and misses
        low, high = share_interval(value / (2 - value), round(hits + false + missed))
        return 2 * low / (1 + low), 2 * high / (1 + high)
    if name == "false_alarms_per_hour":
        return rate_interval(round(totals["alarms"]), totals["hours"])
    return None
