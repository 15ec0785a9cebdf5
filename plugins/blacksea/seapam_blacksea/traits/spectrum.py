"""What the steady spectrum shows: how far up it was recorded, its shape, lines and ripple.

Wind and rain come from the whole surface, so their spectrum is smooth. A vessel is one point:
its engines draw lines, and its echoes interfere to ripple even its broadband noise.
"""

from functools import cache

import numpy as np

from seapam import Floats, Mask
from seapam_blacksea.traits.bands import (
    band_means,
    band_peaks,
    median,
    members,
    signed_root,
    smoothed,
)

FINE_HZ = np.arange(750) * 2.0
WIDE_HZ = np.arange(241) * 100.0

_LOWEST_TOP_HZ, _HIGHEST_TOP_HZ = 900, 22_000
_CLIFF = 3.2  # nepers, or 28 dB
_PATCHY = 0.08
_FINE_SHAPE_HZ = (16, 32, 56, 100, 180, 320, 560, 850, 1500)
_WIDE_SHAPE_HZ = (1500, 2500, 4000, 6500, 10_000, 14_000, 19_000)
_FINE_EDGES_HZ = (16, 70, 170, 400, 850, 1500)
_WIDE_EDGES_HZ = (1500, 3500, 6500, 11_500)
_PITCHES_HZ = np.arange(44, 330, 0.5)
_COMB = slice(20, 425)


def recorded_top_hz(levels: Floats, holes: Floats) -> Floats:
    """Where a sample rate, a filter or a codec cuts off (windows, WIDE_HZ) log magnitudes.

    Under its cut-off a codec keeps a band in some frames only, which would look like whistles.
    """
    bins = np.arange(_LOWEST_TOP_HZ // 100, _HIGHEST_TOP_HZ // 100)
    loudest_above = np.maximum.accumulate(smoothed(levels, 3)[:, ::-1], axis=1)[:, ::-1]
    above = loudest_above[:, np.minimum((1.12 * bins).astype(int) + 7, len(WIDE_HZ) - 2)]
    # The quietest of a few, so that a loud tone is not taken for the edge of a cliff.
    below = np.minimum.reduce([levels[:, (share * bins).astype(int)] for share in (0.7, 0.85, 1)])
    falls = below - above > _CLIFF
    patchy = smoothed(holes, 5)[:, np.minimum(bins + 5, holes.shape[1] - 1)] > _PATCHY
    # Without a cut-off there is no codec, and the gaps are those between very loud whistles.
    falls |= patchy & (WIDE_HZ[bins] > 4000) & falls.any(axis=1, keepdims=True)
    return np.where(falls.any(axis=1), WIDE_HZ[bins[falls.argmax(axis=1)]], _HIGHEST_TOP_HZ)


def recorded(edges_hz: tuple[int, ...], top_hz: Floats) -> Mask:
    """(windows, bands): whether each band was recorded to its upper edge."""
    return np.array(edges_hz[1:]) <= top_hz[:, None]


def shape(fine: Floats, wide: Floats, top_hz: Floats) -> list[Floats]:
    """Each band's level against that from 180 to 850 Hz, from log magnitudes."""
    low = fine @ band_means(FINE_HZ, _FINE_SHAPE_HZ)
    high = wide @ band_means(WIDE_HZ, _WIDE_SHAPE_HZ)
    usual = low[:, 4:7].mean(axis=1, keepdims=True)
    known = recorded((*_FINE_SHAPE_HZ, *_WIDE_SHAPE_HZ[1:]), top_hz)
    levels = np.hstack([low, high - np.log(WIDE_HZ[1] / FINE_HZ[1]) / 2]) - usual
    return [np.clip(levels, -6, 6) * known / 1.5, known[:, 7:].astype(np.float32)]


def lines(halves: Floats, passing: Floats, top_hz: Floats) -> list[Floats]:
    """From the mean log magnitudes of each half of a window: (windows, 2, FINE_HZ).

    `passing` is how far the mean power lies above them, as it does for sounds that come and go.
    """
    known = recorded(_FINE_EDGES_HZ, top_hz)
    means, sums = band_means(FINE_HZ, _FINE_EDGES_HZ), members(FINE_HZ, _FINE_EDGES_HZ)
    excess = halves - smoothed(np.minimum(halves, smoothed(halves, 21) + 0.3), 15)
    lasting = excess.min(axis=1)
    strong = np.maximum(excess.mean(axis=1) - 0.3, 0) * (lasting > 0.1)
    traits = [
        *(_ripple(halves, *widths, means) for widths in ((1, 9), (5, 25), (17, 81))),
        2 * np.log1p(np.maximum(band_peaks(lasting, FINE_HZ, _FINE_EDGES_HZ), 0)),
        np.log1p(np.minimum(strong, 0.3) @ sums * 4),
        *(2 * np.sqrt(np.abs(part) @ means) for part in (passing, passing - smoothed(passing, 9))),
        np.log1p(band_peaks(passing, FINE_HZ, _FINE_EDGES_HZ)),
    ]
    return [*(trait * known for trait in traits), *_harmony(strong[:, _COMB])]


def ripple_above(halves: Floats, top_hz: Floats) -> list[Floats]:
    """As `lines`, for (windows, 2, WIDE_HZ)."""
    means, known = band_means(WIDE_HZ, _WIDE_EDGES_HZ), recorded(_WIDE_EDGES_HZ, top_hz / 1.05)
    return [2 * _ripple(halves, *widths, means) * known for widths in ((1, 5), (3, 13))]


def _ripple(halves: Floats, narrow: int, broad: int, means: Floats) -> Floats:
    """Only what both halves share counts, so noise alone gives 0 however short the window."""
    detail = smoothed(halves, narrow) - smoothed(halves, broad)
    shared = signed_root((detail[:, 0] * detail[:, 1]) @ means)
    return np.arcsinh(8 * shared)


def _harmony(strong: Floats) -> list[Floats]:
    """How far the lines are one harmonic series, as a humming fish's are, and on which pitch."""
    weights = strong**2
    total = weights.sum(axis=1, keepdims=True) + 0.1
    fits = weights @ _combs() / total
    best = fits.max(axis=1, keepdims=True)
    pitch = np.log(_PITCHES_HZ[fits.argmax(axis=1), None] / 120)
    single = weights.max(axis=1, keepdims=True) / total
    return [3 * best, 3 * best * pitch, 3 * single, 3 * (best - median(fits))]


@cache
def _combs() -> Floats:
    """(frequencies, pitches), each less its mean, so that a dense comb gains nothing by chance."""
    ratios = FINE_HZ[_COMB, None] / _PITCHES_HZ
    numbers = np.maximum(ratios.round(), 1)
    teeth = np.abs(ratios - numbers) * _PITCHES_HZ < 3 + numbers
    return (teeth - teeth.mean(axis=0)).astype(np.float32)
