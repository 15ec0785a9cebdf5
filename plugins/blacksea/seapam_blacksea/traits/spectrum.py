"""What the steady spectrum shows: how far up it was recorded, its shape, lines and ripple.

Wind and rain come from the whole surface, so their spectrum is smooth. A vessel is one point:
its engines draw lines, and its echoes interfere to ripple even its broadband noise.
"""

from functools import cache

import numpy as np

from seapam import Floats
from seapam_blacksea.traits.bands import Bands, mean, median, smoothed

FINE_HZ = np.arange(750) * 2.0
WIDE_HZ = np.arange(241) * 100.0

_LOWEST_TOP_HZ, _HIGHEST_TOP_HZ = 900, 22_000
_CLIFF = 3.2  # nepers, or 28 dB
_PATCHY = 0.08
_TOPS = np.arange(_LOWEST_TOP_HZ // 100, _HIGHEST_TOP_HZ // 100)  # the bins that may be a cut-off
_ABOVE = np.minimum((1.12 * _TOPS).astype(int) + 7, len(WIDE_HZ) - 2)
_BELOW = np.outer((0.7, 0.85, 1), _TOPS).astype(int)
_FINE_SHAPE = Bands(FINE_HZ, (16, 32, 56, 100, 180, 320, 560, 850, 1500))
_WIDE_SHAPE = Bands(WIDE_HZ, (1500, 2500, 4000, 6500, 10_000, 14_000, 19_000))
_FINE = Bands(FINE_HZ, (16, 70, 170, 400, 850, 1500))
_WIDE = Bands(WIDE_HZ, (1500, 3500, 6500, 11_500))
_PITCHES_HZ = np.arange(44, 330, 0.5)
_COMB = slice(20, 425)


def recorded_top_hz(levels: Floats, holes: Floats) -> Floats:
    """Where a sample rate, a filter or a codec cuts off (windows, WIDE_HZ) log magnitudes.

    Under its cut-off a codec keeps a band in some frames only, which would look like whistles.
    """
    backwards = np.maximum.accumulate(smoothed(levels, 3)[0, :, ::-1], axis=1)
    # The quietest of a few, so that a loud tone is not taken for the edge of a cliff.
    falls = levels.take(_BELOW, 1).min(axis=1) - backwards[:, ::-1].take(_ABOVE, 1) > _CLIFF
    patchy = smoothed(holes, 5)[0].take(_TOPS + 5, 1) > _PATCHY
    # Without a cut-off there is no codec, and the gaps are those between very loud whistles.
    is_cut = falls.any(axis=1)
    falls |= patchy & (WIDE_HZ[_TOPS] > 4000)
    return np.where(is_cut, WIDE_HZ[_TOPS[falls.argmax(axis=1)]], _HIGHEST_TOP_HZ)


def shape(fine: Floats, wide: Floats, top_hz: Floats) -> list[Floats]:
    """Each band's level against that from 180 to 850 Hz, from each half's log magnitudes."""
    low = mean((fine @ _FINE_SHAPE.means).mT)
    high = mean((wide @ _WIDE_SHAPE.means).mT) - np.log(WIDE_HZ[1] / FINE_HZ[1]) / 2
    known = np.concatenate([_FINE_SHAPE.recorded(top_hz), _WIDE_SHAPE.recorded(top_hz)], axis=1)
    levels = np.concatenate([low, high], axis=1) - mean(low[:, 4:7])[:, None]
    return [levels.clip(-6, 6) * known / 1.5, known[:, 7:].astype(np.float32)]


def lines(halves: Floats, passing: Floats, top_hz: Floats) -> list[Floats]:
    """From the mean log magnitudes of each half of a window: (windows, 2, FINE_HZ).

    `passing` is how far the mean power lies above them, as it does for sounds that come and go.
    """
    smooth = smoothed(halves, 1, 9, 5, 25, 17, 81, 21)
    excess = halves - smoothed(np.minimum(halves, smooth[-1] + 0.3), 15)[0]
    lasting = np.minimum(excess[:, 0], excess[:, 1])
    strong = np.maximum(mean(excess.mT) - 0.3, 0) * (lasting > 0.1)
    changes = np.array([passing, passing - smoothed(passing, 9)[0]])
    traits = [
        *_ripples(smooth[:-1], _FINE),
        2 * np.log1p(np.maximum(_FINE.peaks(lasting), 0)),
        np.log1p(np.minimum(strong, 0.3) @ _FINE.sums * 4),
        *(2 * np.sqrt(np.abs(changes) @ _FINE.means)),
        np.log1p(_FINE.peaks(passing)),
    ]
    return [(np.array(traits) * _FINE.recorded(top_hz)).swapaxes(0, 1), *_harmony(strong[:, _COMB])]


def ripple_above(halves: Floats, top_hz: Floats) -> list[Floats]:
    """As `lines`, for (windows, 2, WIDE_HZ)."""
    return [*(2 * _ripples(smoothed(halves, 1, 5, 3, 13), _WIDE) * _WIDE.recorded(top_hz / 1.05))]


def _ripples(smooth: Floats, bands: Bands) -> Floats:
    """For each pair of a narrow and a broad smoothing of the halves.

    Only what both halves share counts, so noise alone gives 0 however short the window.
    """
    detail = smooth[0::2] - smooth[1::2]
    shared = (detail[:, :, 0] * detail[:, :, 1]) @ bands.means
    return np.arcsinh(np.copysign(8 * np.sqrt(np.abs(shared)), shared))


def _harmony(strong: Floats) -> list[Floats]:
    """How far the lines are one harmonic series, as a humming fish's are, and on which pitch."""
    weights = strong**2
    weights *= 3 / (weights.sum(axis=1, keepdims=True) + 0.1)
    fits = weights @ _combs()
    best = fits.max(axis=1)
    pitch = np.log(_PITCHES_HZ[fits.argmax(axis=1)] / 120)
    return [best, best * pitch, weights.max(axis=1), best - median(fits)[:, 0]]


@cache
def _combs() -> Floats:
    """(frequencies, pitches), each less its mean, so that a dense comb gains nothing by chance."""
    ratios = FINE_HZ[_COMB, None] / _PITCHES_HZ
    numbers = np.maximum(ratios.round(), 1)
    teeth = np.abs(ratios - numbers) * _PITCHES_HZ < 3 + numbers
    return (teeth - teeth.mean(axis=0)).astype(np.float32)
