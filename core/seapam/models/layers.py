"""The Flax layers that several networks share."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def drawn_normal(gain: float) -> nnx.Initializer:
    """An initialiser of normal kernels with variance `gain` / fan-in: 2 is He's, 1 LeCun's.

    They are drawn by NumPy: JAX would compile its generator anew for each shape.
    """

    def draw(key: jax.Array, shape: Any, dtype: Any = np.float32, out_sharding: Any = None) -> Any:
        deviation = (gain / prod(shape[:-1])) ** 0.5
        if isinstance(key, jax.core.Tracer):
            return deviation * jax.random.normal(key, shape, dtype)
        rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
        return jax.device_put((deviation * rng.standard_normal(shape, np.float32)).astype(dtype))

    return draw


class Conv(nnx.Conv):
    """A square convolution, padded alike on both sides at any stride, unless `padded` is off."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        rngs: nnx.Rngs,
        kernel: int = 1,
        stride: int = 1,
        groups: int = 1,
        padded: bool = True,
    ) -> None:
        self.stride = stride
        self.margin = kernel // 2 if padded else 0
        self.deterministic = False  # `train` and `eval` set it
        super().__init__(
            inputs,
            outputs,
            (kernel, kernel),
            (stride, stride),
            padding=self.margin,
            feature_group_count=groups,
            use_bias=False,
            kernel_init=drawn_normal(2),
            rngs=rngs,
        )

    def __call__(self, inputs: jax.Array, out_sharding: Any = None) -> jax.Array:
        if not self.deterministic and jax.default_backend() == "cpu":
            # XLA finds the gradients of these forms much faster on a CPU.
            if self.kernel.shape[:2] == (1, 1):
                return inputs[:, :: self.stride, :: self.stride] @ self.kernel[0, 0]
            if self.kernel.shape[:2] == (3, 3) and self.margin:
                return self._by_shifts(inputs)
        return super().__call__(inputs)

    def _by_shifts(self, x: jax.Array) -> jax.Array:
        """The convolution from shifted copies of its input."""
        images, height, width, maps = x.shape
        groups, kernel, step = self.feature_group_count, self.kernel[...], self.stride
        padded = jnp.pad(x, [(0, 0), *[(self.margin, self.margin)] * 2, (0, 0)])
        places = list(np.ndindex(kernel.shape[:2]))
        shifted = [padded[:, i : i + height : step, j : j + width : step] for i, j in places]
        if groups == maps:
            first, *rest = (copy * kernel[*ij, 0] for copy, ij in zip(shifted, places, strict=True))
            return sum(rest, first)
        patches = jnp.concatenate(
            [copy.reshape(-1, groups, maps // groups) for copy in shifted], -1
        )
        y = jnp.einsum("pgi,igo->pgo", patches, kernel.reshape(patches.shape[-1], groups, -1))
        return y.reshape(images, *shifted[0].shape[1:3], -1)


class ConvNorm(nnx.Module):
    """A convolution and batch normalisation. A `frozen` one keeps the statistics that it has."""

    def __init__(
        self, inputs: int, outputs: int, rngs: nnx.Rngs, *shape: Any, **options: Any
    ) -> None:
        """The arguments are those of `Conv`."""
        self.conv = Conv(inputs, outputs, rngs, *shape, **options)
        self.norm = nnx.BatchNorm(outputs, momentum=0.9, rngs=rngs)
        self.frozen = False

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.norm(self.conv(x), use_running_average=self.frozen or None)


def halved(x: jax.Array) -> jax.Array:
    """3 × 3 max pooling with a stride of 2."""
    # Padded here, because the ONNX exporter drops the pooling's own padding.
    padded = jnp.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=-1e30)
    return nnx.max_pool(padded, window_shape=(3, 3), strides=(2, 2))


class DenseHead(nnx.Module):
    """The mean of each map, dense layers with ReLU, dropout, and a logit for each class."""

    def __init__(self, sizes: Sequence[int], classes: int, dropout: float, rngs: nnx.Rngs) -> None:
        self.hidden = nnx.List(nnx.Linear(*pair, rngs=rngs) for pair in pairwise(sizes))
        self.dropout = nnx.Dropout(dropout, rngs=rngs)
        # From zero, so that the first steps are not spent on undoing confident guesses.
        self.logits = nnx.Linear(sizes[-1], classes, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def __call__(self, maps: jax.Array) -> jax.Array:
        """(images, height, width, maps) to (images, classes)."""
        x = maps.mean(axis=(1, 2))
        for layer in self.hidden:
            x = nnx.relu(layer(x))
        return self.logits(self.dropout(x))


class WindowModule(nnx.Module):
    """An image classifier, applied to every frame, or to the image that `stem` makes of it."""

    def __init__(self, body: Any, head: DenseHead, stem: Any = None) -> None:
        self.stem, self.body, self.head = stem, body, head

    def __call__(self, frames: jax.Array) -> jax.Array:
        """(batch, frames, *frame_shape) to (batch, frames, classes)."""
        batch, count, *image = frames.shape
        images = frames.reshape(-1, *image)
        logits = self.head(self.body(self.stem(images) if self.stem else images))
        return logits.reshape(batch, count, logits.shape[-1])


def standardised(images: "jax.Array") -> "jax.Array":
    """RGB images from 0 to 1, standardised by ImageNet's mean and deviation."""
    return (images - _MEAN) / _DEVIATION
