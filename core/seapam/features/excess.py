"""How far each frequency stands above its own recent background."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seapam.base.arrays import Floats, Mask
from seapam.features.spectra import VALUES_PER_BATCH, magnitudes
from seapam.spec.block import Block

_BACKGROUND_QUANTILE = 0.3  # below the median, so that calling bouts do not become background
_DYNAMIC_RANGE = 1e-3  # what is 60 dB under a frame's peak is leakage or a codec's leftovers


@dataclass(frozen=True)
class ExcessSpectrogram:
    """log(1 + magnitude / background): the same at any recording level, and 0 in silence.

    The background of a bin is a low quantile of its means over chunks of frames, taken from
    `chunks_before` to `chunks_after` around each update. Updates must divide a second.

    Every octave above `merge_above_hz` has as many bins as the one below it, each the largest
    of those that it merges. That keeps low calls sharp, and a wide band cheap.
    """

    name: ClassVar[str] = "excess-spectrogram"

    rate_hz: int
    window: int
    hop: int
    low_hz: float
    high_hz: float
    frames_per_chunk: int = 8
    chunks_before: int = 15
    chunks_after: int = 10
    chunks_per_update: int = 5
    merge_above_hz: float | None = None

    def __post_init__(self) -> None:
        if self.window < self.hop:
            raise ValueError("a window shorter than the hop would leave samples unseen")
        if self.rate_hz % (self.hop * self.frames_per_chunk * self.chunks_per_update):
            raise ValueError("hop × frames_per_chunk × chunks_per_update must divide rate_hz")

    @property
    def frame_s(self) -> float:
        return self.hop / self.rate_hz

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return (len(self._edges_hz) - 1,)

    @property
    def reach_s(self) -> tuple[float, float]:
        chunk_s = self.frames_per_chunk * self.frame_s
        update_s = self.chunks_per_update * chunk_s + self.window / self.rate_hz
        return self.chunks_before * chunk_s + update_s, self.chunks_after * chunk_s + update_s

    @property
    def _bin_hz(self) -> float:
        return self.rate_hz / self.window

    @property
    def _fewest_chunks(self) -> int:
        """With fewer chunks of sound around it, a call may be its own background."""
        return (self.chunks_before + self.chunks_per_update + self.chunks_after) // 3

    @cached_property
    def _edges_hz(self) -> Floats:
        """The bottom of the first bin of a frame, and the top of each."""
        return (np.append(self._bins.start - 1, self._tops) + 0.5) * self._bin_hz

    @cached_property
    def _bins(self) -> slice:
        return slice(round(self.low_hz / self._bin_hz), round(self.high_hz / self._bin_hz))

    @cached_property
    def _tops(self) -> Floats:
        """The last of the transform's bins in each bin of a frame."""
        return self._merged(np.arange(self._bins.start, self._bins.stop, dtype=float)[None])[0]

    def _merged(self, spectra: Floats) -> Floats:
        """The spectra with their bins merged in each octave above `merge_above_hz`."""
        if self.merge_above_hz is None:
            return spectra
        knee = round(self.merge_above_hz / self._bin_hz)
        octaves, kept = [], knee - self._bins.start
        while spectra.shape[1]:
            octaves.append(spectra[:, :kept])
            spectra, kept = np.maximum(spectra[:, kept:-1:2], spectra[:, kept + 1 :: 2]), knee // 2
        return np.concatenate(octaves, axis=1)

    def __call__(self, block: Block) -> Floats:
        spectra = self._merged(magnitudes(block.samples, self.window, self.hop, self._bins))
        has_sound = block.is_usable_at((np.arange(len(spectra)) + 0.5) * self.frame_s)
        spectra[~has_sound] = 0
        per_update = self.frames_per_chunk * self.chunks_per_update
        background = self._background(spectra, has_sound)
        updates = max(1, VALUES_PER_BATCH // (per_update * spectra.shape[1]))
        for first in range(0, len(background), updates):
            batch = spectra[first * per_update : (first + updates) * per_update]
            scale = np.repeat(background[first : first + updates], per_update, axis=0)[: len(batch)]
            scale += _DYNAMIC_RANGE * batch.max(axis=1, keepdims=True) + np.float32(1e-30)
            np.divide(batch, scale, out=scale)
            scale += 1
            np.log(scale, out=batch)
        return spectra

    def _background(self, spectra: Floats, has_sound: Mask) -> Floats:
        """The background, (updates, bins).

        Chunks without sound or beyond the block sort last, as infinity.
        """
        size = self.frames_per_chunk
        whole = len(spectra) // size
        updates = -(-len(spectra) // (size * self.chunks_per_update))
        width = self.chunks_before + self.chunks_per_update + self.chunks_after
        total = (updates - 1) * self.chunks_per_update + width
        chunks = np.full((total, spectra.shape[1]), np.inf, np.float32)
        counts = (
            has_sound[: whole * size].reshape(whole, size).sum(axis=1, dtype=np.float32)[:, None]
        )
        sums = spectra[: whole * size].reshape(whole, size, spectra.shape[1]).sum(axis=1)
        np.divide(sums, counts, out=chunks[self.chunks_before :][:whole], where=counts > 0)

        known = np.convolve(np.isfinite(chunks[:, 0]), np.ones(width, int), "valid")
        known = known[:: self.chunks_per_update]
        ranks = (known * _BACKGROUND_QUANTILE).astype(int)
        by_bin = sliding_window_view(chunks.T.copy(), width, axis=1)[:, :: self.chunks_per_update]
        background = np.empty((updates, spectra.shape[1]), np.float32)
        batch = max(1, 4 * VALUES_PER_BATCH // (width * spectra.shape[1]))
        for first in range(0, updates, batch):
            ranked = by_bin[:, first : first + batch].copy()
            ranked.sort()
            rows = np.arange(ranked.shape[1])
            background[first + rows] = ranked[:, rows, ranks[first + rows]].T
        # In a clip cut close around a call, the call is its own background. Neighbouring
        # frequencies then tell more than neighbouring times.
        if (scant := known < self._fewest_chunks).any():
            around = np.arange(spectra.shape[1])[:, None] + np.arange(-7, 8)
            smooth = np.sort(background[scant].take(around, axis=1, mode="clip"))[..., 7]
            background[scant] = np.minimum(background[scant], smooth)
        return background

    def band_hz(self, frames: Floats) -> tuple[float, float]:
        """The span of the bins that stay well above both the background and any click."""
        tonal = frames - np.sort(frames, axis=1)[:, frames.shape[1] // 2, None]
        strength = np.sort(tonal, axis=0)[-max(2, len(frames) // 5) :].mean(axis=0)
        peak = strength.max()
        strong = np.flatnonzero(strength >= min(max(0.8, 0.5 * peak), 0.8 * peak))
        if not len(strong):
            return self.low_hz, self.high_hz
        return float(self._edges_hz[strong[0]]), float(self._edges_hz[strong[-1] + 1])
