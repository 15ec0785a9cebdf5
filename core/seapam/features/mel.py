"""Mel bands, and the cepstral coefficients (MFCCs) that are made from them.

The conventions are Slaney's, which librosa follows. Each step but `decibels` is a matrix.
"""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from seapam.base.arrays import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_KNEE_HZ, _KNEE_MELS = 1000, 15  # the scale is linear below, and logarithmic above
_MELS_PER_NEPER = 27 / np.log(6.4)
_FLOOR = np.float32(1e-30)


def corners_hz(bands: int, low_hz: float, high_hz: float) -> Floats:
    """(bands + 2,): band `i` rises from corner `i`, peaks at `i + 1` and ends at `i + 2`."""
    ends = np.array([low_hz, high_hz]) / _KNEE_HZ
    first, last = _KNEE_MELS * np.minimum(ends, 1) + _MELS_PER_NEPER * np.log(np.maximum(ends, 1))
    mels = np.linspace(first, last, bands + 2)
    above = np.exp((mels - _KNEE_MELS) / _MELS_PER_NEPER)
    return _KNEE_HZ * np.where(mels < _KNEE_MELS, mels / _KNEE_MELS, above)


@cache
def filters(bands: int, low_hz: float, high_hz: float, window: int, rate_hz: int) -> "csr_array":
    """(bands, window // 2 + 1): triangles of equal area, to apply to a power spectrum.

    Sparse: unlike BLAS, it starts no threads to compete with the host's workers.
    """
    from scipy.sparse import csr_array

    bins_hz, at_hz = np.fft.rfftfreq(window, 1 / rate_hz), corners_hz(bands, low_hz, high_hz)
    corners = zip(at_hz, at_hz[1:], at_hz[2:], strict=False)
    rows = [np.interp(bins_hz, hz, [0, 2 / (hz[2] - hz[0]), 0]) for hz in corners]
    return csr_array(np.array(rows, np.float32))


def decibels(power: Floats, range_db: float) -> Floats:
    """Of each (..., bands, frames) spectrogram, from `-range_db` to 0 at its own peak."""
    peak = np.maximum(power.max(axis=(-2, -1), keepdims=True), _FLOOR)
    return 10 * np.log10(np.maximum(power / peak, 10 ** (-range_db / 10)))


def cepstrum(coefficients: int, bands: int) -> Floats:
    """(coefficients, bands): the orthonormal cosine transform from decibels to MFCCs."""
    order = np.arange(coefficients)[:, None]
    waves = np.cos(np.pi * order * (np.arange(bands) + 0.5) / bands)
    return (waves * np.sqrt(np.where(order, 2, 1) / bands)).astype(np.float32)


def deltas(frames: int, width: int = 9) -> Floats:
    """(frames, frames): row `i` gives the slope of a line fitted to the frames nearest to `i`."""
    centres = np.clip(np.arange(frames), width // 2, frames - 1 - width // 2)
    offsets = np.arange(frames) - centres[:, None]
    offsets *= np.abs(offsets) <= width // 2
    return (offsets / (offsets**2).sum(axis=1, keepdims=True)).astype(np.float32)
