"""Running medians, which take most of a plain version of the front end's time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seapam import Floats

_GROUP = 4


def running_median(values: Floats, width: int) -> Floats:
    """The exact median of every `width` (odd) successive rows: `width - 1` fewer rows.

    A group of n neighbouring spans share all but n - 1 of their rows. Those are sorted once, and
    only the middle n can be a median. Each span then adds its own rows: every one of them joins
    the sorted candidates and puts the lowest and the highest out, until one is left.
    """
    count, group = len(values) - width + 1, min(_GROUP, (width + 1) // 2)
    values = np.concatenate([values, values[: -count % group]])  # their medians are dropped
    spans = sliding_window_view(values, width + group - 1, axis=0)[::group]
    shared = spans[..., group - 1 : width].copy()
    shared.sort()
    first = (shared.shape[-1] - group) // 2
    middle = np.moveaxis(shared[..., first : first + group], -1, 0).copy()
    medians = np.empty((len(spans), group, *values.shape[1:]), values.dtype)
    for offset in range(group):
        candidates = middle
        for row in (*range(offset, group - 1), *range(width, width + offset)):
            candidates = np.minimum(np.maximum(candidates[:-1], spans[..., row]), candidates[1:])
        medians[:, offset] = candidates[0]
    return medians.reshape(-1, *values.shape[1:])[:count]
