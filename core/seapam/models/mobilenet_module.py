"""The convolutional layers of `MobileNet` (Sandler and others, 2018, table 2)."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from seapam.models.imagenet import standardised

MAPS = 1280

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


def _zeros(_: jax.Array, shape: tuple[int, ...], dtype: type = np.float32) -> jax.Array:
    """Published weights replace these. Random ones would be compiled anew for each shape."""
    return jax.device_put(np.zeros(shape, dtype))


class _Layer(nnx.Module):
    """A convolution and batch normalisation, with the statistics that it was published with."""

    def __init__(
        self, inputs: int, outputs: int, rngs: nnx.Rngs, kernel: int = 1, stride: int = 1
    ) -> None:
        self.depthwise = kernel > 1 and inputs == outputs
        self.stride = stride
        self.conv = nnx.Conv(
            inputs,
            outputs,
            (kernel, kernel),
            (stride, stride),
            padding=kernel // 2,  # PyTorch's: alike on both sides, whatever the stride
            feature_group_count=inputs if self.depthwise else 1,
            use_bias=False,
            kernel_init=_zeros,
            rngs=rngs,
        )
        self.norm = nnx.BatchNorm(outputs, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        training = not self.norm.use_running_average
        by_hand = self.depthwise and training and jax.default_backend() == "cpu"
        return self.norm(self._shifted(x) if by_hand else self.conv(x), use_running_average=True)

    def _shifted(self, x: jax.Array) -> jax.Array:
        """The depthwise convolution as nine products, which trains much faster on a CPU."""
        _, height, width, _ = x.shape
        padded, step = jnp.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), self.stride
        first, *rest = (
            padded[:, i : i + height : step, j : j + width : step] * self.conv.kernel[i, j, 0]
            for i, j in np.ndindex(3, 3)
        )
        return sum(rest, first)


class _Block(nnx.Module):
    """An inverted residual: widen, filter each map alone, and narrow with no activation."""

    def __init__(
        self, inputs: int, outputs: int, expansion: int, stride: int, rngs: nnx.Rngs
    ) -> None:
        wide = inputs * expansion
        widen = [_Layer(inputs, wide, rngs)] if expansion > 1 else []
        self.layers = nnx.List(
            [*widen, _Layer(wide, wide, rngs, 3, stride), _Layer(wide, outputs, rngs)]
        )
        self.adds = inputs == outputs and stride == 1

    def __call__(self, x: jax.Array) -> jax.Array:
        *inner, narrow = self.layers
        y = x
        for layer in inner:
            y = _relu6(layer(y))
        return x + narrow(y) if self.adds else narrow(y)


class MobileNetBody(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.first = _Layer(3, inputs := 32, rngs, 3, 2)
        stages = []
        for expansion, width, blocks, stride in _STAGES:
            shapes = [(inputs, stride)] + [(width, 1)] * (blocks - 1)
            stages.append(nnx.List(_Block(i, width, expansion, s, rngs) for i, s in shapes))
            inputs = width
        self.stages = nnx.List(stages)
        self.last = _Layer(inputs, MAPS, rngs)

    def __call__(self, images: jax.Array) -> jax.Array:
        """(images, height, width, 3) from 0 to 1, to maps of a 32nd of the height and width."""
        x = _relu6(self.first(standardised(images)))
        for stage in self.stages:
            for block in stage:
                x = block(x)
        return _relu6(self.last(x))


def _relu6(x: jax.Array) -> jax.Array:
    return jnp.clip(x, 0.0, 6.0)
