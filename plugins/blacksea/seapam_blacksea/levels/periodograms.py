"""The power in each hybrid millidecade band of one-second Hann windows."""

from functools import cache, lru_cache

import numpy as np

from seapam import Floats
from seapam_blacksea.levels.bands import Sharing, millidecades

# SciPy transforms four rows at a time, three times as fast as one by one.
_STEP_S, _STEP_HZ = 4, 48_000


def band_edges_hz(rate_hz: int) -> Floats:
    """Those of the whole bands, and of one more for the rest of the spectrum."""
    return np.r_[millidecades(rate_hz).edges_hz, rate_hz // 2 + 0.5]


class Periodograms:
    """Takes audio in pieces, and transforms a window from every half second.

    It works in few, large steps, which leave Python's lock to the other workers.
    """

    def __init__(self, rate_hz: int, most: int) -> None:
        """No more than `most` windows are wanted."""
        self._rate_hz, self._left = rate_hz, most
        self._step_s = min(_STEP_S * max(1, _STEP_HZ // rate_hz), 2 * -(-most // 4))
        self._waiting = np.zeros(self._step_s * rate_hz + rate_hz // 2, np.float32)
        self._count = 0  # of the samples in it
        self._batch = np.zeros((2 * self._step_s, rate_hz), np.float32)
        self._powers = [np.empty((0, len(band_edges_hz(rate_hz)) - 1), np.float32)]
        self._lowest = [np.empty((0, 2), np.complex64)]

    def add(self, samples: Floats) -> None:
        while len(samples) and self._left:
            taken, samples = np.split(samples, [len(self._waiting) - self._count])
            self._waiting[self._count : self._count + len(taken)] = taken
            self._count += len(taken)
            if self._count == len(self._waiting):
                self._transform(len(self._batch))
                self._count = self._rate_hz // 2
                self._waiting[: self._count] = self._waiting[-self._count :]

    def finish(self, means: Floats) -> Floats:
        """Mean squares as (windows, bands), without these means of the windows."""
        rate_hz = self._rate_hz
        self._transform(max(0, self._count // rate_hz + (self._count - rate_hz // 2) // rate_hz))
        powers, lowest = np.concatenate(self._powers), np.concatenate(self._lowest)
        # Under a Hann window, a constant reaches only the first two bins, which are bands too.
        constant = np.outer(means[: len(powers)], [1, -0.5]) * _taper(rate_hz, rate_hz).sum()
        powers[:, :2] = np.abs(lowest - constant) ** 2 * [0.5, 1]
        return powers

    def _transform(self, count: int) -> None:
        from scipy.fft import rfft

        if not (count := min(count, self._left)):
            return
        rate_hz, rows = self._rate_hz, self._batch[: count + (count % 4 > 1) * (-count % 4)]
        for own, start in ((rows[0::2], 0), (rows[1::2], rate_hz // 2)):
            seconds = self._waiting[start : start + own.size].reshape(own.shape)
            np.multiply(seconds, _taper(rate_hz, rate_hz), out=own)
        spectra = rfft(rows)[:count]
        self._lowest.append(spectra[:, :2].copy())
        spectra[:, :2] = 0  # so that rounding cannot spread a large constant further
        self._powers.append(_band_powers(spectra, rate_hz))
        self._left -= count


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
