"""The paper's input: one spectrogram of a whole 10-minute file."""

from dataclasses import dataclass
from math import ceil
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seapam import Block, Floats
from seapam.tools.signal import hann

_WINDOW, _FFT, _HOP = 2800, 4096, 1400
_BAND_HZ = (50, 1000)
_RANGE_DB = 80
_COLUMNS_PER_BATCH = 64


@dataclass(frozen=True)
class PaperSpectrogram:
    """Decibels as z-scores, (bins, columns, 1) with the highest frequency first.

    What a window lacks is filled with zeros, after the rest has been standardised.
    """

    name: ClassVar[str] = "bowhead-paper-spectrogram"
    rate_hz: ClassVar[int] = 5000
    reach_s: ClassVar[tuple[float, float]] = (0, 0)

    window_s: int = 600

    @property
    def frame_s(self) -> float:
        return self.window_s

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self._bins.stop - self._bins.start, 1 + self.window_s * self.rate_hz // _HOP, 1

    @property
    def _bins(self) -> slice:
        low, high = (hz * _FFT / self.rate_hz for hz in _BAND_HZ)
        return slice(ceil(low), int(high) + 1)

    def __call__(self, block: Block) -> Floats:
        length = self.window_s * self.rate_hz
        frames = np.zeros((max(1, ceil(len(block.samples) / length)), *self.frame_shape), "f4")
        for index, frame in enumerate(frames):
            image = self._decibels(block.samples[index * length :][:length])
            frame[:, : image.shape[1], 0] = (image[::-1] - image.mean()) / (image.std() + 1e-6)
        return frames

    def _decibels(self, samples: Floats) -> Floats:
        """As librosa's centred transform gives them, from the loudest down to 80 dB under it."""
        columns = sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)[::_HOP]
        taper = hann(_WINDOW)
        batches = np.array_split(columns, ceil(len(columns) / _COLUMNS_PER_BATCH))
        spectra = np.concatenate(
            [np.abs(np.fft.rfft(b * taper, _FFT, norm="forward")[:, self._bins]) for b in batches]
        )
        ratios = spectra.T / (spectra.max() + np.float32(1e-30))
        return 20 * np.log10(np.maximum(ratios, np.float32(10 ** (-_RANGE_DB / 20))))

    def band_hz(self, frames: Floats) -> tuple[float, float]:
        return _BAND_HZ
