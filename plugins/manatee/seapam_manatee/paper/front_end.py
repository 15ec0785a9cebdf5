"""The paper's front end (section 2.3): each second of audio becomes one colour image."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from seapam import Block, Floats
from seapam.tools.signal import paint, strong_rows

if TYPE_CHECKING:
    from seapam_manatee.paper.imaging import Imager

_WINDOWS_PER_BATCH = 4  # stays in the processor's cache
_CALL_DB = 20  # how far under its strongest row a call is taken to reach


@dataclass(frozen=True)
class PaperImages:
    """Images of (frequency, highest first; time; red, green, blue), with values from 0 to 1."""

    name: ClassVar[str] = "manatee-paper-images"
    frame_s: ClassVar[float] = 1.0
    # An image needs only its own window, but a block's first and last samples are badly resampled.
    reach_s: ClassVar[tuple[float, float]] = (0.05, 0.05)

    rate_hz: int = 44_100
    high_pass_hz: float = 2000
    window: int = 1022
    hop: int = 766
    harmonic_frames: int = 5
    percussive_bins: int = 27
    harmonic_margin: float = 7  # the percussive margin, 1, shapes only the part that is dropped
    bound_share: float = 0.8
    range_db: float = 80
    size: int = 128

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.size, self.size, 3

    @property
    def edges_hz(self) -> Floats:
        """The rows' edges, upwards. The paper's bounds are read as cutoff and half the rate."""
        return self.bound_share * np.geomspace(self.high_pass_hz, self.rate_hz / 2, self.size + 1)

    @cached_property
    def _imager(self) -> "Imager":
        from seapam_manatee.paper.imaging import Imager

        return Imager(self)

    def __call__(self, block: Block) -> Floats:
        # Holding the last value adds silence without the click that a step to zero would make.
        windows = np.pad(block.samples, (0, -len(block.samples) % self.rate_hz), "edge")
        windows = windows.reshape(-1, self.rate_hz)
        # Each image is scaled to its own peak, which in silence would be the resampler's ripple.
        times_s = np.arange(len(windows))[:, None] + np.linspace(0.005, 0.995, 100)
        has_sound = block.is_usable_at(times_s).any(axis=1)
        images = np.empty((len(windows), *self.frame_shape), np.float32)
        images[~has_sound] = paint(np.zeros(1))
        for first in range(0, has_sound.sum(), _WINDOWS_PER_BATCH):
            batch = np.flatnonzero(has_sound)[first : first + _WINDOWS_PER_BATCH]
            images[batch] = self._imager(windows[batch])
        return images

    def band_hz(self, frames: Floats) -> tuple[float, float]:
        """The span of the rows that come near the strongest."""
        lowest, highest = strong_rows(frames, _CALL_DB / self.range_db)
        return float(self.edges_hz[lowest]), float(self.edges_hz[highest + 1])
