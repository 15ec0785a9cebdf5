"""The convolutional layers of MobileNetV2, ResNet-50 and its variants, VGG and Xception.

He and others, 2016; Xie and others, 2017; Hu and others, 2018.
"""

from collections.abc import Sequence
from itertools import pairwise

import jax
import jax.numpy as jnp
from flax import nnx

from seapam.models.layers import Conv, ConvNorm, halved, standardised

# Each stage's expansion, width, number of blocks, and first stride.
_MOBILENET_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)

# Each stage's maps, number of blocks, and first stride.
_RESNET_STAGES = ((256, 3, 1), (512, 4, 2), (1024, 6, 2), (2048, 3, 2))
_SQUEEZE = 16

_VGG_INITIALISER = nnx.initializers.he_uniform()

# The maps into each block, and after each of its convolutions: the entry, middle and exit flows.
_XCEPTION_BLOCKS = (
    (64, 128, 128),
    (128, 256, 256),
    (256, 728, 728),
    *[(728,) * 4] * 8,
    (728, 728, 1024),
)
_XCEPTION_LAST = (1024, 1536, 2048)


class _InvertedResidual(nnx.Module):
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
    """MobileNetV2 without its classifier."""

    maps = 1280

    def __init__(self, rngs: nnx.Rngs, channels: int) -> None:
        self.first = ConvNorm(channels, inputs := 32, rngs, 3, 2)
        stages = []
        for expansion, width, blocks, stride in _MOBILENET_STAGES:
            shapes = [(inputs, stride)] + [(width, 1)] * (blocks - 1)
            stages.append(
                nnx.List(_InvertedResidual(i, width, expansion, s, rngs) for i, s in shapes)
            )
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
    """MobileNetV2 for colour images from 0 to 1, with its published batch statistics fixed."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        super().__init__(rngs, 3)
        self.set_attributes(frozen=True)

    def __call__(self, images: jax.Array) -> jax.Array:
        return super().__call__(standardised(images))


def _relu6(x: jax.Array) -> jax.Array:
    return jnp.clip(x, 0.0, 6.0)


class _Excitation(nnx.Module):
    """Squeeze-and-excitation: each map is weighted by a function of the means of all maps."""

    def __init__(self, maps: int, rngs: nnx.Rngs) -> None:
        self.squeeze = nnx.Conv(maps, maps // _SQUEEZE, (1, 1), rngs=rngs)
        self.excite = nnx.Conv(maps // _SQUEEZE, maps, (1, 1), rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        means = x.mean(axis=(1, 2), keepdims=True)
        return x * nnx.sigmoid(self.excite(nnx.relu(self.squeeze(means))))


class _Bottleneck(nnx.Module):
    """ResNet's bottleneck block: narrow, filter and widen, plus a shortcut."""

    def __init__(
        self, inputs: int, outputs: int, stride: int, groups: int, excites: bool, rngs: nnx.Rngs
    ) -> None:
        width = outputs // (4 if groups == 1 else 2)
        self.narrow = ConvNorm(inputs, width, rngs)
        self.filter = ConvNorm(width, width, rngs, 3, stride, groups)
        self.widen = ConvNorm(width, outputs, rngs)
        # Each block starts as its shortcut, as in timm.
        self.widen.norm.scale = nnx.Param(jnp.zeros(outputs))
        self.excitation = _Excitation(outputs, rngs) if excites else None
        self.shortcut = ConvNorm(inputs, outputs, rngs, 1, stride) if inputs != outputs else None

    def __call__(self, x: jax.Array) -> jax.Array:
        y = self.widen(nnx.relu(self.filter(nnx.relu(self.narrow(x)))))
        if self.excitation:
            y = self.excitation(y)
        return nnx.relu(y + (self.shortcut(x) if self.shortcut else x))


class ResNetBody(nnx.Module):
    """ResNet-50 without its classifier. `groups` gives ResNeXt, and `excites` SE-ResNeXt."""

    maps = _RESNET_STAGES[-1][0]

    def __init__(
        self, rngs: nnx.Rngs, channels: int, groups: int = 1, excites: bool = False
    ) -> None:
        self.first = ConvNorm(channels, inputs := 64, rngs, 7, 2)
        stages = []
        for maps, blocks, stride in _RESNET_STAGES:
            shapes = [(inputs, maps, stride)] + [(maps, maps, 1)] * (blocks - 1)
            stages.append(nnx.List(_Bottleneck(*s, groups, excites, rngs) for s in shapes))
            inputs = maps
        self.stages = nnx.List(stages)

    def __call__(self, images: jax.Array) -> jax.Array:
        """(images, height, width, channels) to maps of a 32nd of the height and width."""
        x = halved(nnx.relu(self.first(images)))
        for stage in self.stages:
            for block in stage:
                x = block(x)
        return x


class VggBody(nnx.Module):
    """Blocks of 3 × 3 convolutions, each block followed by 2 × 2 pooling."""

    def __init__(self, widths: Sequence[int], lengths: Sequence[int], rngs: nnx.Rngs) -> None:
        self.blocks = nnx.List(
            nnx.List(
                nnx.Conv(inputs, width, (3, 3), kernel_init=_VGG_INITIALISER, rngs=rngs)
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


class _Separable(nnx.Module):
    """A depthwise separable convolution, with batch normalisation."""

    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.depthwise = Conv(inputs, inputs, rngs, 3, groups=inputs)
        self.pointwise = ConvNorm(inputs, outputs, rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.pointwise(self.depthwise(x))


class _XceptionBlock(nnx.Module):
    """Separable convolutions with a shortcut. A block that widens also halves the image."""

    def __init__(self, maps: Sequence[int], rngs: nnx.Rngs) -> None:
        self.layers = nnx.List(_Separable(*pair, rngs) for pair in pairwise(maps))
        self.shortcut = ConvNorm(maps[0], maps[-1], rngs, 1, 2) if maps[0] != maps[-1] else None

    def __call__(self, x: jax.Array) -> jax.Array:
        y = x
        for layer in self.layers:
            y = layer(nnx.relu(y))
        return halved(y) + self.shortcut(x) if self.shortcut else y + x


class XceptionBody(nnx.Module):
    """Xception without its classifier."""

    maps = _XCEPTION_LAST[-1]

    def __init__(self, rngs: nnx.Rngs, channels: int) -> None:
        self.first = ConvNorm(channels, 32, rngs, 3, 2, padded=False)
        self.second = ConvNorm(32, 64, rngs, 3, padded=False)
        self.blocks = nnx.List(_XceptionBlock(maps, rngs) for maps in _XCEPTION_BLOCKS)
        self.last = nnx.List(_Separable(*pair, rngs) for pair in pairwise(_XCEPTION_LAST))

    def __call__(self, images: jax.Array) -> jax.Array:
        """(images, height, width, channels) to maps of about a 32nd of the height and width."""
        x = nnx.relu(self.second(nnx.relu(self.first(images))))
        for block in self.blocks:
            x = block(x)
        for layer in self.last:
            x = nnx.relu(layer(x))
        return x
