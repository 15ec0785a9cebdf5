"""How many false alarms there are when their rate varies from place to place.

Single alarms follow the negative binomial distribution: a Poisson count at a gamma-distributed
rate. Half minutes with a run of false windows cannot outnumber the half minutes analysed, so they
follow the beta-binomial distribution. In both, a smaller `shape` means more bunching.
"""

from functools import lru_cache

import numpy as np

from seapam.base.arrays import Floats

_CACHED = 4096  # most hours of a deployment have the same effort, and counts repeat


@lru_cache(_CACHED)
def chance_of_alarms(
    count: int, window_s: float, effort_s: float, shape: float, per_s: float
) -> float:
    """An upper bound on the chance of `count` alarms within any `window_s` of the effort.

    So many are there in the first window, or one later alarm completes them. Seen from an alarm,
    the rate's shape is larger by one.
    """
    window_s = min(window_s, effort_s)
    scale = per_s * window_s / shape
    at_first = 1 - np.exp(log_negative_binomial(count - 1, shape, scale)).sum()
    completes = np.exp(log_negative_binomial(count - 1, shape + 1, scale)[-1])
    return float(at_first + per_s * (effort_s - window_s) * completes)


@lru_cache(_CACHED)
def chance_of_runs(count: int, window: int, effort: int, shape: float, share: float) -> float:
    """An upper bound on the chance of runs in `count` of any `window` consecutive half minutes.

    `effort` is in half minutes too, and on average `share` of them have a run.
    """
    if share >= 1:
        return 1
    effort = max(effort, count)
    window = min(window, effort)
    in_one_window = np.exp(log_beta_binomial(window, shape, share)[count:]).sum()
    return float((effort - window + 1) * in_one_window)


def log_negative_binomial(most: int, shape: float, scale: float | Floats) -> Floats:
    """The log probabilities of 0 to `most`. The mean is shape × scale.

    A column of scales gives a row for each.
    """
    counts = np.arange(most)
    steps = np.log((counts + shape) / (counts + 1) * scale / (1 + scale))
    return np.cumsum(np.hstack([-shape * np.log1p(scale), steps]), axis=-1)


def log_beta_binomial(trials: int, shape: float, share: float) -> Floats:
    """The log probabilities of 0 to `trials`. The mean is share × trials."""
    other_shape = shape * (1 - share) / share
    counts = np.arange(trials)
    of_none = np.log((other_shape + counts) / (shape + other_shape + counts)).sum()
    left = trials - counts
    steps = np.log(left / (counts + 1) * (counts + shape) / (left - 1 + other_shape))
    return np.cumsum(np.r_[of_none, steps])
