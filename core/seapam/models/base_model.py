"""The base model: one small pretrained network, from which a detector of any call starts."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from seapam.base.arrays import Floats
from seapam.features.scaled import FRAMES_PER_CALL, ScaledSpectrogram
from seapam.models.call_finder import CallFinder
from seapam.models.pretrained import Pretrained
from seapam.spec.recipe import Recipe, Training

if TYPE_CHECKING:
    from flax import nnx

BASE_FOLDER = Path(__file__).with_name("base")


@dataclass(frozen=True)
class BaseCallFinder(CallFinder):
    """The base model's network. Its outputs are a `CallFinder`'s."""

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

        return BaseCallFinderModule(self, frame_shape[0], labels + 2, nnx.Rngs(seed))


def base_recipe(band_hz: tuple[float, float], call_s: float) -> Recipe:
    """The recipe that fine-tunes the base model for calls in this band, of this typical length."""
    featuriser = ScaledSpectrogram.for_call(band_hz, call_s)
    example_s = ceil(3 * FRAMES_PER_CALL * featuriser.frame_s)
    return Recipe(
        name="default",
        featuriser=featuriser,
        network=BaseCallFinder(),
        training=Training(example_s, 32, 1e-3, epochs=6, patience=None, cross_validate_under=150),
        pretrained=Pretrained(str(BASE_FOLDER / "weights.safetensors"), _assign_to_every_label),
    )


def _assign_to_every_label(module: "nnx.Module", tensors: Mapping[str, Floats]) -> None:
    """Set a module to the base model's weights. Each label starts as its output for any call."""
    from seapam.models.folder import assign_weights

    labels = module.head.out_features - 2  # type: ignore[attr-defined]
    head = {
        name: np.repeat(tensors[name], [labels, 1, 1], axis=-1)
        for name in ("head.kernel", "head.bias")
    }
    assign_weights(module, {**tensors, **head})
