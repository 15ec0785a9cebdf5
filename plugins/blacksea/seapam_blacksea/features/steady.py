"""Features of what lasts the whole window, which tell a vessel from calls and from hum.

A call lifts the spectrum for a second or two, so it is missing from the floor: the lower of two
successive quarters of the window. A recorder's hum is one harmonic series over smooth noise.
"""

from functools import cache

import numpy as np

from seapam import Floats
from seapam_blacksea.features.bands import ROUNDING, TINY, FeatureBands, mean, median, smoothed
from seapam_blacksea.features.spectrum import FINE_BANDS, FINE_HZ, WIDE_BANDS, ripples

_CAP = 0.25  # nepers over the spectrum around it, at which a line is cut off
_LINE = 0.3  # nepers, which noise alone seldom keeps up
_MAINS_HZ = (50, 60)
_PITCHES_HZ = np.arange(24, 70, 0.25)
_COMB = slice(8, 425)
_SIZE = 1280
_CELL_MS = 4
_BEATS = FeatureBands(np.arange(_SIZE // 2 + 1) * 1000 / _CELL_MS / _SIZE, (1.5, 8, 25, 60, 120))


def floors(quarters: Floats) -> Floats:
    """Each half window's floor, from (windows, 4, frequencies) log magnitudes."""
    return np.minimum(quarters[:, 0::2], quarters[:, 1::2])


def low_floor(halves: Floats, top_hz: Floats) -> list[Floats]:
    """The ripple between the floor's lines, and the lines that are not a hum's."""
    around = smoothed(halves, 21)[0]
    capped = np.minimum(halves, around + _CAP)
    smooth = smoothed(capped, 1, 9, 5, 25, 17, 81, 15)
    excess = mean((halves - smooth[-1]).mT)
    lines = 3 * (excess - _LINE).clip(0, 1 / 3)
    teeth, evened = _combs()
    fits = lines[:, _COMB] @ evened
    off_comb = lines * ~teeth[fits.argmax(axis=1)]
    off_mains = lines * ~teeth[np.searchsorted(_PITCHES_HZ, _MAINS_HZ)][:, None]
    counts = np.array([lines, off_comb, off_mains.min(axis=0)]) @ FINE_BANDS.sums
    # Only echoes cut notches, so they show a vessel even where its lines are few.
    depths = (smooth[3] - smooth[2]).min(axis=1).clip(0, 1)
    features = [
        *ripples(smooth[:-1], FINE_BANDS),
        *np.log1p(counts),
        8 * np.sqrt(np.square(depths) @ FINE_BANDS.means),
        4 * np.sqrt(np.abs(around[:, 0] - around[:, 1]) @ FINE_BANDS.means),
    ]
    known = FINE_BANDS.recorded(top_hz)
    return [(np.array(features) * known).swapaxes(0, 1), np.log1p(fits.max(axis=1).clip(0))]


def high_floor(halves: Floats, top_hz: Floats) -> list[Floats]:
    """The ripple between the floor's lines above 1.5 kHz."""
    capped = np.minimum(halves, smoothed(halves, 7)[0] + _CAP / 2)
    found = ripples(smoothed(capped, 1, 5, 3, 13), WIDE_BANDS)
    return [*(2 * found * WIDE_BANDS.recorded(top_hz / 1.05))]


def fast_beats(powers: Floats, top_hz: Floats) -> list[Floats]:
    """The lines in the envelope of the noise from 2 to 7 kHz, as in DEMON analysis.

    `powers` are (windows, milliseconds). A small boat's propeller beats too fast for `rhythm`.
    """
    cells = mean(powers.reshape(len(powers), -1, _CELL_MS))
    usual = median(cells[:, ::4]) + ROUNDING**2 * cells.max(axis=1, keepdims=True) + TINY**2
    moves = (cells / usual).clip(0, 3)
    padded = np.zeros((len(cells), _SIZE), np.float32)
    padded[:, : cells.shape[1]] = moves - mean(moves)[:, None]
    sizes = np.abs(np.fft.rfft(padded, norm="forward"))
    peaks = sizes / (smoothed(sizes, 41)[0] + TINY)
    known = top_hz[:, None] > 3500
    return [2 * np.log1p((_BEATS.peaks(peaks) - 2).clip(0)) * known]


@cache
def _combs() -> tuple[np.ndarray, Floats]:
    """Each pitch's harmonics as a (pitches, FINE_HZ) mask, and as (_COMB, pitches) with mean 0."""
    ratios = FINE_HZ / _PITCHES_HZ[:, None]
    numbers = np.maximum(ratios.round(), 1)
    teeth = np.abs(ratios - numbers) * _PITCHES_HZ[:, None] < 3.5 + numbers / 8
    used = teeth[:, _COMB].T
    return teeth, (used - used.mean(axis=0)).astype(np.float32)
