"""A study's background levels as the rows of its `noise.csv`."""

from math import log10

import numpy as np

from seapam.audio.calibration import Calibration, reference
from seapam.features.background import part_edges_hz
from seapam.results.tables import Noise


def noise_cells(
    noise: Noise, band_hz: tuple[float, float], rate_hz: int, calibration: Calibration | None
) -> tuple[float, int, int, str] | None:
    """The level, the band that it stands for, and its reference. A curve may narrow the band."""
    edges_hz = part_edges_hz(band_hz, rate_hz)
    powers = np.array(noise.powers)
    if calibration:
        known = np.isfinite(calibration.gains(edges_hz))
        powers *= calibration.gains(np.sqrt(edges_hz[1:] * edges_hz[:-1]))
        powers, edges_hz = powers[known[1:] & known[:-1]], edges_hz[known]
    if not powers.sum() > 0:
        return None
    level_db = round(10 * log10(powers.sum()), 1)
    return level_db, round(edges_hz[0]), round(edges_hz[-1]), reference(calibration)
