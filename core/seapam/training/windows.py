"""Audio as separate windows, for a classifier whose windows overlap.

Frame `i` is the image of window `i`, and its mark, from `i` to `i + 1` frames, is that of the whole
window. So the frames can be drawn one by one, as if they did not overlap.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from seapam.arrays import Floats
from seapam.audio.blocks import Block
from seapam.calls import UNSURE, Mark
from seapam.study import Recipe


def window_marks(
    block: Block, marks: Sequence[Mark], recipe: Recipe, labels: Sequence[str]
) -> list[Mark]:
    """A mark for each frame that is not background."""
    frame_s, found = recipe.featuriser.frame_s, []
    starts_s = _starts_s(block, recipe)
    for index, start_s in enumerate(starts_s):
        own = [replace(m, start_s=m.start_s - start_s, end_s=m.end_s - start_s) for m in marks]
        [[background, *shares]] = recipe.network.targets(own, labels, 1, frame_s)
        span_s = index * frame_s, (index + 1) * frame_s
        kinds = [(label, loose) for loose in (False, True) for label in labels]
        held = [Mark(*span_s, *kind) for kind, share in zip(kinds, shares, strict=True) if share]
        if start_s in starts_s[:index] or not (background or held):
            held = [Mark(*span_s, UNSURE)]
        found += held
    return found


def altered_frames(
    block: Block, marks: Sequence[Mark], recipe: Recipe, alter: Callable[[Floats], Floats]
) -> Floats:
    """The frames after `alter` has changed each window alone. `marks` are `window_marks`."""
    featuriser, starts_s = recipe.featuriser, _starts_s(block, recipe)
    length = round(recipe.span * featuriser.frame_s * block.rate_hz)
    unsure = {round(mark.start_s / featuriser.frame_s) for mark in marks if mark.label == UNSURE}
    frames = np.zeros((len(starts_s), *featuriser.frame_shape), np.float32)
    for index, start_s in enumerate(starts_s):
        if index not in unsure:
            window = block.samples[round(start_s * block.rate_hz) :][:length]
            frames[index] = featuriser(Block.of(alter(window), block.rate_hz))[0]
    return frames


def _starts_s(block: Block, recipe: Recipe) -> list[float]:
    """Windows that would run past the end are moved back, so the last ones are the same."""
    frame_s = recipe.featuriser.frame_s
    last_s = max(0.0, block.duration_s - recipe.span * frame_s)
    return [min(index * frame_s, last_s) for index in range(ceil(block.duration_s / frame_s))]
