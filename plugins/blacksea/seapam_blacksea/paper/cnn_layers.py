"""The layers of `BlackSeaCnn`, as in the paper's table 2."""

import jax
from flax import nnx

from seapam.tools.networks import max_pooled

_FILTERS, _UNITS = (32, 64, 128), 128
_MOMENTUM = 0.9  # at Keras's 0.99 the running statistics trail the weights by hundreds of steps


class _ConvReluBlock(nnx.Module):
    """Convolution, ReLU, batch normalisation, max-pooling and dropout."""

    def __init__(self, inputs: int, filters: int, rngs: nnx.Rngs) -> None:
        self.conv = nnx.Conv(inputs, filters, (3, 3), padding="VALID", rngs=rngs)
        self.norm = nnx.BatchNorm(filters, momentum=_MOMENTUM, epsilon=1e-3, rngs=rngs)
        self.dropout = nnx.Dropout(0.25, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        x = self.norm(nnx.relu(self.conv(x)))
        return self.dropout(max_pooled(x, training=not self.norm.use_running_average))


class _NormalisedHead(nnx.Module):
    """One hidden dense layer, and the logits."""

    def __init__(self, inputs: int, classes: int, rngs: nnx.Rngs) -> None:
        self.dense = nnx.Linear(inputs, _UNITS, rngs=rngs)
        self.norm = nnx.BatchNorm(_UNITS, momentum=_MOMENTUM, epsilon=1e-3, rngs=rngs)
        self.dropout = nnx.Dropout(0.5, rngs=rngs)
        self.logits = nnx.Linear(_UNITS, classes, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.logits(self.dropout(self.norm(nnx.relu(self.dense(x)))))


class CnnModule(nnx.Module):
    """Three convolutional blocks and a dense head."""

    def __init__(self, shape: tuple[int, ...], classes: int, rngs: nnx.Rngs) -> None:
        (height, width, maps), blocks = shape, []
        for filters in _FILTERS:
            blocks.append(_ConvReluBlock(maps, filters, rngs))
            height, width, maps = (height - 2) // 2, (width - 2) // 2, filters
        self.blocks = nnx.List(blocks)
        self.head = _NormalisedHead(height * width * maps, classes, rngs)

    def __call__(self, frames: jax.Array) -> jax.Array:
        """(batch, windows, height, width, 1) to (batch, windows, classes)."""
        batch, count, *image = frames.shape
        x = frames.reshape(-1, *image)
        for block in self.blocks:
            x = block(x)
        logits = self.head(x.reshape(-1, self.head.dense.in_features))
        return logits.reshape(batch, count, logits.shape[-1])
