"""Array steps that the features share. All work along the last axis.

For a short file the time goes on the number of NumPy calls, not on their size. So what can be
designed once is kept, and alike steps are stacked into one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from seapam import Floats, Ints, Mask

TINY = np.float32(1e-18)
"""Far under any recording's noise, and still a number when it is squared."""


ROUNDING = np.float32(1e-8)
"""The share of the loudest magnitude under which there is nothing but rounding."""


@dataclass(frozen=True, eq=False)
class FeatureBands:
    """A frequency axis, divided into bands at `edges_hz`."""

    frequencies_hz: Floats
    edges_hz: Sequence[float]

    @cached_property
    def sums(self) -> Floats:
        """(frequencies, bands): 1 where a frequency lies in a band."""
        is_above = self.frequencies_hz[:, None] >= self.edges_hz
        return (is_above[:, :-1] & ~is_above[:, 1:]).astype(np.float32)

    @cached_property
    def means(self) -> Floats:
        """(frequencies, bands): the matrix that averages each band."""
        return self.sums / np.maximum(self.sums.sum(axis=0), 1)

    @cached_property
    def firsts(self) -> Ints:
        """The index of the first frequency at or above each edge."""
        return np.searchsorted(self.frequencies_hz, self.edges_hz)

    def peaks(self, values: Floats) -> Floats:
        """The largest value in each band."""
        return np.maximum.reduceat(values[..., : self.firsts[-1]], self.firsts[:-1], axis=-1)

    def recorded(self, top_hz: Floats) -> Mask:
        """(windows, bands): whether each band was recorded to its upper edge."""
        return top_hz[:, None] >= self.edges_hz[1:]


def smoothed(values: Floats, *widths: int) -> Floats:
    """Running means of odd widths, along a new first axis. Each end's value goes on beyond it."""
    length, reach = values.shape[-1], max(widths) // 2
    sums = values.take(np.arange(-reach - 1, length + reach), -1, mode="clip").cumsum(-1, float)
    means = np.empty((len(widths), *values.shape), np.float32)
    for result, width in zip(means, widths, strict=True):
        around = sums[..., reach - width // 2 :]
        result[:] = (around[..., width : width + length] - around[..., :length]) / width
    return means


def quantiles(values: Floats, shares: tuple[float, ...]) -> Floats:
    """The nearest values, on a new last axis. Sorting is many times faster than `np.quantile`."""
    return np.sort(values).take(_ranks(shares, values.shape[-1]), -1)


def median(values: Floats) -> Floats:
    """The median along the last axis, which is kept with length 1."""
    return quantiles(values, (0.5,))


def mean(values: Floats) -> Floats:
    """The mean along the last axis. If that is short, it is several times faster than `np.mean`."""
    return values @ _shares(values.shape[-1])


def at_least(values: Floats, least: float) -> Floats:
    """`np.maximum(values, least)`, but four times as fast on a large array."""
    return values.clip(least, np.inf)


@cache
def _ranks(shares: tuple[float, ...], count: int) -> Ints:
    return np.array([round(share * (count - 1)) for share in shares])


@cache
def _shares(count: int) -> Floats:
    return np.full(count, 1 / count, np.float32)
