"""The grid of cells on which the network answers, its training targets, and its loss.

Positions are in cells, from the bottom of the lowest. Slopes are in cells per frame.

A mark with a contour is a fundamental; under OTHER, a harmonic; under TONE, a machine's line; and
under UNSURE, a line on which nothing is scored. A mark without one, as people make them, says only
that a fundamental passes somewhere in each of its frames; under OTHER, that no line there is one.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam import OTHER, UNSURE, Floats, Mark

if TYPE_CHECKING:
    import jax

LOW_HZ, CELL_HZ, CELLS = 750.0, 375.0, 60
PATCH = (4, 2)
"""The frames and cells that each position of the last layer speaks for."""


FIELDS = 4
RIDGE, WHISTLE, OFFSET, SLOPE = range(FIELDS)
"""Logits for "a line passes here" and "it is a whistle's fundamental, as first heard";
how far above the cell's centre it passes; and asinh(slope / SLOPE_UNIT)."""


SLOPE_UNIT = 0.25

TONE = "tone"

_LINES = 12  # in one frame; a frame with more is not scored
_NONE, _FUNDAMENTAL, _HARMONIC, _DOUBTFUL, _MACHINE = range(5)
_KINDS = {OTHER: _HARMONIC, UNSURE: _DOUBTFUL, TONE: _MACHINE}
_SCORED, _UNTRACED, _SOMEWHERE, _OTHER_LINES = range(4)
_HARMONIC_WEIGHT = 0.5  # decoding also removes harmonics, by their exact ratio
_WEAK_LABEL_FRAMES = 20


def position(frequency_hz: Any) -> Any:
    return (frequency_hz - LOW_HZ) / CELL_HZ


def frequency_hz(position: Any) -> Any:
    return LOW_HZ + position * CELL_HZ


def as_patches(outputs: Any) -> Any:
    """(..., steps, outputs) to (..., patches in time, in frequency, FIELDS, *PATCH)."""
    return outputs.reshape(*outputs.shape[:-2], -1, CELLS // PATCH[1], FIELDS, *PATCH)


def targets(marks: Sequence[Mark], frames: int, frame_s: float) -> Floats:
    """(frames, lines + 1, 4): each line's position, slope and kind, then the frame's own flags."""
    lines, used = np.zeros((frames, _LINES + 1, 4), np.float32), np.zeros(frames, int)
    flags = np.tile(np.array([1, 0, 0, 0], np.float32), (frames, 1))
    times_s = (np.arange(frames) + 0.5) * frame_s
    for mark in marks:
        inside = np.flatnonzero((times_s >= mark.start_s) & (times_s <= mark.end_s))
        if mark.contour:
            along_s = np.linspace(mark.start_s, mark.end_s, len(mark.contour))
            positions = position(np.asarray(mark.contour))
            slopes = np.gradient(positions, along_s[1] - along_s[0]) * frame_s
            kind = _KINDS.get(mark.label, _FUNDAMENTAL)
            slots = np.minimum(used[inside], _LINES)
            lines[inside, slots, 0] = np.interp(times_s[inside], along_s, positions)
            lines[inside, slots, 1] = np.interp(times_s[inside], along_s, slopes)
            lines[inside, slots, 2] = kind
            used[inside] += 1
        elif mark.label == OTHER:
            flags[inside, _OTHER_LINES] = 1
        else:
            near = (times_s >= mark.start_s - 0.03) & (times_s <= mark.end_s + 0.03)
            flags[near, _SCORED] = 0
            if mark.label != UNSURE:
                margin = 0 if mark.loose else len(inside) // 8  # people leave some room
                core = inside[margin : len(inside) - margin]
                flags[core, _SOMEWHERE if mark.loose else _UNTRACED] = 1
    flags[used > _LINES, _SCORED] = 0
    lines[:, _LINES] = flags
    return lines


def loss(outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
    """The mean loss per frame. Cells beside a line are not scored, as either may claim it."""
    import jax.numpy as jnp
    from optax import huber_loss, sigmoid_binary_cross_entropy

    batch = len(outputs)
    by_field = as_patches(outputs).transpose(3, 0, 1, 4, 2, 5)
    ridge, whistle, offset, slope = by_field.reshape(FIELDS, batch, -1, CELLS)
    rows = targets.reshape(batch, -1, _LINES + 1, 4)
    scored, untraced, somewhere, other_lines = jnp.moveaxis(rows[:, :, _LINES], -1, 0)
    # Each cell answers for the line that is nearest to it.
    positions, slopes, kinds = jnp.moveaxis(rows[:, :, :_LINES, :3], -1, 0)
    positions, centres = jnp.where(kinds == _NONE, 1e3, positions), jnp.arange(CELLS) + 0.5
    nearest = jnp.abs(positions[..., None] - centres).argmin(axis=2)
    positions, slopes, kinds = (
        jnp.take_along_axis(values, nearest, axis=2) for values in (positions, slopes, kinds)
    )
    above = positions - centres
    beside = jnp.abs(above) <= 1.1 + 0.4 * jnp.abs(slopes)
    on_line = (jnp.abs(above) <= 0.5) & (kinds != _DOUBTFUL)
    on_fundamental = on_line & (kinds == _FUNDAMENTAL)
    clear = ~beside * scored[..., None]
    # If a pinger had to be no ridge, the level parts of whistles would be lost with it.
    unlined = clear * (1 - 0.98 * other_lines[..., None])
    total = sigmoid_binary_cross_entropy(ridge, on_line) * jnp.where(on_line, 1, unlined)
    weights = clear + _HARMONIC_WEIGHT * (beside & (kinds == _HARMONIC)) * scored[..., None]
    weights += (beside & (kinds == _MACHINE)) * scored[..., None]
    total += sigmoid_binary_cross_entropy(whistle, on_fundamental) * jnp.where(
        on_fundamental, 1, weights
    )

    misplaced = huber_loss(offset, above * beside, delta=0.1) / 0.1
    misplaced += huber_loss(slope, jnp.arcsinh(slopes / SLOPE_UNIT), delta=0.1) / 0.2
    total += misplaced * (beside & (kinds != _DOUBTFUL)) * jnp.where(on_line, 1, 0.3)

    best = jnp.minimum(ridge, whistle).max(-1)
    weak_label_loss = sigmoid_binary_cross_entropy(
        jnp.where(somewhere > 0, best, -1e4).max(1), 1.0
    ) * somewhere.max(1)
    per_frame = total.sum(-1) + sigmoid_binary_cross_entropy(best, 1.0) * untraced
    return per_frame.mean() + _WEAK_LABEL_FRAMES * weak_label_loss.mean() / per_frame.shape[1]
