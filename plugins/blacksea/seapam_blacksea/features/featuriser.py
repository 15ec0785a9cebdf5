"""From audio to one row of features for each window."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import ClassVar, NamedTuple

import numpy as np

from seapam import Block, Floats
from seapam.tools.signal import CELLS_PER_S, SOUND, hann, magnitudes
from seapam_blacksea.features import spectrum
from seapam_blacksea.features.bands import ROUNDING, TINY, FeatureBands, mean, median
from seapam_blacksea.features.floor import Floor, line_counts
from seapam_blacksea.features.impulses import impulse_powers, impulses
from seapam_blacksea.features.spectrum import BINS_PER_CELL, FRAMES_PER_S, rhythm, ridge_map, ridges

RATE_HZ, WINDOW_S = 48_000, 5
BAND_HZ = (16, 22_000)

_LOW_STEP, _LOW_TAPS = 12, 12  # from 48 kHz to 4 kHz
_HOP = RATE_HZ // FRAMES_PER_S
_TAPER = hann(480)
_NOISE_PASSING = 0.29  # by how much noise's log RMS exceeds its mean log magnitude
_HOLE = 0.03  # of a bin's usual magnitude; noise falls under it once in a thousand frames
_SHORTEST = RATE_HZ  # a shorter clip is mirrored to this length
_CHUNKS = 10
_BATCH = 5  # windows at a time: with fewer, the workers would queue for Python's lock
_LOW_HZ, _HIGH_HZ = np.arange(48) * 31.25, spectrum.WIDE_HZ[:-1]
_LOW_BANDS = FeatureBands(_LOW_HZ, (30, 100, 220, 450, 850, 1500))
_HIGH_BANDS = FeatureBands(_HIGH_HZ, (1500, 3500, 6500, 11_500))
_MIDDLES = slice(BINS_PER_CELL // 2, None, BINS_PER_CELL)
_LOW_RIDGES = FeatureBands(_LOW_HZ[_MIDDLES], (100, 400, 850, 1500))
_HIGH_RIDGES = FeatureBands(_HIGH_HZ[_MIDDLES], (1200, 2800, 5000, 9000, 15_000, 22_000))


class _Intermediates(NamedTuple):
    """The spectra and envelopes that the features come from. Shapes are of one window."""

    fine: Floats  # (2, FINE_HZ): each half's mean log magnitude
    fine_quarters: Floats  # (4, FINE_HZ)
    passing: Floats
    wide: Floats  # (2, WIDE_HZ)
    wide_quarters: Floats
    usual: Floats  # (WIDE_HZ,): the median log magnitude
    holes: Floats  # the share of frames in which a bin is empty
    low_powers: Floats
    high_powers: Floats
    low_ridges: Floats
    high_ridges: Floats
    impulse_powers: Floats


@dataclass(frozen=True)
class SourceFeatures:
    """The featuriser: lines, ripple, spectral shape, rhythm, ridges and impulses."""

    name: ClassVar[str] = "blacksea-traits"
    rate_hz: ClassVar[int] = RATE_HZ
    frame_s: ClassVar[float] = WINDOW_S
    reach_s: ClassVar[tuple[float, float]] = (WINDOW_S, 0)

    # Measures ripple and counts lines on the spectrum's floor. It is off by default, as models
    # that were saved without this setting learned the ripple of the whole spectrum.
    floor: bool = False

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return (312 if self.floor else 307,)

    def __call__(self, block: Block) -> Floats:
        windows = heard_windows(block, WINDOW_S)
        frames = np.zeros((len(windows), *self.frame_shape), np.float32)
        by_length: dict[int, list[int]] = defaultdict(list)
        for index, window in enumerate(windows):
            if len(window):
                by_length[len(window)].append(index)
        for indices in by_length.values():
            frames[indices] = self.of_windows([windows[i] for i in indices], block.recorded_hz / 2)
        return frames

    def band_hz(self, frames: Floats) -> tuple[float, float]:
        return BAND_HZ

    def of_windows(self, windows: list[Floats], nyquist_hz: Floats | float) -> Floats:
        """The (windows, features) of windows of audio that all have one length."""
        batches = (_intermediates(windows[i : i + _BATCH]) for i in range(0, len(windows), _BATCH))
        measured = _Intermediates(*map(np.concatenate, zip(*batches, strict=True)))
        top_hz = spectrum.recorded_top_hz(measured.usual, measured.holes)
        top_hz = np.minimum(top_hz, 0.9 * nyquist_hz)
        fine, wide, added = measured.fine, measured.wide, []
        if self.floor:
            fine_floor = Floor.of(measured.fine_quarters, 21)
            fine = fine_floor.without_lines(0.25)
            wide = Floor.of(measured.wide_quarters, 7).without_lines(0.125)
            added = [line_counts(fine_floor, top_hz)]
        parts = [
            np.full(len(windows), np.log(max(len(windows[0]) / RATE_HZ, 0.25) / WINDOW_S)),
            *spectrum.shape(measured.fine, measured.wide, top_hz),
            *spectrum.ripple_below(fine, top_hz),
            *spectrum.lines(measured.fine, measured.passing, top_hz),
            *spectrum.ripple_above(wide, top_hz),
            *rhythm(measured.low_powers, _LOW_BANDS.recorded(top_hz)),
            *rhythm(measured.high_powers, _HIGH_BANDS.recorded(top_hz)),
            *ridges(measured.low_ridges, _LOW_RIDGES, top_hz),
            *ridges(measured.high_ridges, _HIGH_RIDGES, top_hz),
            *impulses(measured.impulse_powers, top_hz),
            *added,
        ]
        rows = [part.reshape(len(windows), -1) for part in parts]
        return np.concatenate(rows, 1, dtype=np.float32)


def _intermediates(windows: list[Floats]) -> _Intermediates:
    """The spectra and envelopes of a batch of windows."""
    slow, high, clicks = map(np.array, zip(*map(_reduced, windows), strict=True))

    fine = magnitudes(slow, 2000, 1000, slice(len(spectrum.FINE_HZ))) + TINY
    levels = np.log(fine)
    halves = _chunk_means(fine.shape[1], 2) @ levels
    passing = np.log(mean(np.square(fine).mT)) / 2 - mean(halves.mT)

    low = magnitudes(slow, 128, _HOP // _LOW_STEP, slice(len(_LOW_HZ)))
    low /= median(_chunks(low).mT).mT

    chunks = _chunks(high)
    usual, chunk_levels = median(chunks.mT).mT, np.log(chunks)
    high = high[..., :-1] / usual[..., :-1]
    return _Intermediates(
        halves,
        _chunk_means(fine.shape[1], 4) @ levels,
        np.maximum(passing - _NOISE_PASSING, -_NOISE_PASSING),
        _chunk_means(_CHUNKS, 2) @ chunk_levels,
        _chunk_means(_CHUNKS, 4) @ chunk_levels,
        np.log(usual[:, 0]),
        mean((high < _HOLE).astype(np.float32).mT),
        _powers(low, _LOW_BANDS),
        _powers(high, _HIGH_BANDS),
        ridge_map(low),
        ridge_map(high),
        clicks,
    )


def _reduced(window: Floats) -> tuple[Floats, Floats, Floats]:
    """A window at 4 kHz, its short spectra and its impulse powers.

    These are all that need the samples, so they are made while those are in the processor's cache.
    """
    if (short := _SHORTEST - len(window)) > 0:
        window = np.pad(window, (0, short), "symmetric")
    samples = window[: len(window) // _HOP * _HOP]
    # Spectra of every other 10 ms are enough for tones and beats. Impulses see all samples.
    frames = samples.reshape(-1, _HOP)[:, : len(_TAPER)] * _TAPER
    slow, clicks = _decimated(samples), impulse_powers(samples)
    return slow, np.abs(np.fft.rfft(frames, norm="forward")), clicks


def _chunks(frames: Floats) -> Floats:
    """The mean of each part of each window, and no lower than rounding leaves it."""
    means = _chunk_means(frames.shape[1], _CHUNKS) @ frames
    return means + (ROUNDING * means.max(axis=(1, 2), keepdims=True) + TINY)


def _powers(frames: Floats, bands: FeatureBands) -> Floats:
    """Mean squares as (windows, bands, frames)."""
    used = slice(bands.firsts[0], bands.firsts[-1])
    return bands.means[used].T @ np.square(frames[..., used]).mT


def _decimated(samples: Floats) -> Floats:
    """The samples at 4 kHz, good to 1.5 kHz. One matrix product is faster than a resampler."""
    steps = samples.reshape(-1, _LOW_STEP)
    phases = np.empty((_LOW_TAPS, len(steps) + 1), np.float32)
    # Written in rows that are one shorter, each tap's output lands a step earlier than the last's.
    np.matmul(_low_pass(), steps.T, out=phases.ravel()[:-_LOW_TAPS].reshape(_LOW_TAPS, -1))
    slow = np.ones(_LOW_TAPS, np.float32) @ phases[:, :-_LOW_TAPS]
    return slow - slow.sum() / len(slow)


@cache
def _low_pass() -> Floats:
    count = _LOW_STEP * _LOW_TAPS
    taps = np.sinc((np.arange(count) - (count - 1) / 2) / _LOW_STEP) * np.kaiser(count, 6)
    return (taps / taps.sum()).reshape(_LOW_TAPS, _LOW_STEP).astype(np.float32)


@cache
def _chunk_means(frames: int, chunks: int) -> Floats:
    return FeatureBands(
        np.arange(float(frames)), np.linspace(0, frames, chunks + 1).tolist()
    ).means.T


def heard_windows(block: Block, window_s: int) -> list[Floats]:
    """Each window's samples, less any silence or damage, which may leave none.

    A tail is moved back to be of full length, so only a block shorter than a window gives less.
    """
    length, windows = window_s * block.rate_hz, []
    for index in range(max(1, ceil(len(block.samples) / length))):
        start = max(0, min(index * length, len(block.samples) - length))
        samples = block.samples[start : start + length]
        first = start * CELLS_PER_S // block.rate_hz
        if (block.cells[first : (index + 1) * window_s * CELLS_PER_S] != SOUND).any():
            samples = samples[block.is_usable_at((start + np.arange(len(samples))) / block.rate_hz)]
        windows.append(samples)
    return windows
