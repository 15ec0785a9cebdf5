"""Mel filter banks, MFCCs and deltas from librosa, as matrices that are made once and reused.

Importing librosa takes over a second, so each function imports it when it is first called. The
papers' recipes call them; no starter model does.
"""

from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from seapam.base.arrays import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FLOOR = np.float32(1e-30)
_IMPORTING = Lock()  # librosa's modules import each other, which is unsafe from several threads


def corners_hz(bands: int, low_hz: float, high_hz: float) -> Floats:
    """The bands' corners: band `i` rises from corner `i`, peaks at `i + 1` and ends at `i + 2`."""
    with _IMPORTING:
        from librosa import mel_frequencies

    return mel_frequencies(bands + 2, fmin=low_hz, fmax=high_hz)


@cache
def filters(bands: int, low_hz: float, high_hz: float, window: int, rate_hz: int) -> "csr_array":
    """Slaney's mel filter bank, (bands, window // 2 + 1), to apply to a power spectrum.

    It is sparse: unlike BLAS, it starts no threads to compete with the host's workers.
    """
    with _IMPORTING:
        from librosa.filters import mel
        from scipy.sparse import csr_array

    return csr_array(mel(sr=rate_hz, n_fft=window, n_mels=bands, fmin=low_hz, fmax=high_hz))


def decibels(power: Floats, range_db: float) -> Floats:
    """Each (..., bands, frames) spectrogram in dB, from `-range_db` to 0 at its peak.

    `librosa.power_to_db` takes one peak for a whole batch, and gives silence 0 dB. Here it is
    `-range_db`.
    """
    peak = np.maximum(power.max(axis=(-2, -1), keepdims=True), _FLOOR)
    return 10 * np.log10(np.maximum(power / peak, 10 ** (-range_db / 10)))


@cache
def cepstrum(coefficients: int, bands: int) -> Floats:
    """The (coefficients, bands) matrix from mel decibels to MFCCs. Do not change it in place."""
    with _IMPORTING:
        from librosa.feature import mfcc

    # The transform is linear, so applying it to the identity gives its matrix.
    return mfcc(S=np.eye(bands), n_mfcc=coefficients).astype(np.float32, order="C")


@cache
def deltas(frames: int, width: int = 9) -> Floats:
    """The (frames, frames) matrix of delta features. Do not change it in place.

    Row `i` gives the slope of a line fitted to the `width` frames nearest to `i`.
    """
    with _IMPORTING:
        from librosa.feature import delta

    return delta(np.eye(frames), width=width, axis=0).astype(np.float32, order="C")
