"""How the level in each band moves: a propeller's beat, a fish's knocks, a wave's swell."""

import numpy as np

from seapam import Floats, Mask
from seapam_blacksea.traits.bands import TINY, Bands, mean, quantiles, smoothed

FRAMES_PER_S = 50

_SHARES = (0.5, 0.1, 0.8, 0.96, 1)
_SIZE = 256
_RATES = Bands(np.arange(_SIZE // 2 + 1) * FRAMES_PER_S / _SIZE, (0.1, 1, 3, 9, 25))
_BEATS = Bands(_RATES.frequencies_hz, (1.5, 8, 25))


def rhythm(powers: Floats, known: Mask) -> list[Floats]:
    """From (windows, bands, frames). Bands that are not `known` give 0."""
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
