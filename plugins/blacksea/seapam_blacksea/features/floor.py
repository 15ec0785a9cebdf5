"""The floor of a window's spectrum: what is left of it without the sounds that come and go.

A call lifts the spectrum for a second or two, so it is missing from the lower of two successive
quarters of the window. A hum's few strong lines are then cut off, which leaves a vessel's ripple.
"""

from typing import NamedTuple

import numpy as np

from seapam import Floats
from seapam_blacksea.features.bands import mean, smoothed
from seapam_blacksea.features.spectrum import FINE_BANDS

_LINE = 0.3  # nepers over the spectrum around it, which noise alone seldom keeps up


class Floor(NamedTuple):
    """Each half window's floor, and its running mean: (windows, 2, frequencies) log magnitudes."""

    levels: Floats
    around: Floats

    @classmethod
    def of(cls, quarters: Floats, width: int) -> "Floor":
        """From each quarter's mean log magnitudes. The running mean is over `width` bins."""
        levels = np.minimum(quarters[:, 0::2], quarters[:, 1::2])
        return cls(levels, smoothed(levels, width)[0])

    def without_lines(self, most: float) -> Floats:
        """The floor, cut off at `most` nepers over its running mean."""
        return np.minimum(self.levels, self.around + most)


def line_counts(fine: Floor, top_hz: Floats) -> Floats:
    """How many lasting lines each band has. A loud one counts for no more than a clear one."""
    lines = 3 * (mean((fine.levels - fine.around).mT) - _LINE).clip(0, 1 / 3)
    return np.log1p(lines @ FINE_BANDS.sums) * FINE_BANDS.recorded(top_hz)
