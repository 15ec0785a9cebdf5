"""A spectrogram that is scaled to a call's band and length, so that one network suits any call."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from math import ceil, log, sqrt
from typing import ClassVar

import numpy as np

from seapam.base.arrays import Floats
from seapam.features.excess import ExcessSpectrogram

BINS = 64
FRAMES_PER_CALL = 24

_FRAME_RATES = (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192)  # a second holds whole chunks
_FRAMES_PER_CHUNK = 4
_MOST_CYCLES = 5000  # the width of the band times the length of 24 frames
_CORNER = 0.3  # of the band's width: bins are evenly spaced below it, and logarithmically above
_OVERSAMPLING = 2.2  # leaves room for a resampler's filter
_LEAST_RATE_HZ = 1000  # with fewer samples, silence could not be told from sound


@dataclass(frozen=True)
class ScaledSpectrogram(ExcessSpectrogram):
    """An `ExcessSpectrogram` with 64 bins, whatever its band. They widen upwards, as mel bands do.

    Make one with `for_call`.
    """

    name: ClassVar[str] = "scaled-spectrogram"

    @classmethod
    def for_call(cls, band_hz: tuple[float, float], call_s: float) -> "ScaledSpectrogram":
        """The spectrogram of this band in which a call of this length has about 24 frames.

        In a wide band a call changes faster, so it gets up to 60.
        """
        scale_s = np.clip(_MOST_CYCLES / (band_hz[1] - band_hz[0]), call_s / 2.5, call_s)
        scaled = cls.at_scale(band_hz, float(scale_s))
        # The background reaches back over several calls, so that a long one does not become it.
        chunks = ceil(5 * call_s / scaled.frame_s / _FRAMES_PER_CHUNK)
        return replace(scaled, chunks_before=max(scaled.chunks_before, chunks))

    @classmethod
    def at_scale(cls, band_hz: tuple[float, float], scale_s: float) -> "ScaledSpectrogram":
        """The spectrogram of this band in which this time is about 24 frames."""
        low_hz, high_hz = band_hz
        frame_rate = min(_FRAME_RATES, key=lambda rate: abs(log(rate * scale_s / FRAMES_PER_CALL)))
        # A sweep is sharpest in a window whose length goes with this root.
        window_s = 5 * sqrt(FRAMES_PER_CALL / frame_rate / (high_hz - low_hz))
        half_hops = _fast_size(np.clip(round(2 * window_s * frame_rate), 4, 16))
        quarter_hop = _fast_size(max(_LEAST_RATE_HZ, _OVERSAMPLING * high_hz) / frame_rate / 4)
        chunk_rate = frame_rate // _FRAMES_PER_CHUNK
        return cls(
            rate_hz=4 * quarter_hop * frame_rate,
            window=2 * quarter_hop * half_hops,
            hop=4 * quarter_hop,
            low_hz=low_hz,
            high_hz=high_hz,
            frames_per_chunk=_FRAMES_PER_CHUNK,
            chunks_before=48,
            chunks_after=6,
            chunks_per_update=max(size for size in (1, 2, 3, 4) if chunk_rate % size == 0),
        )

    def to_hz(self, positions: Floats) -> Floats:
        """The frequencies at these positions: 0 is the bottom of the band, and 1 its top."""
        corner_hz = _CORNER * (self.high_hz - self.low_hz)
        return self.low_hz + corner_hz * np.expm1(positions * np.log1p(1 / _CORNER))

    @property
    def _fewest_chunks(self) -> int:
        return round(1.25 * FRAMES_PER_CALL / _FRAMES_PER_CHUNK)

    @cached_property
    def _edges_hz(self) -> Floats:
        return self.to_hz(np.linspace(0, 1, BINS + 1))

    @cached_property
    def _bins(self) -> slice:
        first, last = int(self.low_hz / self._bin_hz), ceil(self.high_hz / self._bin_hz)
        return slice(first, min(last, self.window // 2) + 1)

    @cached_property
    def _filters(self) -> Floats:
        """A triangular filter for each bin of a frame: (the transform's bins, 64)."""
        transform_hz = np.arange(self._bins.start, self._bins.stop)[:, None] * self._bin_hz
        centres_hz = (self._edges_hz[:-1] + self._edges_hz[1:]) / 2
        widths_hz = np.maximum(np.diff(self._edges_hz), self._bin_hz)
        filters = np.maximum(1 - np.abs(transform_hz - centres_hz) / widths_hz, 0)
        return (filters / filters.sum(axis=0)).astype(np.float32)

    def _merged(self, spectra: Floats) -> Floats:
        """The mean of fourth powers in each filter, in which a tone is not lost in a wide bin."""
        peaks = spectra.max(axis=1, keepdims=True) + np.float32(1e-30)
        powers = np.maximum(spectra / peaks, np.float32(1e-7))  # or they would underflow
        powers *= powers
        powers *= powers
        return np.sqrt(np.sqrt(powers @ self._filters)) * peaks


def _fast_size(least: float) -> int:
    """The smallest fast FFT size from `least` on: one with no prime factor above 5."""
    return next(size for size in count(ceil(least)) if 30**20 % size == 0)
