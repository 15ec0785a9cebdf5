"""A frame-level network whose every step says: a call is here, this long, centred there.

Reading calls from their middles, and not from runs of high scores, keeps calls that touch apart
and a call that fades and returns whole. It also makes each call a local decision, so that
nothing has to be stitched between blocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from seapam.base.arrays import Floats
from seapam.spec.calls import OTHER, UNSURE, Mark
from seapam.spec.recipe import Event

if TYPE_CHECKING:
    import jax
    from flax import nnx

    from seapam.models.call_finder_layers import ConvLayer

NO_LOGIT = -1e4  # in place of steps that a maximum must pass over

_TYPICAL_STEPS = 6  # the length that an output of 0 stands for
_RIVAL_STEPS = 20  # how far apart two steps can be and still describe one call
_MARGIN_STEPS = 2  # between a long call's last steps and those that are too early to speak for it


def conv_layer() -> type["ConvLayer"]:
    """The layer that `CallFinder` is built of, for other networks. This imports Flax."""
    from seapam.models.call_finder_layers import ConvLayer

    return ConvLayer


@dataclass(frozen=True)
class CallFinder:
    """A convolutional network that finds calls in a spectrogram.

    Its outputs per step are a logit for each label, the offset to the call's centre, and the log of
    the call's length.
    """

    name: ClassVar[str] = "call-finder"
    joins: ClassVar[bool] = False
    stride: ClassVar[int] = 4

    channels: tuple[int, ...] = (32, 32, 32, 32)
    width: int = 96
    dilations: tuple[int, ...] = (1, 2, 4, 8)
    past_dilations: tuple[int, ...] = (16,)  # layers that only look back, so add no delay
    # A call that is longer is known by these last steps: at its middle, its end is out of sight.
    last_steps: int | None = None
    silent_steps: int = 0  # added at both ends, so that a clip looks the same alone as in silence
    # The share of the loss at calls' middles that goes to their best steps. The background's worst
    # step then counts too. A detection is a peak, so this suits faint calls whose ends are unclear.
    peak_share: float = 0

    @property
    def _rival_steps(self) -> int:
        """How far apart two steps can be and still describe one call."""
        return _RIVAL_STEPS if self.last_steps is None else self.last_steps + _MARGIN_STEPS

    def reach_s(self, frame_s: float) -> tuple[float, float]:
        step_s = self.stride * frame_s
        after_s = self.lag_s(frame_s) + self._rival_steps * step_s
        return after_s + 2 * sum(self.past_dilations) * step_s, after_s

    def lag_s(self, frame_s: float) -> float:
        # A call's last step overhangs it by up to one step, and the first layers see two more.
        return (3 + sum(self.dilations)) * self.stride * frame_s

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam.models.call_finder_layers import CallFinderModule

        return CallFinderModule(self, frame_shape[0], labels + 2, nnx.Rngs(seed))

    def targets(
        self, marks: Sequence[Mark], labels: Sequence[str], frames: int, frame_s: float
    ) -> Floats:
        """The targets for each step.

        The columns are: each label's presence, the number of each label's weak mark (0 for none),
        the call's offset and log length, and the loss weights of presence and extent.
        """
        step_s = self.stride * frame_s
        steps = np.arange(frames // self.stride) + 0.5
        present, weak_ids = np.zeros((2, len(steps), len(labels)))
        extent = np.zeros((len(steps), 2))
        presence_weight, extent_weight = np.ones(len(steps)), np.zeros(len(steps))
        nearest = np.full(len(steps), np.inf)
        for mark in (mark for mark in marks if mark.label != OTHER):
            offset = (mark.start_s + mark.end_s) / 2 / step_s - steps
            length = max((mark.end_s - mark.start_s) / step_s, 1)
            inside = np.abs(offset) <= length / 2 + 0.5
            target_length = length  # how much of it, back from its end, its steps are drawn from
            if self.last_steps and mark.label != UNSURE and not mark.loose:
                target_length = min(length, self.last_steps)
                inside &= offset + length / 2 <= target_length + _MARGIN_STEPS
            if mark.loose and mark.label != UNSURE:  # under it, the other labels are absent
                weak_ids[inside, labels.index(mark.label)] = 1 + inside.argmax()
                continue
            presence_weight[inside] = 0  # a call's flanks are neither its middle nor background
            if mark.label == UNSURE:
                continue
            apart = np.abs(offset + (length - target_length) / 2)
            present[apart <= max(target_length / 4, 0.75), labels.index(mark.label)] = 1
            is_nearest = inside & (apart < nearest)
            nearest[is_nearest], extent_weight[is_nearest] = apart[is_nearest], 1
            extent[is_nearest, 0] = offset[is_nearest] / _TYPICAL_STEPS
            extent[is_nearest, 1] = np.log(length / _TYPICAL_STEPS)
        presence_weight[present.any(axis=1)] = 1
        return np.column_stack([present, weak_ids, extent, presence_weight, extent_weight]).astype(
            np.float32
        )

    def loss(self, outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
        """Cross-entropy for presence, Huber loss for extent, and a term for weak labels."""
        import jax
        import jax.numpy as jnp
        import optax

        logits, presence_weight = outputs[..., :-2], targets[..., -2]
        present, weak_ids = jnp.split(targets[..., :-4], 2, axis=-1)
        is_known = (weak_ids == 0) | (present > 0)
        weights = is_known * (1 - self.peak_share * present)
        presence = (optax.sigmoid_binary_cross_entropy(logits, present) * weights).sum(-1)
        # Each weak label weighs as a call's middle steps do.
        peaks = jax.vmap(jax.vmap(_weak_label_loss, in_axes=1))(logits, weak_ids).sum(-1)
        if self.peak_share:
            by_label = jax.vmap(_marked_peaks_loss, in_axes=(1, 1, None))
            best = jax.vmap(by_label)(logits, present, targets[..., -1] > 0)
            peaks += self.peak_share * (best + 2 * worst_step_loss(logits, targets)).sum(-1)
        per_step = presence * presence_weight + 0.5 * extent_loss(outputs, targets)
        return per_step.mean() + _TYPICAL_STEPS / 2 * peaks.mean() / per_step.shape[1]

    def decode(self, outputs: Floats, frame_s: float, threshold: float) -> list[Event]:
        """The calls, by non-maximum suppression of the steps that describe the same call.

        Steps that start after a call's end cannot suppress it, so that it can be reported live.
        """
        step_s = self.stride * frame_s
        logits = outputs[:, :-2].max(axis=1).astype(float)
        scores = 0.5 + 0.5 * np.tanh(logits / 2)
        steps = np.flatnonzero(scores >= threshold)
        if not len(steps):
            return []
        centre = steps + 0.5 + _TYPICAL_STEPS * np.clip(outputs[steps, -2], -4, 2)
        half = _TYPICAL_STEPS / 2 * np.exp(np.clip(outputs[steps, -1], -2, 2))
        centre = np.maximum(centre, steps - half)
        rivals = np.searchsorted(steps, steps + self._rival_steps, "right") - np.arange(len(steps))
        early, lag = np.nonzero(np.arange(1, self._rival_steps + 1) < rivals[:, None])
        late = early + 1 + lag
        same = np.abs(centre[late] - centre[early]) < np.maximum(half[late], half[early])
        late_wins = logits[steps[late]] > logits[steps[early]]
        keep = np.ones(len(steps), bool)
        keep[early[same & late_wins & (steps[late] <= centre[early] + half[early])]] = False
        keep[late[same & ~late_wins]] = False
        return [
            Event(
                float((step + 0.5) * step_s),
                float((middle - reach) * step_s),
                float((middle + reach) * step_s),
                int(outputs[step, :-2].argmax()),
                float(scores[step]),
            )
            for step, middle, reach in zip(steps[keep], centre[keep], half[keep], strict=True)
        ]


def extent_loss(outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
    """Each step's Huber loss for its call's offset and length. It is 0 away from marked calls."""
    import optax

    errors = optax.huber_loss(outputs[..., -2:], targets[..., -4:-2], delta=0.1).sum(-1) / 0.1
    return errors * targets[..., -1]


def worst_step_loss(logits: "jax.Array", targets: "jax.Array") -> "jax.Array":
    """The cross-entropy of each example's highest step of background, for each label."""
    import jax
    import jax.numpy as jnp

    present, weak_ids = jnp.split(targets[..., :-4], 2, axis=-1)
    is_background = (targets[..., -2:-1] > 0) & (present == 0) & (weak_ids == 0)
    return jax.nn.softplus(jnp.where(is_background, logits, NO_LOGIT).max(axis=1))


