"""The convolutional layers of Xception (Chollet, 2017, figure 5)."""

from collections.abc import Sequence
from itertools import pairwise

import jax
from flax import nnx

from seapam.models.conv_layers import Conv, ConvNorm, halved

# The maps into each block, and after each of its convolutions: the entry, middle and exit flows.
_BLOCKS = ((64, 128, 128), (128, 256, 256), (256, 728, 728), *[(728,) * 4] * 8, (728, 728, 1024))
_LAST = (1024, 1536, 2048)


class _Separable(nnx.Module):
    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.depthwise = Conv(inputs, inputs, rngs, 3, groups=inputs)
        self.pointwise = ConvNorm(inputs, outputs, rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.pointwise(self.depthwise(x))


class _Block(nnx.Module):
    """One that widens also halves the height and width."""

    def __init__(self, maps: Sequence[int], rngs: nnx.Rngs) -> None:
        self.layers = nnx.List(_Separable(*pair, rngs) for pair in pairwise(maps))
        self.shortcut = ConvNorm(maps[0], maps[-1], rngs, 1, 2) if maps[0] != maps[-1] else None

    def __call__(self, x: jax.Array) -> jax.Array:
        y = x
        for layer in self.layers:
            y = layer(nnx.relu(y))
        return halved(y) + self.shortcut(x) if self.shortcut else y + x


class XceptionBody(nnx.Module):
    maps = _LAST[-1]

    def __init__(self, rngs: nnx.Rngs, channels: int) -> None:
        self.first = ConvNorm(channels, 32, rngs, 3, 2, padded=False)
        self.second = ConvNorm(32, 64, rngs, 3, padded=False)
        self.blocks = nnx.List(_Block(maps, rngs) for maps in _BLOCKS)
        self.last = nnx.List(_Separable(*pair, rngs) for pair in pairwise(_LAST))

    def __call__(self, images: jax.Array) -> jax.Array:
        """(images, height, width, channels) to maps of about a 32nd of the height and width."""
        x = nnx.relu(self.second(nnx.relu(self.first(images))))
        for block in self.blocks:
            x = block(x)
        for layer in self.last:
            x = nnx.relu(layer(x))
        return x
