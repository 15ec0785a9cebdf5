"""The convolutional layers of ResNet-50, ResNeXt-50 (32 × 4d) and SE-ResNeXt-50 (32 × 4d).

He and others, 2016; Xie and others, 2017; Hu and others, 2018.
"""

import jax
import jax.numpy as jnp
from flax import nnx

from seapam.models.conv_layers import ConvNorm, halved

_STAGES = ((256, 3, 1), (512, 4, 2), (1024, 6, 2), (2048, 3, 2))  # maps, blocks, first stride
_SQUEEZE = 16


class _Excitation(nnx.Module):
    """Weighs each map by what the means of all maps say."""

    def __init__(self, maps: int, rngs: nnx.Rngs) -> None:
        self.squeeze = nnx.Conv(maps, maps // _SQUEEZE, (1, 1), rngs=rngs)
        self.excite = nnx.Conv(maps // _SQUEEZE, maps, (1, 1), rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        means = x.mean(axis=(1, 2), keepdims=True)
        return x * nnx.sigmoid(self.excite(nnx.relu(self.squeeze(means))))


class _Bottleneck(nnx.Module):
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
    maps = _STAGES[-1][0]

    def __init__(
        self, rngs: nnx.Rngs, channels: int, groups: int = 1, excites: bool = False
    ) -> None:
        self.first = ConvNorm(channels, inputs := 64, rngs, 7, 2)
        stages = []
        for maps, blocks, stride in _STAGES:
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
