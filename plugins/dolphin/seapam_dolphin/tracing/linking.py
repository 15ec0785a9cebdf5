"""Points linked into traces: frame to frame, then across crossings and short breaks.

Two ends are linked when each is the other's best match, so every decision is a local one and
does not depend on where a block starts. Times are in frames. The weights in the costs were chosen
on simulated scenes from the validation days and sites.
"""

from typing import NamedTuple

import numpy as np

from seapam import Floats, Ints
from seapam_dolphin.tracing.targets import PATCH, RIDGE, SLOPE_UNIT, as_patches, frequency_hz
from seapam_dolphin.tracing.traces import ABSENT, Trace

_LEAST_RIDGE = -1.0
_MOST_OFFSET = 0.8  # a cell that points further away is describing its neighbour's line
_SAME_CELLS = 0.55

LONGEST = 480
"""Of a longer trace, only this much of its end is kept."""


_SHORTEST = 7
_LEAST_PIECE = 3
_END = 4  # the points that say where a piece is heading
_LONGEST_GAP = 20
_OVERLAP = 3
_HIGHEST_STEP = 10  # cells
LOOK_AHEAD = 3 * _LONGEST_GAP + _END

_HOPELESS = -3.5


class Points(NamedTuple):
    """Points on ridges, in order of frame and then position."""

    frame: Ints
    position: Floats
    slope: Floats
    ridge: Floats  # logits
    whistle: Floats

    def take(self, indices: Ints) -> "Points":
        return Points._make(values[indices] for values in self)


def ridge_points(outputs: Floats) -> Points:
    """One point for each line in each frame, from one block's (steps, outputs)."""
    patches = as_patches(outputs)
    # Comparing every field is faster than picking one out. A patch's eight answers are one word.
    is_above = patches > _LEAST_RIDGE
    words = is_above.reshape(*is_above.shape[:3], -1).view(np.uint64)[:, :, RIDGE, 0]
    step, band = np.nonzero(words)
    patch, frame, cell = np.nonzero(is_above[step, band, RIDGE])
    step, band = step[patch], band[patch]
    ridge, whistle, offset, slope = patches[step, band, :, frame, cell].astype(float).T
    points = Points(
        step * PATCH[0] + frame,
        band * PATCH[1] + cell + 0.5 + offset,
        SLOPE_UNIT * np.sinh(np.clip(slope, -5, 5)),
        ridge,
        whistle,
    ).take(np.flatnonzero(np.abs(offset) <= _MOST_OFFSET))
    points = points.take(np.lexsort((points.position, points.frame)))
    gaps = np.diff(points.position, prepend=0)
    is_new = np.diff(points.frame, prepend=-1) > 0
    is_new |= gaps > _SAME_CELLS + 0.3 * np.abs(points.slope)
    return points.take(np.lexsort((-points.ridge, is_new.cumsum()))[is_new])


def traces(points: Points) -> list[Trace]:
    """The points linked into traces, in order of their first frames."""
    order, starts = _chains(_next_points(points))
    sizes = np.diff(starts, append=len(order))
    starts, sizes = starts[sizes >= _LEAST_PIECE], sizes[sizes >= _LEAST_PIECE]
    if not len(starts):
        return []
    points = points.take(order)
    pieces, firsts = _chains(_next_pieces(points, starts, sizes))
    found = []
    for chain in np.split(pieces, firsts[1:]):
        if sizes[chain].sum() < _SHORTEST:
            continue
        members = np.concatenate([np.arange(starts[i], starts[i] + sizes[i]) for i in chain])
        if points.whistle[members].max() > _HOPELESS:
            found.append(_trace(points.take(members)))
    return found


def _trace(points: Points) -> Trace:
    """The trace through these points, one to a frame, without its doubtful ends."""
    points = points.take(np.unique(points.frame, return_index=True)[1])
    firm = np.flatnonzero(points.ridge >= 0)
    if len(firm) > 2:
        points = points.take(np.arange(firm[0], firm[-1] + 1))
    frames = np.arange(points.frame[0], points.frame[-1] + 1)
    logits = np.full(len(frames), ABSENT)
    logits[points.frame - frames[0]] = points.whistle
    hz = frequency_hz(np.interp(frames, points.frame, points.position))
    return Trace(int(frames[-LONGEST:][0]), int(frames[-1]) + 1, hz[-LONGEST:], logits[-LONGEST:])


