"""The base model: one small pretrained network, from which a detector of any call starts."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from seapam.base.arrays import Floats
from seapam.features.scaled import BINS, FRAMES_PER_CALL, ScaledSpectrogram
from seapam.models.call_finder import NO_LOGIT, CallFinder, extent_loss, worst_step_loss
from seapam.spec.recipe import Recipe, Training

if TYPE_CHECKING:
    import jax
    from flax import nnx

BASE_FOLDER = Path(__file__).with_name("base")

_ANY_CALL_SHARE = 0.3  # of the output for any call, which each label starts with
# The loss takes logits to be this much larger than they are. Otherwise a few labels would drive
# scores so near to 0 and 1 that they could no longer rank sounds.
_TEMPERATURE = 1.5
_LONG_CALL_DILATIONS = (1, 2, 4, 8)


@dataclass(frozen=True)
class BaseCallFinder(CallFinder):
    """The base model's network, which is built with the base model's weights.

    With other `channels` or `width`, or on frames of another shape, its weights are random.
    """

    name: ClassVar[str] = "base-call-finder"

    channels: tuple[int, ...] = (16, 32, 32, 32, 64)
    width: int = 128
    dilations: tuple[int, ...] = (1, 2)
    past_dilations: tuple[int, ...] = ()

    def lag_s(self, frame_s: float) -> float:
        wide_layers = len(self.channels) - 2  # each sees one step more
        return super().lag_s(frame_s) + wide_layers * self.stride * frame_s

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam.models.call_finder_layers import BaseCallFinderModule
        from seapam.models.folder import assign_weights

        module = BaseCallFinderModule(self, frame_shape[0], labels + 2, nnx.Rngs(seed))
        if self.is_pretrained(frame_shape):
            assign_weights(module, self._base_weights(labels))
        return module

    def is_pretrained(self, frame_shape: tuple[int, ...]) -> bool:
        """Whether the base model's weights fit this network on such frames."""
        layers = replace(self, dilations=self.dilations[:2])
        return layers == BaseCallFinder() and frame_shape == (BINS,)

    def _base_weights(self, labels: int) -> dict[str, Floats]:
        """The base model's weights, with an output for each label. Added layers do nothing yet."""
        from safetensors.numpy import load_file

        tensors = load_file(BASE_FOLDER / "weights.safetensors")
        for name in ("head.kernel", "head.bias"):
            any_call, extent = np.split(tensors[name], [1], axis=-1)
            presence = np.repeat(_ANY_CALL_SHARE * any_call, labels, axis=-1)
            tensors[name] = np.concatenate([presence, extent], axis=-1)
        for index in range(len(BaseCallFinder.dilations), len(self.dilations)):
            tensors[f"context.{index}.kernel"] = np.zeros_like(tensors["context.0.kernel"])
            # Just above zero, or its ReLU would pass no gradient.
            tensors[f"context.{index}.bias"] = np.full(self.width, 0.01, np.float32)
        return tensors

    def loss(self, outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
        """Cross-entropy of an example's calls and of its worst false alarm, and loss for extent.

        A weak label is judged by its best step. A detection is a peak, so the background is
        judged by its highest step too, and the many easy steps do not dilute it.
        """
        import jax
        import jax.numpy as jnp

        logits = _TEMPERATURE * outputs[..., :-2]
        present, weak_ids = jnp.split(targets[..., :-4], 2, axis=-1)
        background = worst_step_loss(logits, targets)
        weak = jax.vmap(jax.vmap(_best_step_loss, in_axes=1))(logits, weak_ids)
        marked = (jax.nn.softplus(-logits) * present).sum(1) / jnp.maximum(present.sum(1), 1)
        extent = extent_loss(outputs, targets).sum(1) / jnp.maximum(targets[..., -1].sum(1), 1)
        return (background + weak + marked).sum(-1).mean() + 0.5 * extent.mean()


def _best_step_loss(logits: "jax.Array", numbers: "jax.Array") -> "jax.Array":
    """The cross-entropy of the best step under each numbered weak label, summed."""
    import jax
    import jax.numpy as jnp

    is_under = numbers == jnp.arange(1, len(numbers) + 1)[:, None]
    best = jnp.where(is_under, logits, NO_LOGIT).max(axis=1)
    return (jax.nn.softplus(-best) * is_under.any(axis=1)).sum()


def base_recipe(band_hz: tuple[float, float], call_s: float) -> Recipe:
    """The recipe that fine-tunes the base model for calls in this band, of this typical length."""
    featuriser, network = ScaledSpectrogram.for_call(band_hz, call_s), BaseCallFinder()
    scale_s = FRAMES_PER_CALL * featuriser.frame_s
    if call_s > 1.5 * scale_s:  # the network must see more frames to see a whole call
        network, scale_s = replace(network, dilations=_LONG_CALL_DILATIONS), call_s
    training = Training(
        example_s=8 * scale_s,
        shortest_example_s=2.5 * scale_s,
        batch_size=32,
        learning_rate=3e-3,
        optimiser="adamw",
        weight_decay=0.05,
        epochs=18,
        warm_up_epochs=2,
        patience=None,
        fewest_examples=400,
        hard_share=0.1,
        even_recordings=True,
        body_rate=0.6,
        few_calls=100,
        augment_frames=True,
        cross_validate_under=150,
    )
    return Recipe("default", featuriser, network, training)
