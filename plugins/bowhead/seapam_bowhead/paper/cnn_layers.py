"""The layers of `BowheadCnn`."""

from itertools import pairwise

import jax
import jax.numpy as jnp
from flax import nnx

from seapam.tools.networks import max_pooled

_KERNELS = (7, 5, 5, 3, 3, 3, 3)
CHANNELS = (1, 5, 10, 20, 40, 60, 80, 100)


class BowheadCnnBody(nnx.Module):
    """Seven layers of convolution, ReLU, max-pooling and dropout."""

    def __init__(self, dropout: float, rngs: nnx.Rngs) -> None:
        he = nnx.initializers.he_uniform()
        self.layers = nnx.List(
            nnx.Conv(*pair, (kernel, kernel), kernel_init=he, rngs=rngs)
            for pair, kernel in zip(pairwise(CHANNELS), _KERNELS, strict=True)
        )
        self.dropout = nnx.Dropout(dropout, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        *halving, last = self.layers
        for layer in halving:  # ReLU and max-pooling commute, and pooling first is cheaper
            x = self.dropout(nnx.relu(max_pooled(layer(x), not self.dropout.deterministic)))
        # Six halvings leave 12 × 33. The paper's 11 × 32 is that of a last pooling with stride 1.
        return self.dropout(nnx.relu(nnx.max_pool(last(x), window_shape=(2, 2), strides=(1, 1))))


class OneOutput(nnx.Module):
    """Adds a background logit of 0, so that a softmax equals the paper's one sigmoid."""

    def __init__(self, network: nnx.Module) -> None:
        self.network = network

    def __call__(self, frames: jax.Array) -> jax.Array:
        return jnp.pad(self.network(frames), [(0, 0), (0, 0), (1, 0)])
