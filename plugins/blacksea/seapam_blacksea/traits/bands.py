"""Array steps that the traits share. All work along the last axis."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from seapam import Floats

TINY = np.float32(1e-18)
"""Far under any recording's noise, and still a number when it is squared."""

ROUNDING = np.float32(1e-8)
"""The share of the loudest magnitude under which there is nothing but rounding."""


def members(frequencies_hz: Floats, edges_hz: Sequence[float]) -> Floats:
    """(frequencies, bands): 1 where a frequency lies in a band."""
    inside = [(low <= frequencies_hz) & (frequencies_hz < high) for low, high in pairwise(edges_hz)]
    return np.array(inside, np.float32).T


def band_means(frequencies_hz: Floats, edges_hz: Sequence[float]) -> Floats:
    """(frequencies, bands): the matrix that averages each band."""
    inside = members(frequencies_hz, edges_hz)
    return inside / np.maximum(inside.sum(axis=0), 1)


def band_peaks(values: Floats, frequencies_hz: Floats, edges_hz: Sequence[float]) -> Floats:
    *starts, stop = np.searchsorted(frequencies_hz, edges_hz)
    return np.maximum.reduceat(values[..., :stop], starts, axis=-1)


def smoothed(values: Floats, width: int) -> Floats:
    """A running mean of odd width."""
    ends = [(0, 0)] * (values.ndim - 1) + [(width // 2 + 1, width // 2)]
    sums = np.pad(values, ends, "edge").cumsum(axis=-1, dtype=float)
    return ((sums[..., width:] - sums[..., :-width]) / width).astype(np.float32)


def quantiles(values: Floats, shares: Sequence[float]) -> Floats:
    """The nearest values, on a new last axis. Sorting is many times faster than `np.quantile`."""
    ranks = np.round(np.array(shares) * (values.shape[-1] - 1)).astype(int)
    return np.sort(values, axis=-1)[..., ranks]


def median(values: Floats) -> Floats:
    """The last axis is kept, with one value."""
    return quantiles(values, [0.5])


def signed_root(values: Floats) -> Floats:
    return np.sign(values) * np.sqrt(np.abs(values))
