"""Short-time spectra."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seapam.arrays import Floats

_VALUES_PER_BATCH = 100_000  # stays in the processor's cache


@cache
def hann(size: int) -> Floats:
    """The periodic window, in float32. It is shared, so not to be changed."""
    return np.hanning(size + 1)[:-1].astype(np.float32)


def magnitudes(samples: Floats, window: int, hop: int, bins: slice = slice(None)) -> Floats:
    """Hann-windowed magnitudes, float32 (..., frames, bins). Frame i centres on (i + 0.5) * hop."""
    *others, length = samples.shape
    count = max(1, -(-length // hop))
    before = (window - hop) // 2
    ends = [(0, 0)] * len(others) + [(before, (count - 1) * hop + window - before - length)]
    padded = np.pad(samples, ends, "reflect" if length else "constant")
    frames = sliding_window_view(padded, window, axis=-1)[..., ::hop, :]
    taper = hann(window)
    result = np.empty((*others, count, len(range(window // 2 + 1)[bins])), np.float32)
    batch = max(1, _VALUES_PER_BATCH // window)
    for first in range(0, count, batch):
        rows = np.s_[..., first : first + batch, :]
        # With the default `norm`, NumPy works in double precision at half the speed.
        np.abs(np.fft.rfft(frames[rows] * taper, norm="forward")[..., bins], out=result[rows])
    return result
