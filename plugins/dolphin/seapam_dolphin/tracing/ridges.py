"""The points at which the network hears a line."""

from typing import NamedTuple

import numpy as np

from seapam import Floats, Ints
from seapam_dolphin.tracing import cells

_LEAST_RIDGE = -1.0
_MOST_OFFSET = 0.8  # a cell that points further away is describing its neighbour's line
_SAME_CELLS = 0.55


class Points(NamedTuple):
    """In order of frame, then position."""

    frame: Ints
    position: Floats
    slope: Floats
    ridge: Floats  # logits
    whistle: Floats

    def take(self, indices: Ints) -> "Points":
        return Points._make(values[indices] for values in self)


def ridge_points(outputs: Floats) -> Points:
    """One point for each line in each frame, from one block's (steps, outputs)."""
    patches = cells.as_patches(outputs)
    # Comparing every field is faster than picking one out. A patch's eight answers are one word.
    heard = patches > _LEAST_RIDGE
    words = heard.reshape(*heard.shape[:3], -1).view(np.uint64)[:, :, cells.RIDGE, 0]
    step, band = np.nonzero(words)
    patch, frame, cell = np.nonzero(heard[step, band, cells.RIDGE])
    step, band = step[patch], band[patch]
    ridge, whistle, offset, slope = patches[step, band, :, frame, cell].astype(float).T
    points = Points(
        step * cells.PATCH[0] + frame,
        band * cells.PATCH[1] + cell + 0.5 + offset,
        cells.SLOPE_UNIT * np.sinh(np.clip(slope, -5, 5)),
        ridge,
        whistle,
    ).take(np.flatnonzero(np.abs(offset) <= _MOST_OFFSET))
    points = points.take(np.lexsort((points.position, points.frame)))
    gaps = np.diff(points.position, prepend=0)
    is_new = np.diff(points.frame, prepend=-1) > 0
    is_new |= gaps > _SAME_CELLS + 0.3 * np.abs(points.slope)
    return points.take(np.lexsort((-points.ridge, is_new.cumsum()))[is_new])
