"""The grid on which the network answers: cells one frame long and four bins high.

Positions are in cells, from the bottom of the lowest. Slopes are in cells per frame.
"""

from typing import Any

LOW_HZ, CELL_HZ, CELLS = 750.0, 375.0, 60
PATCH = (4, 2)
"""The frames and cells that each position of the last layer speaks for."""

FIELDS = 4
RIDGE, WHISTLE, OFFSET, SLOPE = range(FIELDS)
"""Logits for "a line passes here" and "it is a whistle's fundamental, as first heard";
how far above the cell's centre it passes; and asinh(slope / SLOPE_UNIT)."""

SLOPE_UNIT = 0.25


def position(frequency_hz: Any) -> Any:
    return (frequency_hz - LOW_HZ) / CELL_HZ


def frequency_hz(position: Any) -> Any:
    return LOW_HZ + position * CELL_HZ


def as_patches(outputs: Any) -> Any:
    """(..., steps, outputs) to (..., patches in time, in frequency, FIELDS, *PATCH)."""
    return outputs.reshape(*outputs.shape[:-2], -1, CELLS // PATCH[1], FIELDS, *PATCH)
