"""The power in each hybrid millidecade band of one-second Hann windows."""

from functools import cache, lru_cache

import numpy as np

from seapam import Floats
from seapam_blacksea.levels.bands import Sharing, millidecades

_BATCH = 8  # SciPy transforms four rows at a time, three times as fast as one by one


def band_edges_hz(rate_hz: int) -> Floats:
    """Those of the whole bands, and of one more for the rest of the spectrum."""
    return np.r_[millidecades(rate_hz).edges_hz, rate_hz // 2 + 0.5]


class Periodograms:
    """Takes windows one by one, each as its two halves."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz, self._taper = rate_hz, _taper(rate_hz, rate_hz)
        self._area = float(self._taper.sum())
        self._batch = np.zeros((_BATCH, rate_hz), np.float32)
        self._means: list[float] = []  # of the windows in the batch
        self._done = [np.empty((0, len(band_edges_hz(rate_hz)) - 1), np.float32)]

    def add(self, early: Floats, late: Floats, mean: float) -> None:
        row, half = self._batch[len(self._means)], len(early)
        np.multiply(early, self._taper[:half], out=row[:half])
        np.multiply(late, self._taper[half:], out=row[half:])
        self._means.append(mean)
        if len(self._means) == _BATCH:
            self._transform()

    def finish(self) -> Floats:
        """Mean squares, as (windows, bands)."""
        self._transform()
        return np.concatenate(self._done)

    def _transform(self) -> None:
        from scipy.fft import rfft

        if count := len(self._means):
            spectra = rfft(self._batch[: count + (count % 4 > 1) * (-count % 4)])[:count]
            # Under a Hann window, a constant reaches only the first two bins.
            spectra[:, :2] -= np.outer(self._means, [1, -0.5]) * self._area
            self._done.append(_band_powers(spectra, self._rate_hz))
            self._means = []


def short_periodogram(samples: Floats, rate_hz: int) -> Floats:
    """For less than a second, which is padded with zeros. Its detail is coarser than the bands."""
    tapered = (samples - samples.mean()) * _taper(len(samples), rate_hz)
    return _band_powers(np.fft.rfft(tapered[None], rate_hz), rate_hz)[0]


def _band_powers(spectra: np.typing.NDArray[np.complexfloating], rate_hz: int) -> Floats:
    power = np.abs(spectra)
    power *= power
    power[:, 0] /= 2  # it has no negative frequency to stand for
    return _sharing(rate_hz)(power)


@cache
def _sharing(rate_hz: int) -> Sharing:
    return Sharing(np.arange(rate_hz // 2 + 2) - 0.5, band_edges_hz(rate_hz))


@lru_cache(maxsize=8)
def _taper(length: int, rate_hz: int) -> Floats:
    """Scaled so that the squared transform is a one-sided density."""
    taper = np.hanning(length + 1)[:-1]
    return (taper * np.sqrt(2 / (rate_hz * np.sum(taper**2)))).astype(np.float32)
