"""The convolutional layers of `MobileNet` (Sandler and others, 2018, table 2)."""

import jax
import jax.numpy as jnp
from flax import nnx

from seapam.models.conv_layers import ConvNorm
from seapam.models.imagenet import standardised

# Each stage's expansion, width, number of blocks, and first stride.
_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)


class _Block(nnx.Module):
    """An inverted residual: widen, filter each map alone, and narrow with no activation."""

    def __init__(
        self, inputs: int, outputs: int, expansion: int, stride: int, rngs: nnx.Rngs
    ) -> None:
        wide = inputs * expansion
        widen = [ConvNorm(inputs, wide, rngs)] if expansion > 1 else []
        self.layers = nnx.List(
            [*widen, ConvNorm(wide, wide, rngs, 3, stride, wide), ConvNorm(wide, outputs, rngs)]
        )
        self.adds = inputs == outputs and stride == 1

    def __call__(self, x: jax.Array) -> jax.Array:
        *inner, narrow = self.layers
        y = x
        for layer in inner:
            y = _relu6(layer(y))
        return x + narrow(y) if self.adds else narrow(y)


class MobileNetBody(nnx.Module):
    maps = 1280

    def __init__(self, rngs: nnx.Rngs, channels: int) -> None:
        self.first = ConvNorm(channels, inputs := 32, rngs, 3, 2)
        stages = []
        for expansion, width, blocks, stride in _STAGES:
            shapes = [(inputs, stride)] + [(width, 1)] * (blocks - 1)
            stages.append(nnx.List(_Block(i, width, expansion, s, rngs) for i, s in shapes))
            inputs = width
        self.stages = nnx.List(stages)
        self.last = ConvNorm(inputs, self.maps, rngs)

    def __call__(self, images: jax.Array) -> jax.Array:
        """(images, height, width, channels) to maps of a 32nd of the height and width."""
        x = _relu6(self.first(images))
        for stage in self.stages:
            for block in stage:
                x = block(x)
        return _relu6(self.last(x))


class FrozenMobileNetBody(MobileNetBody):
    """For colour images from 0 to 1, with the batch statistics that it was published with."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        super().__init__(rngs, 3)
        self.set_attributes(frozen=True)

    def __call__(self, images: jax.Array) -> jax.Array:
        return super().__call__(standardised(images))


def _relu6(x: jax.Array) -> jax.Array:
    return jnp.clip(x, 0.0, 6.0)
