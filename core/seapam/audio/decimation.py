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
_OUTPUTS, _ROWS = 8, 64  # of every product, so that a sample's rounding never depends on the pieces


@cache
def first_factor(from_hz: int, to_hz: int) -> int:
    """The most that a first stage can divide the rate by, or 1 if it would not pay."""
    factors = range(from_hz // (2 * to_hz), _LEAST_FACTOR - 1, -1)
    return next((factor for factor in factors if from_hz % factor == 0), 1)


class Decimator:
    """Keeps one sample in `factor`, without delay, and unchanged below half of `to_hz`."""

    def __init__(self, from_hz: int, factor: int, to_hz: int) -> None:
        self._factor = factor
        self._weights, reach = _design(from_hz, factor, to_hz)
        # Neighbouring rows overlap, which BLAS cannot take. Those this far apart do not.
        self._phases = ceil(len(self._weights) / (_OUTPUTS * factor))
        self._group = _ROWS * self._phases * _OUTPUTS * factor
        self._waiting, self._reach = np.zeros(reach, np.float32), reach

    def add(self, samples: Floats, last: bool = False) -> Floats:
        """What can be made so far or, after the `last` samples, all the rest."""
        new = len(self._waiting) + len(samples) - self._reach
        groups = ceil(new / self._group) if last else max(0, new - self._reach) // self._group
        silence = np.zeros(groups * self._group + self._reach - new if last else 0, np.float32)
        samples = np.concatenate([self._waiting, samples, silence], dtype=np.float32)
        self._waiting = samples[groups * self._group :].copy()
        row = _OUTPUTS * self._factor
        rows = as_strided(
            samples,
            (groups, self._phases, _ROWS, len(self._weights)),
            [step * samples.itemsize for step in (self._group, row, self._phases * row, 1)],
        )
        made = np.empty((groups, _ROWS, self._phases, _OUTPUTS), np.float32)
        np.matmul(rows, self._weights, out=made.swapaxes(1, 2))
        return made.ravel()[: ceil(new / self._factor)]


@cache
def _design(from_hz: int, factor: int, to_hz: int) -> tuple[Floats, int]:
    """A Kaiser low-pass, shifted along for each of a row's outputs, and its reach either way."""
    transition = 2 * np.pi * (1 / factor - to_hz / from_hz)
    reach = ceil((_REJECTION_DB - 8) / (2.285 * transition) / 2)
    taps = np.sinc(np.arange(-reach, reach + 1) / factor)
    taps *= np.kaiser(len(taps), 0.1102 * (_REJECTION_DB - 8.7))
    weights = np.zeros((len(taps) + (_OUTPUTS - 1) * factor, _OUTPUTS), np.float32)
    for output in range(_OUTPUTS):
        weights[output * factor :, output][: len(taps)] = taps / taps.sum()
    return weights, reach
