"""The paper's three inputs (section 2.2). Each frame is one clip of 0.75 s at 44.1 kHz."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import ClassVar

import numpy as np

from seapam import Block, Floats
from seapam.tools.signal import magnitudes, mel


@dataclass(frozen=True)
class Waveform:
    """Each clip's samples, with a mean of 0 and a variance of 1."""

    name: ClassVar[str] = "dolphin-paper-wave"
    frame_s: ClassVar[float] = 0.75
    reach_s: ClassVar[tuple[float, float]] = (0.0, 0.0)

    rate_hz: int = 44_100

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return (self._length,)

    def __call__(self, block: Block) -> Floats:
        clips = np.pad(block.samples, (0, -len(block.samples) % self._length))
        return np.stack([self._frame(_standardised(c)) for c in clips.reshape(-1, self._length)])

    def band_hz(self, frames: Floats) -> tuple[float, float]:
        """All that a clip covers. A whistle's own band comes from the detector."""
        return 0.0, self.rate_hz / 2

    def _frame(self, clip: Floats) -> Floats:
        return clip

    @property
    def _length(self) -> int:
        return round(self.frame_s * self.rate_hz)


@dataclass(frozen=True)
class LogMel(Waveform):
    """(mel band, lowest first; time; level, delta, acceleration), each channel standardised."""

    name: ClassVar[str] = "dolphin-paper-log-mel"

    window: int = 3528  # 80 ms
    hop: int = 441  # 10 ms
    bands: int = 64
    range_db: float = 80

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.bands, self._length // self.hop + 1, 3

    def _frame(self, clip: Floats) -> Floats:
        # The half hop centres the first and last transforms that are kept on the clip's ends.
        spare = ceil(self.window / 2 / self.hop)
        padded = np.pad(clip, spare * self.hop + ceil(self.hop / 2), "reflect")
        spectra = magnitudes(padded, self.window, self.hop)[spare:][: self.frame_shape[1]]
        power = (
            mel.filters(self.bands, 0, self.rate_hz / 2, self.window, self.rate_hz) @ spectra.T**2
        )
        static = self._rows(_standardised(mel.decibels(power, self.range_db)))
        delta = np.einsum("bt,ut->bu", static, self._delta_matrix)
        acceleration = np.einsum("bt,ut->bu", delta, self._delta_matrix)
        return np.stack([_standardised(each) for each in (static, delta, acceleration)], axis=-1)

    def _rows(self, levels: Floats) -> Floats:
        return levels

    @cached_property
    def _delta_matrix(self) -> Floats:
        return mel.deltas(self.frame_shape[1], width=9)


@dataclass(frozen=True)
class Mfcc(LogMel):
    """As `LogMel`, with all 64 cepstral coefficients in place of the bands."""

    name: ClassVar[str] = "dolphin-paper-mfcc"

    def _rows(self, levels: Floats) -> Floats:
        return np.einsum("cb,bt->ct", mel.cepstrum(self.bands, self.bands), levels)


def _standardised(values: Floats) -> Floats:
    """The values as z-scores, so the recording's level does not matter. A constant gives 0."""
    centred = values - values.mean(dtype=float)
    return (centred / (centred.std() or 1)).astype(np.float32)
