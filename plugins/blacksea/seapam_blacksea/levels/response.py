"""From the power in each hertz to that in bands, under any calibration curve."""

from functools import lru_cache

import numpy as np

from seapam import Floats
from seapam.tools.recordings import Curve
from seapam_blacksea.levels.bands import Sharing, decidecades, millidecades


class Response:
    """A curve has one gain in each millidecade band. Bands that reach beyond its ends are NaN."""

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
        """Of one spectrum."""
        return (self._to_narrow(power[None])[0] * self._gains)[:-1]

    def decidecades(self, power: Floats) -> Floats:
        """Of (windows, bins). Before them comes the power in all that the curve covers."""
        wide = self._to_wide(power if self._bin_gains is None else power * self._bin_gains)
        return np.concatenate([wide.sum(axis=1, keepdims=True), wide[:, 1:-1] * self._known], 1)


response = lru_cache(maxsize=32)(Response)
