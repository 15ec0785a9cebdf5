"""The layers that window classifiers share."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import jax
from flax import nnx


class DenseHead(nnx.Module):
    """The mean of each map, dense layers with ReLU, dropout, and a logit for each class."""

    def __init__(self, sizes: Sequence[int], classes: int, dropout: float, rngs: nnx.Rngs) -> None:
        self.hidden = nnx.List(nnx.Linear(*pair, rngs=rngs) for pair in pairwise(sizes))
        self.dropout = nnx.Dropout(dropout, rngs=rngs)
        # From zero, so that the first steps are not spent on undoing confident guesses.
        self.logits = nnx.Linear(sizes[-1], classes, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def __call__(self, maps: jax.Array) -> jax.Array:
        """(images, height, width, maps) to (images, classes)."""
        x = maps.mean(axis=(1, 2))
        for layer in self.hidden:
            x = nnx.relu(layer(x))
        return self.logits(self.dropout(x))


class WindowModule(nnx.Module):
    """An image classifier, applied to every frame, or to the image that `stem` makes of it."""

    def __init__(self, body: Any, head: DenseHead, stem: Any = None) -> None:
        self.stem, self.body, self.head = stem, body, head

    def __call__(self, frames: jax.Array) -> jax.Array:
        """(batch, frames, *frame_shape) to (batch, frames, classes)."""
        batch, count, *image = frames.shape
        images = frames.reshape(-1, *image)
        logits = self.head(self.body(self.stem(images) if self.stem else images))
        return logits.reshape(batch, count, logits.shape[-1])
