"""The paper's front end (section 2.2): every 3 s, the next 6 s become one colour image."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seapam import Block, Floats
from seapam.tools.signal import hann, mel, paint, strong_rows

SPAN = 2
"""The frames that one window covers."""

_CALL_DB = 20  # how far under its strongest row a call is taken to reach


@dataclass(frozen=True)
class MelImages:
    """Images of (mel band, highest first; time; red, green, blue), with values from 0 to 1."""

    name: ClassVar[str] = "humpback-paper-mel"
    frame_s: ClassVar[float] = 3.0
    # A file's last window is moved back to end with it. A block's last samples are badly resampled.
    reach_s: ClassVar[tuple[float, float]] = (6.0, 3.05)

    rate_hz: int = 22_050
    window: int = 2048
    hop: int = 2646  # as published: the 27 ms between two transforms are never seen
    bands: int = 125
    high_hz: float = 10_000
    range_db: float = 80

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.bands, round(SPAN * self.frame_s * self.rate_hz / self.hop), 3

    def __call__(self, block: Block) -> Floats:
        images = np.empty((ceil(block.duration_s / self.frame_s), *self.frame_shape), np.float32)
        length = round(SPAN * self.frame_s * self.rate_hz)
        for index in range(len(images)):
            first = min(index * length // SPAN, max(0, len(block.samples) - length))
            levels_db = mel.decibels(self._power(block.samples[first:][:length]), self.range_db)
            images[index] = paint(self._shades(levels_db)[::-1])
        return images

    def band_hz(self, frames: Floats) -> tuple[float, float]:
        """The span of the bands that come near the strongest, which may be those of the noise."""
        lowest, highest = strong_rows(frames, _CALL_DB / self.range_db)
        return float(self._corners_hz[lowest]), float(self._corners_hz[highest + 2])

    def _shades(self, levels_db: Floats) -> Floats:
        return _min_max_scaled(levels_db)

    def _power(self, samples: Floats) -> Floats:
        """Mel power as (bands, columns).

        A short clip's columns repeat: blank ones would give away its length.
        """
        padded = np.pad(samples, (0, max(0, self.window - len(samples))))
        frames = sliding_window_view(padded, self.window)[:: self.hop]
        spectra = np.abs(np.fft.rfft(frames * self._taper, norm="forward"))
        spectra /= max(spectra.max(), np.float32(1e-30))  # so that squaring cannot overflow
        filters = mel.filters(self.bands, 0, self.high_hz, self.window, self.rate_hz)
        return (filters @ spectra.T**2).take(range(self.frame_shape[1]), 1, mode="wrap")

    @cached_property
    def _taper(self) -> Floats:
        return hann(self.window)

    @cached_property
    def _corners_hz(self) -> Floats:
        return mel.corners_hz(self.bands, 0, self.high_hz)


@dataclass(frozen=True)
class MfccImages(MelImages):
    """The rate of change of each MFCC, which is what the paper calls MFCCs (section 2.1)."""

    name: ClassVar[str] = "humpback-paper-mfcc"

    def band_hz(self, frames: Floats) -> tuple[float, float]:
        """These rows are not frequencies, so all that the image covers."""
        return 0.0, self.high_hz

    def _shades(self, levels_db: Floats) -> Floats:
        cepstrum, deltas = self._matrices
        mfccs = np.einsum("cb,bt->ct", cepstrum, levels_db - levels_db[:, :1])
        return _min_max_scaled(np.einsum("ct,ut->cu", mfccs, deltas))

    @cached_property
    def _matrices(self) -> tuple[Floats, Floats]:
        return mel.cepstrum(self.bands, self.bands), mel.deltas(self.frame_shape[1])


def _min_max_scaled(values: Floats) -> Floats:
    """The values from 0 at the lowest to 1 at the highest, as a plot scales its colours."""
    return (values - values.min()) / (np.ptp(values) or 1)
