"""The power in each hertz of one-second Hann windows."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from seapam import Floats

_ROWS = 4  # NumPy transforms so many at once, each three times as fast as one alone
_FEWEST = 8  # windows in a step, because each call plans the transform anew
_OF_A_CONSTANT = np.array([2, -1]) / np.sqrt(3)  # under a Hann window, it reaches only two bins


class Periodograms:
    """Takes audio in pieces, and transforms a window from every half second.

    It gives mean squares as (windows, bins), each without its window's mean. It works in few,
    large steps, which leave Python's lock to the other workers.
    """

    def __init__(self, rate_hz: int, most: int) -> None:
        """No more than `most` windows are wanted."""
        self._rate_hz, self._left = rate_hz, most
        self._waiting: list[Floats] = []  # from a whole second
        self._means: list[float] = []

    def add(self, samples: Floats, means: Iterable[float]) -> Floats:
        """The next windows, if a step's worth has come. The `means` are of each half second."""
        self._waiting.append(samples)
        self._means += means
        count = self._ready()
        return self._transform(count // _ROWS * _ROWS if count >= _FEWEST else 0)

    def finish(self, tail: Floats | None) -> Floats:
        """The rest. A `tail` of less than a second gives one more row, with coarser detail."""
        return self._transform(self._ready(), tail)

    def _ready(self) -> int:
        length, rate_hz = sum(map(len, self._waiting)), self._rate_hz
        return min(self._left, max(0, length // rate_hz + (length - rate_hz // 2) // rate_hz))

    def _transform(self, count: int, tail: Floats | None = None) -> Floats:
        rate_hz, used = self._rate_hz, count + (tail is not None)
        if not used:
            return np.empty((0, rate_hz // 2 + 1), np.float32)
        rows = np.empty((used + (used % _ROWS > 1) * (-used % _ROWS), rate_hz), np.float32)
        means = self._take(rows[:count])
        rows[count:] = 0
        if tail is not None:
            rows[count, : len(tail)] = (tail - tail.mean()) * _taper(len(tail), rate_hz)
        # With the default `norm`, NumPy works in double precision at half the speed.
        spectra = np.fft.rfft(rows, norm="forward")[:used]
        spectra[:count, :2] -= means[:, None] * _OF_A_CONSTANT
        power: Floats = np.abs(spectra, out=rows.ravel()[: spectra.size].reshape(spectra.shape))
        power *= power
        power[:, 0] /= 2  # it has no negative frequency to stand for
        return power

    def _take(self, rows: Floats) -> Floats:
        """Fills them with the next windows, and returns the mean of each."""
        rate_hz, count, samples = self._rate_hz, len(rows), np.concatenate(self._waiting)
        for own, start in ((rows[0::2], 0), (rows[1::2], rate_hz // 2)):
            seconds = samples[start : start + own.size].reshape(own.shape)
            np.multiply(seconds, _taper(rate_hz, rate_hz), out=own)
        halves = np.array(self._means[: count + 1]) / 2
        self._waiting, self._means = [samples[count // 2 * rate_hz :].copy()], self._means[count:]
        self._left -= count
        return halves[:-1] + halves[1:]


@lru_cache(maxsize=8)
def _taper(length: int, rate_hz: int) -> Floats:
    """Scaled so that the squared transform, over its length, is a one-sided density."""
    taper = np.hanning(length + 1)[:-1]
    return (taper * np.sqrt(2 * rate_hz / np.sum(taper**2))).astype(np.float32)
