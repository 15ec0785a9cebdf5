"""How far each frequency stands above its own recent background."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seapam.arrays import Floats, Mask
from seapam.audio.blocks import Block
from seapam.features.spectra import magnitudes

_CHUNKS_PER_UPDATE = 5
_BACKGROUND_QUANTILE = 0.3  # below the median, so that calling bouts do not become background
_DYNAMIC_RANGE = 1e-3  # what is 60 dB under a frame's peak is leakage or a codec's leftovers


@dataclass(frozen=True)
class ExcessSpectrogram:
    """log(1 + magnitude / background): the same at any recording level, and 0 in silence.

    The background of a bin is a low quantile of its means over chunks of frames, taken from
    `chunks_before` to `chunks_after` around every five chunks. Five chunks must divide a second.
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

    def __post_init__(self) -> None:
        if self.window < self.hop:
            raise ValueError("a window shorter than the hop would leave samples unseen")
        if self.rate_hz % (self.hop * self.frames_per_chunk * _CHUNKS_PER_UPDATE):
            raise ValueError("5 × hop × frames_per_chunk must divide rate_hz")

    @property
    def frame_s(self) -> float:
        return self.hop / self.rate_hz

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return (self._bins.stop - self._bins.start,)

    @property
    def reach_s(self) -> tuple[float, float]:
        chunk_s = self.frames_per_chunk * self.frame_s
        own_s = _CHUNKS_PER_UPDATE * chunk_s + self.window / self.rate_hz
        return self.chunks_before * chunk_s + own_s, self.chunks_after * chunk_s + own_s

    @property
    def _bin_hz(self) -> float:
        return self.rate_hz / self.window

    @property
    def _bins(self) -> slice:
        return slice(round(self.low_hz / self._bin_hz), round(self.high_hz / self._bin_hz))

    def __call__(self, block: Block) -> Floats:
        spectra = magnitudes(block.samples, self.window, self.hop, self._bins)
        heard = block.heard_at((np.arange(len(spectra)) + 0.5) * self.frame_s)
        spectra[~heard] = 0
        per_update = self.frames_per_chunk * _CHUNKS_PER_UPDATE
        scale = np.repeat(self._background(spectra, heard), per_update, axis=0)[: len(spectra)]
        scale += _DYNAMIC_RANGE * spectra.max(axis=1, keepdims=True) + np.float32(1e-30)
        spectra /= scale
        spectra += 1
        return np.log(spectra, out=spectra)

    def _background(self, spectra: Floats, heard: Mask) -> Floats:
        """(updates, bins). Chunks that are unheard or beyond the block sort last, as infinity."""
        size = self.frames_per_chunk
        whole = len(spectra) // size
        updates = -(-len(spectra) // (size * _CHUNKS_PER_UPDATE))
        width = self.chunks_before + _CHUNKS_PER_UPDATE + self.chunks_after
        total = (updates - 1) * _CHUNKS_PER_UPDATE + width
        chunks = np.full((total, spectra.shape[1]), np.inf, np.float32)
        counts = heard[: whole * size].reshape(whole, size).sum(axis=1, dtype=np.float32)[:, None]
        sums = spectra[: whole * size].reshape(whole, size, spectra.shape[1]).sum(axis=1)
        np.divide(sums, counts, out=chunks[self.chunks_before :][:whole], where=counts > 0)

        ranked = sliding_window_view(chunks, width, axis=0)[::_CHUNKS_PER_UPDATE].copy()
        ranked.sort()
        known = np.isfinite(ranked[:, 0]).sum(axis=1)
        background = ranked[np.arange(updates), :, (known * _BACKGROUND_QUANTILE).astype(int)]
        # In a clip cut close around a call, the call is its own background. Neighbouring
        # frequencies then tell more than neighbouring times.
        if (scant := known < width // 3).any():
            padded = np.pad(background[scant], ((0, 0), (7, 7)), "edge")
            smooth = np.sort(sliding_window_view(padded, 15, axis=1))[..., 7]
            background[scant] = np.minimum(background[scant], smooth)
        return np.asarray(background)

    def band_hz(self, frames: Floats) -> tuple[float, float]:
        """The span of the bins that stay well above both the background and any click."""
        tonal = frames - np.sort(frames, axis=1)[:, frames.shape[1] // 2, None]
        strength = np.sort(tonal, axis=0)[-max(2, len(frames) // 5) :].mean(axis=0)
        peak = strength.max()
        strong = np.flatnonzero(strength >= np.clip(0.8, 0.5 * peak, 0.8 * peak))
        if not len(strong):
            return self.low_hz, self.high_hz
        low, high = self._bins.start + strong[[0, -1]] + [-0.5, 0.5]
        return float(low * self._bin_hz), float(high * self._bin_hz)
