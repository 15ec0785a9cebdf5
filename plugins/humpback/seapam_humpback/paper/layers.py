"""The layers of the two networks that the paper designed (sections 2.6.2 and 2.7.2)."""

from collections.abc import Sequence
from itertools import pairwise

import jax
import jax.numpy as jnp
from flax import nnx

from seapam.tools.networks import max_pooled
from seapam_humpback.paper.recipes import PaperVit

_BLOCKS = ((16, 6, 0.5), (32, 4, 0.4), (64, 3, 0.3))  # filters, kernel and dropout
_MOMENTUM = 0.9  # at Keras's 0.99 the running statistics trail the weights by hundreds of steps


def standardised(images: jax.Array) -> jax.Array:
    """Each of (images, height, width, colours) at mean 0 and deviation 1, as TensorFlow does it."""
    _, height, width, colours = images.shape
    centred = images - images.mean(axis=(1, 2, 3), keepdims=True)
    variance = (centred * centred).mean(axis=(1, 2, 3), keepdims=True)
    return centred / jnp.sqrt(jnp.maximum(variance, 1 / (height * width * colours)))


class _ConvBlockLayers(nnx.Module):
    """The convolution, batch normalisation and dropout of one block."""

    def __init__(
        self, inputs: int, filters: int, kernel: int, dropout: float, rngs: nnx.Rngs
    ) -> None:
        self.conv = nnx.Conv(inputs, filters, (kernel, kernel), padding="VALID", rngs=rngs)
        self.norm = nnx.BatchNorm(filters, momentum=_MOMENTUM, epsilon=1e-3, rngs=rngs)
        self.dropout = nnx.Dropout(dropout, rngs=rngs)


class HumpbackCnnBody(nnx.Module):
    """Three convolutional blocks and a last convolution."""

    def __init__(self, shape: tuple[int, ...], rngs: nnx.Rngs) -> None:
        height, width, maps = shape
        blocks = []
        for filters, kernel, dropout in _BLOCKS:
            blocks.append(_ConvBlockLayers(maps, filters, kernel, dropout, rngs))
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


class _Mlp(nnx.Module):
    """Dense layers with dropout."""

    def __init__(self, sizes: Sequence[int], dropout: float, rngs: nnx.Rngs) -> None:
        self.layers = nnx.List(nnx.Linear(*pair, rngs=rngs) for pair in pairwise(sizes))
        self.dropout = nnx.Dropout(dropout, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        for layer in self.layers:
            x = self.dropout(nnx.gelu(layer(x), approximate=False))
        return x


class _Attention(nnx.Module):
    """As in Keras, every head's keys are as wide as the tokens."""

    def __init__(self, width: int, heads: int, rngs: nnx.Rngs) -> None:
        self.parts = nnx.List(nnx.Linear(width, heads * width, rngs=rngs) for _ in range(3))
        self.dropout = nnx.Dropout(0.1, rngs=rngs)
        self.merge = nnx.Linear(heads * width, width, rngs=rngs)
        self.heads = heads

    def __call__(self, x: jax.Array) -> jax.Array:
        _, tokens, width = x.shape
        queries, keys, values = (
            part(x).reshape(-1, tokens, self.heads, width).transpose(0, 2, 1, 3)
            for part in self.parts
        )
        scores = jnp.matmul(queries, keys.transpose(0, 1, 3, 2)).astype(jnp.float32) / width**0.5
        mixed = jnp.matmul(self.dropout(nnx.softmax(scores)).astype(values.dtype), values)
        return self.merge(mixed.transpose(0, 2, 1, 3).reshape(-1, tokens, self.heads * width))


class _Encoder(nnx.Module):
    """One transformer encoder layer."""

    def __init__(self, width: int, heads: int, rngs: nnx.Rngs) -> None:
        self.norms = nnx.List(nnx.LayerNorm(width, rngs=rngs) for _ in range(2))
        self.attention = _Attention(width, heads, rngs)
        self.mlp = _Mlp((width, 2 * width, width), 0.1, rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        x = x + self.attention(self.norms[0](x))
        return x + self.mlp(self.norms[1](x))


class VitBody(nnx.Module):
    """The vision transformer's layers, from patches to the last hidden layer."""

    def __init__(self, shape: PaperVit, image: tuple[int, ...], rngs: nnx.Rngs) -> None:
        patch, width = (shape.patch, shape.patch), shape.width
        tokens = (image[0] // shape.patch) * (image[1] // shape.patch)
        self.embed = nnx.Conv(image[2], width, patch, patch, padding="VALID", rngs=rngs)
        self.positions = nnx.Param(rngs.uniform((1, tokens, width), minval=-0.05, maxval=0.05))
        self.encoders = nnx.List(_Encoder(width, shape.heads, rngs) for _ in range(shape.depth))
        self.norm = nnx.LayerNorm(width, rngs=rngs)
        self.mlp = _Mlp((width, *shape.dense_units), 0.3, rngs)

    def __call__(self, images: jax.Array) -> jax.Array:
        """To (images, 1, 1, the last dense layer's units)."""
        _, tokens, width = self.positions.shape
        x = self.embed(standardised(images)).reshape(-1, tokens, width) + self.positions[...]
        for encoder in self.encoders:
            x = encoder(x)
        return self.mlp(self.norm(x).mean(axis=1).reshape(-1, 1, 1, width))
