"""How loud the sea was in a study's band, so that masking is not taken for absence."""

from functools import cache

import numpy as np

from seapam.base.arrays import Floats
from seapam.features.spectra import hann
from seapam.spec.block import CELLS_PER_S, SOUND, Block

PARTS = 8
"""The band is measured in parts, so that a calibration curve can be applied afterwards."""

_FEWEST_FRAMES, _MOST_FRAMES, _MOST_SAMPLES = 8, 60, 100_000  # so that it costs next to nothing
_LEAST_CYCLES = 8  # of the band's lowest frequency in a frame, so that little leaks in from below
_TYPICAL = (0.35, 0.65)


@cache
def part_edges_hz(band_hz: tuple[float, float], rate_hz: int) -> Floats:
    """The edges of the band's parts, log-spaced as far up as a recording at this rate goes."""
    low_hz, high_hz = max(band_hz[0], _LEAST_CYCLES), min(band_hz[1], 0.45 * rate_hz)
    return np.geomspace(low_hz, max(low_hz, high_hz), PARTS + 1)


def background(block: Block, band_hz: tuple[float, float], recorded_hz: int) -> list[float]:
    """The mean square in each part of the band, or nothing if too little audio is usable.

    It is the mean over a few frames of middling level, so calls and knocks do not count.
    """
    taper, weights = _design(band_hz, block.rate_hz, min(recorded_hz, block.rate_hz))
    room = len(block.samples) - len(taper)
    count = min(
        1 + room // len(taper), max(_FEWEST_FRAMES, min(_MOST_FRAMES, _MOST_SAMPLES // len(taper)))
    )
    starts = np.arange(count) * room // max(1, count - 1)
    if (is_lost := block.cells != SOUND).any():
        lost = np.r_[0, np.cumsum(is_lost)]
        first, last = (
            edge * CELLS_PER_S // block.rate_hz for edge in (starts, starts + len(taper) - 1)
        )
        starts = starts[lost[np.minimum(last + 1, len(block.cells))] == lost[first]]
    if not len(starts) or not weights.any():
        return []
    frames = np.lib.stride_tricks.sliding_window_view(block.samples, len(taper))[starts]
    spectra = np.abs(np.fft.rfft(frames * taper, norm="forward"))
    powers = np.einsum("tf,pf->tp", spectra * spectra, weights).astype(float)
    ranked = powers[np.argsort(powers.sum(axis=1))]
    low, high = (int(share * len(ranked)) for share in _TYPICAL)
    return [float(f"{power:.5g}") for power in ranked[low : high + 1].mean(axis=0)]


@cache
def _design(band_hz: tuple[float, float], rate_hz: int, held_hz: int) -> tuple[Floats, Floats]:
    """A taper, and the (parts, bins) weights that turn its squared spectrum into mean squares."""
    edges_hz = part_edges_hz(band_hz, held_hz)
    size = 2 ** int(np.ceil(np.log2(max(_LEAST_CYCLES * rate_hz / edges_hz[0], rate_hz / 64))))
    taper = hann(size)
    below = np.clip(edges_hz[:, None] * size / rate_hz - (np.arange(size // 2 + 1) - 0.5), 0, 1)
    return taper, (np.diff(below, axis=0) * 2 / np.mean(taper**2)).astype(np.float32)
