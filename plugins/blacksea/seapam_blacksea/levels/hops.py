"""What every sample tells, for each half second: a hop."""

from typing import NamedTuple

import numpy as np

from seapam import Floats, Mask
from seapam.tools.signal import CELLS_PER_S

_CELLS = CELLS_PER_S // 2
_RAIL, _NEAR_RAIL = 1 - 2**-15, 0.99


class Hop(NamedTuple):
    heard_s: float = 0
    mean: float = 0
    variance: float = 0
    peak: float = 0
    clipped: bool = False
    is_whole: bool = False  # only one that was heard whole can be in a window


def hops_of(samples: Floats, rate_hz: int, heard: Mask, clipped: Mask) -> list[Hop]:
    """From audio that starts on a second, and which of its cells were heard and clipped."""
    seconds, count = len(samples) // rate_hz, -(-len(heard) // _CELLS)
    rows, hops = samples[: seconds * rate_hz].reshape(seconds, rate_hz), [Hop()] * count
    if rate_hz % 2:
        for half, own in enumerate(np.hsplit(rows, [rate_hz // 2])):
            hops[half : 2 * seconds : 2] = _measured(own, rate_hz)
    else:
        hops[: 2 * seconds] = _measured(rows.reshape(2 * seconds, rate_hz // 2), rate_hz)
    partial = _hops_with(~heard)
    for hop in partial.union(range(2 * seconds, count)):
        start, stop = hop * rate_hz // 2, (hop + 1) * rate_hz // 2
        own = samples[start:stop]
        if hop in partial:
            own = own[heard[hop * _CELLS + np.arange(len(own)) * CELLS_PER_S // rate_hz]]
        [found] = _measured(own[None], rate_hz) if len(own) else [Hop()]
        hops[hop] = found._replace(is_whole=found.is_whole and len(own) == stop - start)
    for hop in _hops_with(clipped & heard):
        hops[hop] = hops[hop]._replace(clipped=hops[hop].heard_s > 0)
    return hops


def _hops_with(cells: Mask) -> set[int]:
    return {cell // _CELLS for cell in cells.nonzero()[0].tolist()}


def _measured(rows: Floats, rate_hz: int) -> list[Hop]:
    count, hops = rows.shape[1], []
    # Single precision is exact enough once a rough mean has been taken out. One that is itself a
    # sample leaves whole steps of the converter, which add up without rounding.
    some = np.sort(rows[:, :: 1 + count // 64])
    roughs = some[:, some.shape[1] // 2]
    centred = rows - roughs[:, None]
    sums = np.einsum("hi->h", centred), np.vecdot(centred, centred)
    figures = np.array([rows.min(axis=1), rows.max(axis=1), roughs, *sums])
    for low, high, rough, rest, squares in figures.T.tolist():
        mean, variance = rough + rest / count, max(0, squares / count - (rest / count) ** 2)
        furthest, peak = max(high, -low), max(high - mean, mean - low)
        # Only floating point goes further than 1.
        is_stuck = furthest <= 1 and abs(low + high) / 2 >= _NEAR_RAIL
        on_rail = _RAIL <= furthest <= 1
        hops.append(
            Hop() if is_stuck else Hop(count / rate_hz, mean, variance, peak, on_rail, True)
        )
    return hops
