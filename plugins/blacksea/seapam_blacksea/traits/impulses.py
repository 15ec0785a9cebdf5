"""Clicks and snaps. One animal clicks evenly, in time and in level; shrimp snap at random."""

from functools import cache

import numpy as np

from seapam import Floats
from seapam_blacksea.traits.bands import ROUNDING, TINY, median, quantiles

EDGES_HZ = (2000, 7000, 14_000, 21_000)
_STEP = 24  # samples: half a millisecond, and so 1 kHz for each cosine
_PER_CELL = 4  # milliseconds in which at most one impulse is counted
_STRONGEST = (6, 20, 70)
_SEGMENT = 500  # milliseconds over which a train's pace is about constant
_PERIODS = (3, 12, 45, 128)


def impulse_powers(samples: Floats) -> Floats:
    """(windows, bands, milliseconds), from 48 kHz audio of a whole number of milliseconds."""
    squares = samples.reshape(len(samples), -1, _STEP) @ _cosines()
    squares *= squares
    return _sums().T @ squares.reshape(len(samples), -1, 2 * squares.shape[-1]).mT


def impulses(powers: Floats, top_hz: Floats) -> list[Floats]:
    """From (windows, bands, milliseconds). A band counts if a third of it was recorded."""
    edges_hz = np.array(EDGES_HZ)
    known = (edges_hz[:-1] + np.diff(edges_hz) / 3 < top_hz[:, None])[..., None]
    floor = ROUNDING**2 * powers.max(axis=(1, 2), keepdims=True) + TINY**2
    ratios = np.where(known, powers / (median(powers[..., ::8]) + floor), 1)
    cells = _cells(ratios)
    tails = np.log(quantiles(cells, (0.5, 0.85, 0.97, 0.995, 1)) + 1e-3)
    traits = [np.log1p(np.maximum(tails, 0))]
    # Dolphins are often plain only in the top band, and sperm whales only in the lower two.
    for bands in (slice(0, 2), slice(1, 3)):
        own = ratios[:, bands].sum(axis=1) / 2
        found = [*_trains(own, cells), _periodicity(own)]
        traits += [trait * known[:, bands.start] for trait in found]
    return traits


def _trains(ratios: Floats, by_band: Floats) -> list[Floats]:
    """For the few, the many and the very many strongest impulses."""
    cells = _cells(ratios)
    around = np.pad(cells, ((0, 0), (2, 2)))
    pairs = np.maximum(around[:, :-1], around[:, 1:])
    before, after = pairs[:, :-3], pairs[:, 3:]
    peaks = np.where((cells > before) & (cells >= after), cells, 0)
    ranked, rows, traits = np.argsort(-peaks, axis=1), np.arange(len(cells))[:, None], []
    for count in _STRONGEST:
        chosen = np.sort(ranked[:, :count], axis=1)
        within = ratios[rows[..., None], chosen[..., None] * _PER_CELL + np.arange(_PER_CELL)]
        gaps = np.log(np.diff(chosen * _PER_CELL + within.argmax(axis=-1)))
        levels = np.log(cells[rows, chosen] + 1e-3)
        even = np.exp(-np.square(np.diff(gaps) / 0.1))
        tilts = np.diff(np.log(by_band[rows, :, chosen] + 1), axis=-1)
        figures = [
            4 * even.mean(axis=1),
            4 * (even[:, 1:] * even[:, :-1]).mean(axis=1),
            median(gaps)[:, 0] - np.log(len(ratios[0]) / count),
            np.log1p(np.maximum(levels.mean(axis=1), 0)),
            2 * np.abs(np.diff(levels)).mean(axis=1),
            4 * (np.minimum(after[rows, chosen] / np.exp(levels), 1)).mean(axis=1),
            *tilts.mean(axis=1).T,
            *(2 * tilts.std(axis=1).T),
        ]
        traits.append(np.column_stack(figures))
    return traits


def _periodicity(ratios: Floats) -> Floats:
    """The best and the mean segment's likeness to itself one and two periods later."""
    count = max(1, ratios.shape[1] // _SEGMENT)
    spikes = np.log(np.clip(ratios[:, : count * _SEGMENT], 1.5, 12))
    # Changes, so that a swell is not taken for a period.
    segments = np.diff(spikes.reshape(len(ratios), count, -1))
    spectra = np.abs(np.fft.rfft(segments, 512, norm="ortho")) ** 2
    likeness = np.fft.irfft(spectra, norm="ortho")[..., : 2 * _PERIODS[-1] + 1]
    likeness /= likeness[..., :1] + 0.1
    twice = np.maximum(likeness[..., 0:-1:2], np.maximum(likeness[..., 1::2], 0))
    both = np.minimum(likeness[..., : _PERIODS[-1]], 1.5 * twice)
    best = np.maximum.reduceat(both, _PERIODS[:-1], axis=-1)
    return 6 * np.hstack([best.max(axis=1), best.mean(axis=1)])


def _cells(ratios: Floats) -> Floats:
    pairs = np.maximum(ratios[..., 0::2], ratios[..., 1::2])
    return np.maximum(pairs[..., 0::2], pairs[..., 1::2])


@cache
def _cosines() -> Floats:
    """A cosine transform of the differences, which keeps rumble out of the high bands."""
    orders = np.arange(EDGES_HZ[0] // 1000, EDGES_HZ[-1] // 1000)
    waves = np.cos(np.pi * orders * (np.arange(_STEP - 1)[:, None] + 0.5) / (_STEP - 1))
    return (np.diff(np.eye(_STEP)) @ waves).astype(np.float32)


@cache
def _sums() -> Floats:
    bands = np.searchsorted(EDGES_HZ, np.arange(EDGES_HZ[0], EDGES_HZ[-1], 1000), "right") - 1
    return np.tile(np.eye(len(EDGES_HZ) - 1, dtype=np.float32)[bands], (2, 1))
