"""Clicks and snaps. One animal clicks evenly, in time and in level; shrimp snap at random."""

from functools import cache
from itertools import accumulate, pairwise

import numpy as np

from seapam import Floats
from seapam_blacksea.features.bands import (
    ROUNDING,
    TINY,
    FeatureBands,
    at_least,
    mean,
    median,
    quantiles,
)

EDGES_HZ = (2000, 7000, 14_000, 21_000)
_KNOWN_HZ = [low + (high - low) / 3 for low, high in pairwise(EDGES_HZ)]
_STEP = 24  # samples: half a millisecond, and so 1 kHz for each cosine
_PER_CELL = 4  # milliseconds in which at most one impulse is counted
_STRONGEST = (6, 20, 70)
_SETS = [slice(*ends) for ends in pairwise(accumulate(_STRONGEST, initial=0))]  # end to end
_SEGMENT = 500  # milliseconds over which a train's pace is about constant
_SIZE = 512
_PERIODS = (3, 12, 45, 128)


def impulse_powers(samples: Floats) -> Floats:
    """Power as (bands, milliseconds), from 48 kHz audio of a whole number of milliseconds."""
    waves = _cosines() @ samples.reshape(-1, _STEP).T
    powers = _sums() @ np.square(waves, out=waves)
    return powers[:, 0::2] + powers[:, 1::2]


def impulses(powers: Floats, top_hz: Floats) -> list[Floats]:
    """Features of clicks and snaps, from (windows, bands, milliseconds) powers.

    A band counts if a third of it was recorded.
    """
    known = top_hz[:, None] > _KNOWN_HZ
    floor = ROUNDING**2 * powers.max(axis=(1, 2), keepdims=True) + TINY**2
    ratios = powers / (median(powers[..., ::8]) + floor)
    ratios[~known] = 1
    cells = _cells(ratios)
    tails = np.log(quantiles(cells, (0.5, 0.85, 0.97, 0.995, 1)) + 1e-3)
    # Dolphins are often plain only in the top band, and sperm whales only in the lower two.
    pairs = ((ratios[:, :-1] + ratios[:, 1:]) / 2).reshape(2 * len(powers), -1)
    found = np.concatenate([_trains(pairs, cells.repeat(2, axis=0)), *_periodicity(pairs)], axis=1)
    return [np.log1p(np.maximum(tails, 0)), found * known[:, :-1].reshape(-1, 1)]


def _trains(ratios: Floats, by_band: Floats) -> Floats:
    """How even the few, the many and the very many strongest impulses of each row are."""
    cells, rows = _cells(ratios), np.arange(len(ratios))[:, None]
    around = np.zeros((len(cells), cells.shape[1] + 4), np.float32)
    around[:, 2:-2] = cells
    pairs = np.maximum(around[:, :-1], around[:, 1:])
    before, after = pairs[:, :-3], pairs[:, 3:]
    ranked = (-cells * ((cells > before) & (cells >= after))).argsort()
    chosen = np.concatenate([np.sort(ranked[:, :count]) for count in _STRONGEST], axis=1)

    times = chosen * _PER_CELL + ratios.reshape(*cells.shape, -1)[rows, chosen].argmax(axis=-1)
    gaps = np.log(np.maximum(_changes(times), 1))  # none is used from one set to the next
    even = 2 * np.exp(-np.square(_changes(gaps) / 0.1))
    middles = np.concatenate(
        [median(gaps[:, chosen_set.start : chosen_set.stop - 1]) for chosen_set in _SETS], axis=1
    )
    sizes = cells[rows, chosen] + 1e-3
    levels = np.log(sizes)
    tilts = _changes(np.log(by_band[rows, :, chosen] + 1)).mT
    tilt = _set_means(tilts)
    features = [
        2 * _set_means(even),
        _set_means(even[:, 1:] * even[:, :-1]),
        middles - np.log(np.divide(ratios.shape[1], _STRONGEST)),
        np.log1p(np.maximum(_set_means(levels), 0)),
        2 * _set_means(np.abs(_changes(levels))),
        4 * _set_means(np.minimum(after[rows, chosen] / sizes, 1)),
        *tilt.swapaxes(0, 1),
        *(2 * np.sqrt(_set_means(np.square(tilts - tilt.repeat(_STRONGEST, -1))))).swapaxes(0, 1),
    ]
    return np.array(features).transpose(1, 2, 0).reshape(len(ratios), -1)


def _periodicity(ratios: Floats) -> list[Floats]:
    """The best and the mean segment's likeness to itself one and two periods later."""
    count = ratios.shape[1] // _SEGMENT
    spikes = np.log(ratios[:, : count * _SEGMENT].clip(1.5, 12)).reshape(len(ratios), count, -1)
    # Changes, so that a swell is not taken for a period.
    segments = np.zeros((len(ratios), count, _SIZE), np.float32)
    segments[..., : _SEGMENT - 1] = _changes(spikes)
    spectra = np.fft.rfft(segments, norm="ortho")
    likeness = np.fft.irfft(spectra * spectra.conj(), norm="ortho")
    twice = at_least(_pair_peaks(likeness[..., : 2 * _PERIODS[-1]]), 0)
    both = np.minimum(likeness[..., : _PERIODS[-1]], 1.5 * twice)
    best = np.maximum.reduceat(both, _PERIODS[:-1], axis=-1) * (6 / (likeness[..., :1] + 0.1))
    return [best.max(axis=1), mean(best.mT)]


def _changes(values: Floats) -> Floats:
    return values[..., 1:] - values[..., :-1]


def _set_means(values: Floats) -> Floats:
    """Each set's mean of a value given for each impulse, or for each run of two or more."""
    return values @ _set_shares(values.shape[-1])


@cache
def _set_shares(count: int) -> Floats:
    shares, fewer = np.zeros((count, len(_SETS)), np.float32), sum(_STRONGEST) - count
    for column, chosen_set in zip(shares.T, _SETS, strict=True):
        column[chosen_set.start : chosen_set.stop - fewer] = 1
    return shares / shares.sum(axis=0)


def _cells(ratios: Floats) -> Floats:
    return _pair_peaks(_pair_peaks(ratios))


def _pair_peaks(values: Floats) -> Floats:
    return np.maximum(values[..., 0::2], values[..., 1::2])


@cache
def _cosines() -> Floats:
    """A cosine transform of the differences, which keeps rumble out of the high bands."""
    orders = np.arange(EDGES_HZ[0] // 1000, EDGES_HZ[-1] // 1000)
    waves = np.cos(np.pi * orders * (np.arange(_STEP - 1)[:, None] + 0.5) / (_STEP - 1))
    return (np.diff(np.eye(_STEP)) @ waves).T.astype(np.float32)


@cache
def _sums() -> Floats:
    return FeatureBands(np.arange(EDGES_HZ[0], EDGES_HZ[-1], 1000.0), EDGES_HZ).sums.T
