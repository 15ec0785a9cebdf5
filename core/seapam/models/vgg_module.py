"""The convolutional layers of `Vgg`."""

from collections.abc import Sequence
from itertools import pairwise

import jax
from flax import nnx

from seapam.models.imagenet import standardised

_INITIAL = nnx.initializers.he_uniform()


class VggBody(nnx.Module):
    """Blocks of 3 × 3 convolutions, each block followed by 2 × 2 pooling."""

    def __init__(self, widths: Sequence[int], lengths: Sequence[int], rngs: nnx.Rngs) -> None:
        self.blocks = nnx.List(
            nnx.List(
                nnx.Conv(inputs, width, (3, 3), kernel_init=_INITIAL, rngs=rngs)
                for inputs in [before] + [width] * (length - 1)
            )
            for (before, width), length in zip(pairwise([3, *widths]), lengths, strict=True)
        )

    def __call__(self, images: jax.Array) -> jax.Array:
        """(images, height, width, 3) from 0 to 1, to maps of a 32nd of the height and width."""
        x = standardised(images)
        for block in self.blocks:
            for conv in block:
                x = nnx.relu(conv(x))
            x = nnx.max_pool(x, window_shape=(2, 2), strides=(2, 2))
        return x
