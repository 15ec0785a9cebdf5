"""The convolutional layers of `PaperCnn` (section 2.6.2)."""

import jax
from flax import nnx

from seapam.tools.networks import max_pooled
from seapam_humpback.paper.standardising import standardised

_BLOCKS = ((16, 6, 0.5), (32, 4, 0.4), (64, 3, 0.3))  # filters, kernel and dropout
_MOMENTUM = 0.9  # at Keras's 0.99 the running statistics trail the weights by hundreds of steps


class _Block(nnx.Module):
    def __init__(
        self, inputs: int, filters: int, kernel: int, dropout: float, rngs: nnx.Rngs
    ) -> None:
        self.conv = nnx.Conv(inputs, filters, (kernel, kernel), padding="VALID", rngs=rngs)
        self.norm = nnx.BatchNorm(filters, momentum=_MOMENTUM, epsilon=1e-3, rngs=rngs)
        self.dropout = nnx.Dropout(dropout, rngs=rngs)


class CnnBody(nnx.Module):
    def __init__(self, shape: tuple[int, ...], rngs: nnx.Rngs) -> None:
        height, width, maps = shape
        blocks = []
        for filters, kernel, dropout in _BLOCKS:
            blocks.append(_Block(maps, filters, kernel, dropout, rngs))
            height, width, maps = (height - kernel + 1) // 2, (width - kernel + 1) // 2, filters
        self.blocks = nnx.List(blocks)
        self.last = nnx.Conv(maps, 64, (3, 3), padding="VALID", rngs=rngs)
        self.dropout = nnx.Dropout(0.2, rngs=rngs)
        self.outputs = (height - 2) * (width - 2) * 64

    def __call__(self, images: jax.Array) -> jax.Array:
        """Flattened, as (images, 1, 1, outputs)."""
        x = standardised(images)
        for block, activation in zip(self.blocks, (nnx.tanh, nnx.relu, nnx.relu), strict=True):
            # Both activations commute with max-pooling, which leaves a quarter of the values.
            x = max_pooled(block.conv(x), training=not block.norm.use_running_average)
            x = block.dropout(block.norm(activation(x)))
        return self.dropout(self.last(x).reshape(-1, 1, 1, self.outputs))
