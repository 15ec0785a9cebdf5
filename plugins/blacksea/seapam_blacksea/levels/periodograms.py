"""The power in each hybrid millidecade band of one-second Hann windows."""

from functools import cache, lru_cache

import numpy as np

from seapam import Floats
from seapam_blacksea.levels.bands import Sharing, millidecades

_ROWS = 4  # NumPy transforms so many at once, each three times as fast as one alone
_FEWEST = 8  # windows in a step, because each call plans the transform anew
# Under a Hann window, a constant reaches only the first two bins, which are bands too.
_OF_A_CONSTANT = np.array([2, -1]) / np.sqrt(3)


@cache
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
        self._waiting: list[Floats] = []  # from a whole second
        self._powers = [np.empty((0, len(band_edges_hz(rate_hz)) - 1), np.float32)]
        self._lowest: list[np.typing.NDArray[np.complexfloating]] = [np.empty((0, 2), np.complex64)]

    def add(self, samples: Floats) -> None:
        self._waiting.append(samples)
        if (count := self._ready()) >= _FEWEST:
            self._transform(count // _ROWS * _ROWS)

    def finish(self, means: list[float], tail: Floats | None) -> Floats:
        """Mean squares as (windows, bands), without these means of the windows.

        A `tail` of less than a second gives one more row, whose detail is coarser than the bands.
        """
        self._transform(self._ready(), tail)
        powers, lowest = np.concatenate(self._powers), np.concatenate(self._lowest)
        count = len(powers) - (tail is not None)
        lowest[:count] -= np.multiply.outer(means[:count], _OF_A_CONSTANT)
        powers[:, :2] = np.abs(lowest) ** 2 * [0.5, 1]  # 0 Hz stands for no negative frequency
        return powers

    def _ready(self) -> int:
        length, rate_hz = sum(map(len, self._waiting)), self._rate_hz
        return min(self._left, max(0, length // rate_hz + (length - rate_hz // 2) // rate_hz))

    def _transform(self, count: int, tail: Floats | None = None) -> None:
        if not (used := count + (tail is not None)):
            return
        rate_hz = self._rate_hz
        rows = np.empty((used + (used % _ROWS > 1) * (-used % _ROWS), rate_hz), np.float32)
        self._take(rows[:count])
        rows[count:] = 0
        if tail is not None:
            rows[count, : len(tail)] = (tail - tail.mean()) * _taper(len(tail), rate_hz)
        # With the default `norm`, NumPy works in double precision at half the speed.
        spectra = np.fft.rfft(rows, norm="forward")[:used]
        self._lowest.append(spectra[:, :2].copy())
        spectra[:, :2] = 0  # so that rounding cannot spread a large constant further
        power = np.abs(spectra, out=rows.ravel()[: spectra.size].reshape(spectra.shape))
        self._powers.append(_sharing(rate_hz)(np.square(power, out=power)))

    def _take(self, rows: Floats) -> None:
        """Fills them with the next windows."""
        rate_hz, samples = self._rate_hz, np.concatenate(self._waiting)
        for own, start in ((rows[0::2], 0), (rows[1::2], rate_hz // 2)):
            seconds = samples[start : start + own.size].reshape(own.shape)
            np.multiply(seconds, _taper(rate_hz, rate_hz), out=own)
        self._waiting = [samples[len(rows) // 2 * rate_hz :].copy()]
        self._left -= len(rows)


@cache
def _sharing(rate_hz: int) -> Sharing:
    return Sharing(np.arange(rate_hz // 2 + 2) - 0.5, band_edges_hz(rate_hz))


@lru_cache(maxsize=8)
def _taper(length: int, rate_hz: int) -> Floats:
    """Scaled so that the squared transform, over its length, is a one-sided density."""
    taper = np.hanning(length + 1)[:-1]
    return (taper * np.sqrt(2 * rate_hz / np.sum(taper**2))).astype(np.float32)
