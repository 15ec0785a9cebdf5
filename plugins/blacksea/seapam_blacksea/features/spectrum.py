"""Features of the steady spectrum, of tones that come and go, and of each band's rhythm.

Wind and rain come from the whole surface, so their spectrum is smooth. A vessel is one point:
its engines draw lines, and its echoes interfere to ripple even its broadband noise.
"""

from functools import cache

import numpy as np

from seapam import Floats, Mask
from seapam_blacksea.features.bands import (
    TINY,
    FeatureBands,
    at_least,
    mean,
    median,
    quantiles,
    smoothed,
)

FINE_HZ = np.arange(750) * 2.0
WIDE_HZ = np.arange(241) * 100.0

_LOWEST_TOP_HZ, _HIGHEST_TOP_HZ = 900, 22_000
_CLIFF = 3.2  # nepers, or 28 dB
_PATCHY = 0.08
_TOPS = np.arange(_LOWEST_TOP_HZ // 100, _HIGHEST_TOP_HZ // 100)  # the bins that may be a cut-off
_ABOVE = np.minimum((1.12 * _TOPS).astype(int) + 7, len(WIDE_HZ) - 2)
_BELOW = np.outer((0.7, 0.85, 1), _TOPS).astype(int)
_FINE_SHAPE = FeatureBands(FINE_HZ, (16, 32, 56, 100, 180, 320, 560, 850, 1500))
_WIDE_SHAPE = FeatureBands(WIDE_HZ, (1500, 2500, 4000, 6500, 10_000, 14_000, 19_000))
FINE_BANDS = FeatureBands(FINE_HZ, (16, 70, 170, 400, 850, 1500))
_WIDE = FeatureBands(WIDE_HZ, (1500, 3500, 6500, 11_500))
_PITCHES_HZ = np.arange(44, 330, 0.5)
_COMB = slice(20, 425)

BINS_PER_CELL = 4
_APART = 4  # bins between a ridge and the noise that it is compared with
_HIGHEST = 3  # a loud ridge counts for no more than a clear one
_NOISE = 1.8  # what the best paths through noise reach

FRAMES_PER_S = 50

_SHARES = (0.5, 0.1, 0.8, 0.96, 1)
_SIZE = 256
_RATES = FeatureBands(np.arange(_SIZE // 2 + 1) * FRAMES_PER_S / _SIZE, (0.1, 1, 3, 9, 25))
_BEATS = FeatureBands(_RATES.frequencies_hz, (1.5, 8, 25))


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
    """Features of tonal lines, from each half window's mean log magnitudes: (windows, 2, FINE_HZ).

    `passing` is how far the mean power lies above them, as it does for sounds that come and go.
    """
    excess = halves - smoothed(np.minimum(halves, smoothed(halves, 21)[0] + 0.3), 15)[0]
    lasting = np.minimum(excess[:, 0], excess[:, 1])
    strong = np.maximum(mean(excess.mT) - 0.3, 0) * (lasting > 0.1)
    changes = np.array([passing, passing - smoothed(passing, 9)[0]])
    features = [
        2 * np.log1p(np.maximum(FINE_BANDS.peaks(lasting), 0)),
        np.log1p(np.minimum(strong, 0.3) @ FINE_BANDS.sums * 4),
        *(2 * np.sqrt(np.abs(changes) @ FINE_BANDS.means)),
        np.log1p(FINE_BANDS.peaks(passing)),
    ]
    return [
        (np.array(features) * FINE_BANDS.recorded(top_hz)).swapaxes(0, 1),
        *_harmonicity(strong[:, _COMB]),
    ]


def ripple_below(halves: Floats, top_hz: Floats) -> list[Floats]:
    """Features of spectral ripple below 1.5 kHz, from (windows, 2, FINE_HZ)."""
    found = _ripples(smoothed(halves, 1, 9, 5, 25, 17, 81), FINE_BANDS)
    return [*(found * FINE_BANDS.recorded(top_hz))]


def ripple_above(halves: Floats, top_hz: Floats) -> list[Floats]:
    """Features of spectral ripple above 1.5 kHz, from (windows, 2, WIDE_HZ)."""
    return [*(2 * _ripples(smoothed(halves, 1, 5, 3, 13), _WIDE) * _WIDE.recorded(top_hz / 1.05))]


def _ripples(smooth: Floats, bands: FeatureBands) -> Floats:
    """Each band's ripple: the difference between a narrow and a broad smoothing of the halves.

    Only what both halves share counts, so noise alone gives 0 however short the window.
    """
    detail = smooth[0::2] - smooth[1::2]
    shared = (detail[:, :, 0] * detail[:, :, 1]) @ bands.means
    return np.arcsinh(np.copysign(8 * np.sqrt(np.abs(shared)), shared))


def _harmonicity(strong: Floats) -> list[Floats]:
    """How far the lines are one harmonic series, as a humming fish's are, and on which pitch."""
    weights = strong**2
    weights *= 3 / (weights.sum(axis=1, keepdims=True) + 0.1)
    fits = weights @ _combs()
    best = fits.max(axis=1)
    pitch = np.log(_PITCHES_HZ[fits.argmax(axis=1)] / 120)
    return [best, best * pitch, weights.max(axis=1), best - median(fits)[:, 0]]


@cache
def _combs() -> Floats:
    """Harmonic combs as (frequencies, pitches). Each has mean 0, so a dense one gains nothing."""
    ratios = FINE_HZ[_COMB, None] / _PITCHES_HZ
    numbers = np.maximum(ratios.round(), 1)
    teeth = np.abs(ratios - numbers) * _PITCHES_HZ < 3 + numbers
    return (teeth - teeth.mean(axis=0)).astype(np.float32)


def ridge_map(whitened: Floats) -> Floats:
    """How far the best path through each cell stands out: little more than 1 in noise.

    From (windows, frames, bins) magnitudes whose usual value is 1, to a quarter of the frames and
    bins. Paths double in length twice, and each time may step a cell up or down.
    """
    windows, frames = len(whitened), whitened.shape[1] // 4 * 4
    # A window's rows are laid end to end for speed. What spills over lands in the outer cells.
    flat = whitened[:, :frames].reshape(windows, -1)
    pairs = flat[:, :-1] + flat[:, 1:]
    sides = at_least(np.maximum(pairs[:, : -2 * _APART], pairs[:, 2 * _APART :]), 2)
    contrast = np.empty(flat.shape, np.float32)
    contrast[:, :_APART] = contrast[:, -_APART - 1 :] = 1
    np.divide(pairs[:, _APART:-_APART], sides, out=contrast[:, _APART : -_APART - 1])
    paths: Floats = contrast.clip(0, _HIGHEST, out=contrast).reshape(windows, frames, -1)
    for _ in range(2):
        cells = paths.ravel()
        paths = np.maximum(cells[0::2], cells[1::2]).reshape(*paths.shape[:2], -1)
        paths = paths[:, 0::2] + _widened(paths[:, 1::2])
    return paths / 4


def ridges(maps: Floats, bands: FeatureBands, top_hz: Floats) -> list[Floats]:
    """Features of each band's ridges: how strong, how long, and over how many pitches.

    `maps` are (windows, steps, cells), from `ridge_map`.
    """
    cells_hz = bands.frequencies_hz
    usable = (cells_hz > cells_hz[0]) & (cells_hz + 1.5 * cells_hz[0] < top_hz[:, None])
    short = at_least(maps - _NOISE, 0) * usable[:, None]
    long = np.minimum(short[:, :-1], _widened(_widened(short[:, 1:])))
    longer = np.minimum(long[:, :-1], _widened(_widened(long[:, 1:])))
    # A ridge that is in the same cell a little later is flat, as a ping is.
    flat = np.minimum(short[:, :-2], short[:, 2:])
    highest = np.array([paths.max(axis=1) for paths in (short, long, longer)])
    usual = np.array([mean(paths.mT) for paths in (short, longer, flat)])
    by_time = np.minimum(bands.peaks(long), 0.2)
    return [
        *(3 * bands.peaks(highest)),
        *np.log1p(300 * usual @ bands.means),
        3 * highest[2, :, cells_hz.searchsorted(bands.edges_hz[1], "right") :].max(axis=1),
        6 * np.sqrt(np.minimum(highest[1], 0.2) @ bands.means),
        6 * np.sqrt(mean(by_time.mT)),
    ]


def _widened(values: Floats) -> Floats:
    """The largest of each value and its two neighbours, which are never another window's."""
    flat = values.reshape(len(values), -1)
    wide = flat.copy()
    np.maximum(flat[:, 1:], flat[:, :-1], out=wide[:, 1:])
    np.maximum(wide[:, :-1], flat[:, 1:], out=wide[:, :-1])
    return wide.reshape(values.shape)


def rhythm(powers: Floats, known: Mask) -> list[Floats]:
    """Features of amplitude modulation, from (windows, bands, frames). Unknown bands give 0."""
    levels = np.log(powers + TINY**2) * known[..., None]
    ranked = quantiles(levels, _SHARES)
    middle = ranked[..., :1]
    spread = np.log1p(2 * np.abs(ranked[..., 1:] - middle)).mT

    # Limited, so that one bang does not hide a faint beat.
    moves = (levels - middle).clip(-2, 2)
    moves -= mean(moves)[..., None]
    # NumPy transforms several rows at once only if it need not pad them.
    padded = np.zeros((*known.shape, _SIZE), np.float32)
    padded[..., : moves.shape[-1]] = moves
    sizes = np.abs(np.fft.rfft(padded, norm="forward")) * (_SIZE / moves.shape[-1] ** 0.5)
    spectra = sizes * sizes
    depths = np.log1p(3 * np.sqrt(spectra @ _RATES.means))

    # A beat is the same in neighbouring bands, and noise is not.
    peaks = spectra / (smoothed(sizes, 25)[0] ** 2 + TINY)
    beats = np.log1p(_BEATS.peaks(peaks[:, 1:] + peaks[:, :-1]) / 8)
    norms = np.sqrt(np.vecdot(moves, moves)) + TINY
    units = moves / norms[..., None]
    return [spread, depths, 2 * beats, 2 * np.vecdot(units[:, 1:], units[:, :-1])]
