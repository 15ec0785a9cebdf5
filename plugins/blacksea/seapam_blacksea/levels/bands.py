"""Hybrid millidecade and decidecade bands, and the power that falls in them."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from math import floor, log10

import numpy as np

from seapam import Floats
from seapam.tools.recordings import Curve

_LAST_LINEAR_HZ = 434
_FIRST_MILLIDECADE = 2638
_FIRST_DECIDECADE = 10
_NOMINAL = (10, 12.5, 16, 20, 25, 31.5, 40, 50, 63, 80)

BAND_63, BAND_125 = 18 - _FIRST_DECIDECADE, 21 - _FIRST_DECIDECADE
"""The places among the decidecades of the two that the EU's marine directive monitors."""


@dataclass(frozen=True, eq=False)
class Bands:
    """Adjacent frequency bands, by their centres and edges."""

    centres_hz: Floats
    edges_hz: Floats  # one more

    def __len__(self) -> int:
        return len(self.centres_hz)

    @cached_property
    def widths_hz(self) -> Floats:
        return np.diff(self.edges_hz)


@cache
def millidecades(rate_hz: int) -> Bands:
    """The whole bands below half the sample rate: 1 Hz wide, then a thousand to a decade."""
    steps = np.arange(_FIRST_MILLIDECADE, 1000 * log10(rate_hz) + 1)
    linear_hz = np.arange(_LAST_LINEAR_HZ + 1.0)
    centres_hz = np.r_[linear_hz, 10 ** ((steps + 0.5) / 1000)]
    edges_hz = np.r_[linear_hz - 0.5, 10 ** (steps / 1000)]
    edges_hz = edges_hz[edges_hz <= rate_hz / 2]
    return Bands(centres_hz[: len(edges_hz) - 1], edges_hz)


@cache
def decidecades(rate_hz: int) -> Bands:
    """The whole bands from 10 Hz to half the sample rate."""
    last = floor(10 * log10(millidecades(rate_hz).edges_hz[-1]) - 0.5 + 1e-9)
    steps = np.arange(_FIRST_DECIDECADE, last + 2)
    return Bands(10 ** (steps[:-1] / 10), 10 ** ((steps - 0.5) / 10))


def nominal_hz(decidecade: int) -> str:
    """What the band at this place is called, such as 63 for 63.096 Hz."""
    decade, step = divmod(decidecade, 10)
    return f"{_NOMINAL[step] * 10**decade:.10g}"


class Sharing:
    """Sums narrow bands into wider ones. One that an edge cuts is shared by its hertz."""

    def __init__(self, narrow_edges_hz: Floats, wide_edges_hz: Floats) -> None:
        places = np.interp(wide_edges_hz, narrow_edges_hz, np.arange(len(narrow_edges_hz))).round(6)
        self._cut = np.minimum(places.astype(int), len(narrow_edges_hz) - 2)
        self._below = (places - self._cut).astype(np.float32)
        self._has_whole = (np.diff(self._cut) > 0).astype(np.float32)

    def __call__(self, power: Floats) -> Floats:
        """(rows, narrow bands) to (rows, wide bands)."""
        # Row by row, NumPy would hold Python's lock.
        cuts = np.arange(0, power.size, power.shape[1])[:, None] + self._cut
        below = power.take(cuts) * self._below
        whole = np.add.reduceat(power.ravel(), cuts.ravel()).reshape(cuts.shape)
        whole = whole[:, :-1] * self._has_whole
        return (whole - below[:, :-1] + below[:, 1:]).clip(0, np.inf)


def decibels(power: Floats | float) -> Floats:
    """Power in dB, and NaN where there is no power."""
    return 10 * np.log10(np.where(np.greater(power, 0), power, np.nan))


class Response:
    """Sums 1 Hz bins into bands, applying a calibration curve if there is one.

    A curve has one gain in each millidecade band. Bands that reach beyond its ends are NaN.
    """

    def __init__(self, curve: Curve | None, rate_hz: int) -> None:
        bins_hz = np.arange(rate_hz // 2 + 2) - 0.5
        # Each has bands for the rest of the spectrum, so that all the power is counted.
        narrow_hz = np.r_[millidecades(rate_hz).edges_hz, bins_hz[-1]]
        wide_hz = np.r_[bins_hz[0], decidecades(rate_hz).edges_hz, bins_hz[-1]]
        centres_hz = np.minimum((narrow_hz[:-1] + narrow_hz[1:]) / 2, rate_hz / 2)
        self._gains = curve.gains(centres_hz) if curve else np.ones(len(centres_hz))
        self._to_narrow = Sharing(bins_hz, narrow_hz)
        lacking = Sharing(narrow_hz, wide_hz)(np.isnan(self._gains)[None].astype(float))[0, 1:-1]
        self._known = np.where(lacking > 0, np.nan, 1)

        # On an axis that the curve stretches, a bin is as wide as its gain, and is shared by it.
        stretched = np.r_[0, np.cumsum(np.nan_to_num(self._gains) * np.diff(narrow_hz))]
        bins = np.asarray(np.interp(bins_hz, narrow_hz, stretched))
        wide = np.asarray(np.interp(wide_hz, narrow_hz, stretched))
        self._bin_gains = np.diff(bins).astype(np.float32) if curve else None
        self._to_wide = Sharing(bins, wide)
        self.bins, self.levels = len(bins_hz) - 1, 1 + len(self._known)

    def millidecades(self, power: Floats) -> Floats:
        """The power in each millidecade band of one spectrum."""
        return (self._to_narrow(power[None])[0] * self._gains)[:-1]

    def decidecades(self, power: Floats) -> Floats:
        """For (windows, bins): the power in all that the curve covers, then in each band."""
        wide = self._to_wide(power if self._bin_gains is None else power * self._bin_gains)
        return np.concatenate([wide.sum(axis=1, keepdims=True), wide[:, 1:-1] * self._known], 1)


response = lru_cache(maxsize=32)(Response)
