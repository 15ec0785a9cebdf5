"""The convolutional layers of `PaperCnn`."""

from collections.abc import Sequence
from itertools import pairwise

import jax
from flax import nnx

_MOMENTUM = 0.9  # at Keras's 0.99 the running statistics trail the weights by hundreds of steps


class _Layer(nnx.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, rngs: nnx.Rngs) -> None:
        self.conv = nnx.Conv(inputs, outputs, (kernel, kernel), rngs=rngs)
        self.norm = nnx.BatchNorm(outputs, momentum=_MOMENTUM, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        # ReLU and max-pooling commute, and pooling first leaves a quarter of the values.
        return self.norm(nnx.relu(self._pool(self.conv(x))))

    def _pool(self, x: jax.Array) -> jax.Array:
        """One result in two ways: the first exports well, the second trains faster on a CPU."""
        if self.norm.use_running_average:
            return nnx.max_pool(x, window_shape=(2, 2), strides=(2, 2))
        images, height, width, maps = x.shape
        return x.reshape(images, height // 2, 2, width // 2, 2, maps).max(axis=(2, 4))


class CnnBody(nnx.Module):
    """Layers of convolution, ReLU, 2 × 2 max-pooling and batch normalisation."""

    def __init__(self, widths: Sequence[int], kernel: int, rngs: nnx.Rngs) -> None:
        self.layers = nnx.List(_Layer(*pair, kernel, rngs) for pair in pairwise(widths))

    def __call__(self, images: jax.Array) -> jax.Array:
        for layer in self.layers:
            images = layer(images)
        return images
