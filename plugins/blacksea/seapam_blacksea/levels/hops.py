"""What every sample tells, for each half second: a hop."""

import numpy as np

from seapam import Floats, Mask
from seapam.tools.signal import CELLS_PER_S

HEARD_S, MEAN, VARIANCE, PEAK, CLIPPED, IS_WHOLE = range(6)
"""The columns of a table of hops. Only one that was heard whole can be in a window."""

_CELLS = CELLS_PER_S // 2
_RAIL, _NEAR_RAIL = 1 - 2**-15, 0.99


def hops_of(samples: Floats, rate_hz: int, heard: Mask, clipped: Mask) -> Floats:
    """From audio that starts on a second, and which of its cells were heard and clipped."""
    firsts = np.arange(0, len(heard), _CELLS)
    hops, seconds = np.zeros((len(firsts), 6)), len(samples) // rate_hz
    rows = samples[: seconds * rate_hz].reshape(seconds, rate_hz)
    if rate_hz % 2:
        for half, own in enumerate(np.hsplit(rows, [rate_hz // 2])):
            hops[half : 2 * seconds : 2] = _measured(own, rate_hz)
    else:
        hops[: 2 * seconds] = _measured(rows.reshape(2 * seconds, rate_hz // 2), rate_hz)
    is_partial = ~np.logical_and.reduceat(heard, firsts)
    for hop in np.flatnonzero(is_partial | (np.arange(len(hops)) >= 2 * seconds)):
        start, stop = hop * rate_hz // 2, (hop + 1) * rate_hz // 2
        own = samples[start:stop]
        own = own[heard[hop * _CELLS + np.arange(len(own)) * CELLS_PER_S // rate_hz]]
        hops[hop] = _measured(own[None], rate_hz) if len(own) else 0
        hops[hop, IS_WHOLE] *= len(own) == stop - start
    is_flat = np.logical_or.reduceat(clipped & heard, firsts) & (hops[:, HEARD_S] > 0)
    hops[is_flat, CLIPPED] = True
    return hops


def _measured(rows: Floats, rate_hz: int) -> Floats:
    count = rows.shape[1]
    low, high = rows.min(axis=1).astype(float), rows.max(axis=1).astype(float)
    # Single precision is exact enough once a rough mean has been taken out.
    rough = rows[:, ::64].mean(axis=1)
    centred = rows - rough[:, None]
    rest = np.einsum("hi->h", centred).astype(float) / count
    variance = np.maximum(0, np.einsum("hi,hi->h", centred, centred) / count - rest**2)
    mean, furthest, ones = rough + rest, np.maximum(high, -low), np.ones(len(rows))
    in_range = furthest <= 1  # only floating point goes further
    is_stuck = in_range & (np.abs(low + high) / 2 >= _NEAR_RAIL)
    peak, on_rail = np.maximum(high - mean, mean - low), in_range & (furthest >= _RAIL)
    columns = ones * count / rate_hz, mean, variance, peak, on_rail, ones
    return np.column_stack(columns) * ~is_stuck[:, None]