def _next_points(points: Points) -> Ints:
    """Each point's successor in the next frame, or -1."""
    this, other = _pairs(points.frame, points.frame + 1, points.frame + 1)
    before, after = points.slope[this], points.slope[other]
    astray = np.abs(points.position[other] - points.position[this] - (before + after) / 2)
    steep = (np.abs(before) + np.abs(after)) / 2
    cost = (astray + 0.5 * np.abs(after - before)) / (0.5 + 0.8 * steep)
    return _best_matches(this, other, cost, len(points.frame))


def _next_pieces(points: Points, starts: Ints, sizes: Ints) -> Ints:
    """Each piece's successor, or -1.

    A piece goes on along its own heading, or steps straight to another frequency.
    """
    lasts, inward = starts + sizes - 1, np.minimum(np.arange(_END), sizes[:, None] - 1)
    tails, heads, ends = lasts[:, None] - inward, starts[:, None] + inward, points.frame[lasts]
    this, other = _pairs(points.frame[starts], ends + 1 - _OVERLAP, ends + _LONGEST_GAP)
    gap = points.frame[starts[other]] - ends[this]
    rise = points.position[starts[other]] - points.position[lasts[this]]
    before, after = points.slope[tails].mean(axis=1)[this], points.slope[heads].mean(axis=1)[other]
    steep = (np.abs(before) + np.abs(after)) / 2
    astray = np.abs(rise - gap * (before + after) / 2)
    going_on = astray / (1.8 + 0.05 * gap + (1.5 + 0.5 * gap) * steep)
    going_on += 0.25 * np.abs(after - before) / (0.4 + steep) + 0.5 * gap / _LONGEST_GAP
    stepping = 0.5 + 0.5 * np.hypot(rise / _HIGHEST_STEP, gap / 6)
    sure = np.minimum(
        points.ridge[tails].mean(axis=1)[this], points.ridge[heads].mean(axis=1)[other]
    )
    cost = np.minimum(going_on, stepping + 0.12 * np.clip(2 - sure, 0, 3)) + 0.15 * np.clip(
        1 - sure, 0, 2
    )
    cost[(ends[other] <= ends[this]) | (other <= this)] = np.inf
    return _best_matches(this, other, cost, len(starts))


def _pairs(ordered: Ints, earliest: Ints, latest: Ints) -> tuple[Ints, Ints]:
    """Each item, with each index of `ordered` that lies within the item's limits."""
    first = np.searchsorted(ordered, earliest)
    counts = np.searchsorted(ordered, latest, "right") - first
    this = np.repeat(np.arange(len(first)), counts)
    return this, np.arange(len(this)) + np.repeat(first + counts - counts.cumsum(), counts)


def _best_matches(this: Ints, other: Ints, cost: Floats, count: int) -> Ints:
    """Each item's successor or -1, among pairs that cost under 1. Losers get a second round."""
    order = np.flatnonzero(cost < 1)
    order = order[np.argsort(cost[order], kind="stable")]
    this, other = this[order], other[order]
    successor, taken = np.full(count, -1), np.zeros(count, bool)
    for _ in range(2):
        ours, theirs = (np.unique(side, return_index=True)[1] for side in (this, other))
        mutual = np.intersect1d(ours, theirs, assume_unique=True)
        successor[this[mutual]], taken[other[mutual]] = other[mutual], True
        free = (successor[this] < 0) & ~taken[other]
        this, other = this[free], other[free]
    return successor


def _chains(successor: Ints) -> tuple[Ints, Ints]:
    """The items chain by chain, and where each chain starts. Successors have higher indices."""
    root, linked = np.arange(len(successor)), np.flatnonzero(successor >= 0)
    root[successor[linked]] = linked
    while ((further := root[root]) != root).any():
        root = further
    order = np.argsort(root, kind="stable")
    return order, np.flatnonzero(np.diff(root[order], prepend=-1))
