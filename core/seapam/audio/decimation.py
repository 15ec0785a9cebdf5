"""The first stage of a steep fall in sample rate: a short filter, applied as matrix products.

It only has to keep aliases out of the final band, which leaves it a wide transition. The sharp
filter then runs on a fraction of the samples.
"""

from functools import cache
from math import ceil

import numpy as np
from numpy.lib.stride_tricks import as_strided

from seapam.base.arrays import Floats

_REJECTION_DB = 130  # a little more than the second stage's
_LEAST_FACTOR = 3  # with less, one stage is as fast
# Every product has the same shape, so that a sample's rounding never depends on the size of a read.
_OUTPUTS, _ROWS = 8, 64


@cache
def first_factor(from_hz: int, to_hz: int) -> int:
    """The most that a first stage can divide the rate by, or 1 if it would not pay."""
    factors = range(from_hz // (2 * to_hz), _LEAST_FACTOR - 1, -1)
    return next((factor for factor in factors if from_hz % factor == 0), 1)


class Decimator:
    """A low-pass filter that keeps one sample in `factor`.

    It adds no delay, and leaves the frequencies below half of `to_hz` unchanged.
    """

    def __init__(self, from_hz: int, factor: int, to_hz: int) -> None:
        self._factor = factor
        self._weights, reach = _design(from_hz, factor, to_hz)
        # Neighbouring rows overlap, which BLAS cannot take. Those this far apart do not.
        self._phases = ceil(len(self._weights) / (_OUTPUTS * factor))
        self._group = _ROWS * self._phases * _OUTPUTS * factor
        self._waiting, self._reach = np.zeros(reach, np.float32), reach

    def add(self, samples: Floats, last: bool = False) -> Floats:
        """Take more samples, and return the output that is ready: after the `last`, all of it."""
        if last:
            new = len(self._waiting) + len(samples) - self._reach
            silence = np.zeros(-new % self._group + self._reach, np.float32)
            return self._filter(self._waiting, samples, silence)[: ceil(new / self._factor)]
        # Only the groups that start in the waiting samples need those joined on, which is a copy.
        first_whole = -len(self._waiting) % self._group
        joined = first_whole + 2 * self._reach
        if len(samples) <= joined:
            return self._filter(self._waiting, samples)
        opening = self._filter(self._waiting, samples[:joined])
        return np.concatenate([opening, self._filter(samples[first_whole:])])

    def _filter(self, *pieces: Floats) -> Floats:
        """The output of each whole group in consecutive pieces. What is left over waits."""
        samples = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
        samples = np.ascontiguousarray(samples, np.float32)
        groups = max(0, len(samples) - 2 * self._reach) // self._group
        self._waiting = samples[groups * self._group :].copy()
        row = _OUTPUTS * self._factor
        rows = as_strided(
            samples,
            (groups, self._phases, _ROWS, len(self._weights)),
            [step * samples.itemsize for step in (self._group, row, self._phases * row, 1)],
        )
        outputs = np.empty((groups, _ROWS, self._phases, _OUTPUTS), np.float32)
        np.matmul(rows, self._weights, out=outputs.swapaxes(1, 2))
        return outputs.ravel()


@cache
def _design(from_hz: int, factor: int, to_hz: int) -> tuple[Floats, int]:
    """The weights of a Kaiser low-pass filter, and how many samples it reaches either way.

    The weights have a column for each of a row's outputs, shifted along by `factor` each time.
    """
    transition = 2 * np.pi * (1 / factor - to_hz / from_hz)
    reach = ceil((_REJECTION_DB - 8) / (2.285 * transition) / 2)
    taps = np.sinc(np.arange(-reach, reach + 1) / factor)
    taps *= np.kaiser(len(taps), 0.1102 * (_REJECTION_DB - 8.7))
    weights = np.zeros((len(taps) + (_OUTPUTS - 1) * factor, _OUTPUTS), np.float32)
    for output in range(_OUTPUTS):
        weights[output * factor :, output][: len(taps)] = taps / taps.sum()
    return weights, reach
