"""How the level in each band moves: a propeller's beat, a fish's knocks, a wave's swell."""

import numpy as np

from seapam import Floats, Mask
from seapam_blacksea.traits.bands import TINY, band_means, band_peaks, quantiles, smoothed

_SHARES = (0.5, 0.1, 0.8, 0.96, 1)
_RATES_HZ = (0.1, 1, 3, 9, 25)
_BEATS_HZ = (1.5, 8, 25)
_SIZE_S = 5.12


def rhythm(powers: Floats, frames_per_s: int, known: Mask) -> list[Floats]:
    """From (windows, bands, frames). Bands that are not `known` give 0."""
    levels = np.log(powers + TINY**2) * known[..., None]
    middle, *others = np.moveaxis(quantiles(levels, _SHARES), -1, 0)
    spread = [np.log1p(2 * np.abs(level - middle)) for level in others]

    # Limited, so that one bang does not hide a faint beat.
    moves = np.clip(levels - middle[..., None], -2, 2)
    moves -= moves.mean(axis=-1, keepdims=True)
    size = round(_SIZE_S * frames_per_s)
    rates_hz = np.fft.rfftfreq(size, 1 / frames_per_s)
    spectra = np.abs(np.fft.rfft(moves, size, norm="ortho")) ** 2 * (size / moves.shape[-1])
    depths = np.log1p(3 * np.sqrt(spectra @ band_means(rates_hz, _RATES_HZ)))

    # A beat is the same in neighbouring bands, and noise is not.
    peaks = spectra / (smoothed(np.sqrt(spectra), 25) ** 2 + TINY)
    beats = np.log1p(band_peaks(peaks[:, 1:] + peaks[:, :-1], rates_hz, _BEATS_HZ) / 8)
    units = moves / (np.linalg.norm(moves, axis=-1, keepdims=True) + TINY)
    together = 2 * (units[:, 1:] * units[:, :-1]).sum(axis=-1)
    return [*spread, depths, 2 * beats, together]
