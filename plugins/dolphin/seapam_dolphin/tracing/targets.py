"""The grid of cells on which the network answers, its training targets, and its loss.

Positions are in cells, from the bottom of the lowest, which is at `low_hz`.
Slopes are in cells per frame.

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

CELL_HZ, CELLS = 375.0, 60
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


def position(frequency_hz: Any, low_hz: float) -> Any:
    return (frequency_hz - low_hz) / CELL_HZ


def frequency_hz(position: Any, low_hz: float) -> Any:
    return low_hz + position * CELL_HZ


def as_patches(outputs: Any) -> Any:
    """(..., steps, outputs) to (..., patches in time, in frequency, FIELDS, *PATCH)."""
    return outputs.reshape(*outputs.shape[:-2], -1, CELLS // PATCH[1], FIELDS, *PATCH)


def targets(marks: Sequence[Mark], frames: int, frame_s: float, low_hz: float) -> Floats:
    """(frames, lines + 1, 4): each line's position, slope, kind and SLOPE; then the flags."""
    lines, used = np.zeros((frames, _LINES + 1, 4), np.float32), np.zeros(frames, int)
    flags = np.tile(np.array([1, 0, 0, 0], np.float32), (frames, 1))
    times_s = (np.arange(frames) + 0.5) * frame_s
    for mark in marks:
        inside = np.flatnonzero((times_s >= mark.start_s) & (times_s <= mark.end_s))
        if mark.contour:
            along_s = np.linspace(mark.start_s, mark.end_s, len(mark.contour))
            positions = position(np.asarray(mark.contour), low_hz)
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
    lines[..., 3] = np.arcsinh(lines[..., 1] / SLOPE_UNIT)
    lines[:, _LINES] = flags
    return lines


def loss(outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
    """The mean loss per frame. Cells beside a line are not scored, as either may claim it.

    Arrays are (*PATCH, batch, patches in time, in frequency), so that each field is contiguous. The
    barriers make XLA write them out so, which on a CPU is several times faster than fusing.
    """
    import jax.numpy as jnp
    from jax.lax import optimization_barrier
    from optax import huber_loss

    by_field = optimization_barrier(as_patches(outputs).transpose(3, 4, 5, 0, 1, 2))
    fields = [field[0] for field in jnp.split(by_field, FIELDS)]
    ridge, whistle, offset, slope = optimization_barrier(fields)
    rows = targets.reshape(len(outputs), -1, PATCH[0], 1, 1, _LINES + 1, 4)
    rows = optimization_barrier(rows.transpose(5, 6, 2, 3, 0, 1, 4))
    scored, untraced, somewhere, other_lines = rows[_LINES]
    above, slopes, squashed, kinds = optimization_barrier(_nearest_lines(rows[:_LINES]))

    beside = jnp.abs(above) <= 1.1 + 0.4 * jnp.abs(slopes)
    on_line = (jnp.abs(above) <= 0.5) & (kinds != _DOUBTFUL)
    on_fundamental = on_line & (kinds == _FUNDAMENTAL)
    clear = ~beside * scored
    # If a pinger had to be no ridge, the level parts of whistles would be lost with it.
    unlined = clear * (1 - 0.98 * other_lines)
    total = _cross_entropy(ridge, on_line) * jnp.where(on_line, 1, unlined)
    weights = clear + _HARMONIC_WEIGHT * (beside & (kinds == _HARMONIC)) * scored
    weights += (beside & (kinds == _MACHINE)) * scored
    total += _cross_entropy(whistle, on_fundamental) * jnp.where(on_fundamental, 1, weights)

    misplaced = huber_loss(offset, above * beside, delta=0.1) / 0.1
    misplaced += huber_loss(slope, squashed, delta=0.1) / 0.2
    total += misplaced * (beside & (kinds != _DOUBTFUL)) * jnp.where(on_line, 1, 0.3)

    best = jnp.minimum(ridge, whistle).max(axis=(1, 4), keepdims=True)  # of each frame
    in_time = (0, 1, 3, 4)
    best_somewhere = jnp.where(somewhere > 0, best, -1e4).max(in_time)
    weak_label_loss = _cross_entropy(best_somewhere, 1.0) * somewhere.max(in_time)
    summed = total.sum() + (_cross_entropy(best, 1.0) * untraced).sum()
    return (summed + _WEAK_LABEL_FRAMES * weak_label_loss.sum()) / best.size


def _nearest_lines(lines: "jax.Array") -> list["jax.Array"]:
    """For each cell, the nearest line: its height over the centre, slope, SLOPE and kind."""
    import jax.numpy as jnp

    centres = (np.arange(CELLS) + 0.5).reshape(-1, PATCH[1]).T[:, None, None]
    nearest = list(jnp.array([1e3, 0, 0, _NONE]))
    for place, slope, kind, squashed in lines:
        line = place - centres, slope, squashed, kind
        is_nearer = (kind != _NONE) & (jnp.abs(line[0]) < jnp.abs(nearest[0]))
        nearest = [jnp.where(is_nearer, *pair) for pair in zip(line, nearest, strict=True)]
    return nearest


def _cross_entropy(logits: "jax.Array", truth: Any) -> "jax.Array":
    """Sigmoid cross-entropy. Optax's uses `log1p`, which XLA does not vectorise on a CPU."""
    import jax.numpy as jnp

    size = jnp.abs(logits)
    return (size + logits) / 2 - logits * truth + jnp.log(1 + jnp.exp(-size))
