"""The convolutional layers of `ManateeCnn`."""

from collections.abc import Sequence
from itertools import pairwise

import jax
from flax import nnx

from seapam.tools.networks import max_pooled

_MOMENTUM = 0.9  # at Keras's 0.99 the running statistics trail the weights by hundreds of steps


class _Layer(nnx.Module):
    """Convolution, ReLU, max-pooling and batch normalisation."""

    def __init__(self, inputs: int, outputs: int, kernel: int, rngs: nnx.Rngs) -> None:
        self.conv = nnx.Conv(inputs, outputs, (kernel, kernel), rngs=rngs)
        self.norm = nnx.BatchNorm(outputs, momentum=_MOMENTUM, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        # ReLU and max-pooling commute, and pooling first leaves a quarter of the values.
        pooled = max_pooled(self.conv(x), training=not self.norm.use_running_average)
        return self.norm(nnx.relu(pooled))


class ManateeCnnBody(nnx.Module):
    """Layers of convolution, ReLU, 2 × 2 max-pooling and batch normalisation."""

    def __init__(self, widths: Sequence[int], kernel: int, rngs: nnx.Rngs) -> None:
        self.layers = nnx.List(_Layer(*pair, kernel, rngs) for pair in pairwise(widths))

    def __call__(self, images: jax.Array) -> jax.Array:
        for layer in self.layers:
            images = layer(images)
        return images