def _marked_peaks_loss(
    logits: "jax.Array", present: "jax.Array", is_in_call: "jax.Array"
) -> "jax.Array":
    """One label's loss in one example, as if each of its marked calls were a weak label."""
    import jax
    import jax.numpy as jnp

    is_first = jnp.diff(is_in_call.astype(int), prepend=0) > 0
    numbers = jnp.cumsum(is_first) * is_in_call
    has_label = jax.ops.segment_max(present, numbers, len(numbers) + 1)[numbers] > 0
    return _weak_label_loss(logits, numbers * has_label)


def _weak_label_loss(logits: "jax.Array", numbers: "jax.Array") -> "jax.Array":
    """A multiple-instance loss for weak labels.

    Under each numbered mark, the best step must be a call. Steps learn by their odds.

    The sum of the odds would not do: many low scores would satisfy it, and none is a detection.
    """
    import jax
    import jax.numpy as jnp

    marks, count = numbers.astype(int), len(numbers) + 1
    fixed = jax.lax.stop_gradient(logits)
    best = jax.ops.segment_max(fixed, marks, count)[marks]
    odds = jnp.exp(fixed - best)
    shares = odds / jax.ops.segment_sum(odds, marks, count)[marks]
    return (shares * jax.nn.softplus(fixed - logits - best) * (marks > 0)).sum()
