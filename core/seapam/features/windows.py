"""A block as windows that lie end to end."""

from math import ceil

import numpy as np

from seapam.arrays import Floats
from seapam.audio.blocks import CELLS_PER_S, SOUND, Block


def heard_windows(block: Block, window_s: int) -> list[Floats]:
    """Each window's samples, less any silence or damage, which may leave none.

    A tail is moved back to be of full length, so only a block shorter than a window gives less.
    """
    length, windows = window_s * block.rate_hz, []
    for index in range(max(1, ceil(len(block.samples) / length))):
        start = max(0, min(index * length, len(block.samples) - length))
        samples = block.samples[start : start + length]
        first = start * CELLS_PER_S // block.rate_hz
        if (block.cells[first : (index + 1) * window_s * CELLS_PER_S] != SOUND).any():
            samples = samples[block.heard_at((start + np.arange(len(samples))) / block.rate_hz)]
        windows.append(samples)
    return windows
