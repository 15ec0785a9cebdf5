"""The layers of `CallFinder`, with a strided convolution whose gradient is faster than XLA's.

XLA finds the gradient of the input by spreading zeros through that of the output, and multiplies
them all. Here each stride of the input is one position with more channels, so there are none.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from seapam.models.call_finder import CallFinder
from seapam.models.layers import drawn_normal

_LAYOUT = ("NHWC", "HWIO", "NHWC")

# (time, frequency) kernels and strides. Together they step 4 frames and 16 bins.
_LAYERS = [((4, 8), (2, 4)), ((4, 4), (2, 2)), ((3, 3), (1, 1)), ((1, 4), (1, 2))]

Pair = tuple[int, int]


def strided_conv(x: jax.Array, kernel: jax.Array, stride: Pair, padding: Any, **_: Any) -> Any:
    """A 2-D convolution for `nnx.Conv`. Strides must divide the kernel, which is not dilated."""
    return _conv(x, kernel, tuple(stride), tuple(padding))


def _plain_conv(x: jax.Array, kernel: jax.Array, stride: Pair, padding: Any) -> jax.Array:
    return jax.lax.conv_general_dilated(x, kernel, stride, padding, dimension_numbers=_LAYOUT)


def _forward(x: jax.Array, kernel: jax.Array, stride: Pair, padding: Any) -> Any:
    """The convolution, and what `_backward` needs of it."""
    return _plain_conv(x, kernel, stride, padding), (x, kernel)


def _backward(stride: Pair, padding: tuple[Pair, Pair], kept: Any, gradients: jax.Array) -> Any:
    """The gradients with respect to the input and to the kernel."""
    x, kernel = kept
    [of_kernel] = jax.linear_transpose(lambda k: _plain_conv(x, k, stride, padding), kernel)(
        gradients
    )
    rows, columns = kernel.shape[0] // stride[0], kernel.shape[1] // stride[1]
    parts = kernel.reshape(rows, stride[0], columns, -1, kernel.shape[-1])[::-1, :, ::-1]
    turned = parts.transpose(0, 2, 4, 1, 3).reshape(rows, columns, kernel.shape[-1], -1)
    folded = _plain_conv(gradients, turned, (1, 1), [(rows - 1,) * 2, (columns - 1,) * 2])
    count, height, width, _ = folded.shape
    unfolded = folded.reshape(count, height, width, stride[0], -1).swapaxes(2, 3)
    padded = unfolded.reshape(count, height * stride[0], width * stride[1], -1)
    # Less the padding, and with zeros for any last rows and columns that no stride reached.
    edges = [
        (-before, size + before - reached, 0)
        for (before, _), size, reached in zip(padding, x.shape[1:3], padded.shape[1:3], strict=True)
    ]
    return jax.lax.pad(padded, jnp.zeros((), x.dtype), [(0, 0, 0), *edges, (0, 0, 0)]), of_kernel


_conv = jax.custom_vjp(_plain_conv, nondiff_argnums=(2, 3))
_conv.defvjp(_forward, _backward)


class ConvLayer(nnx.Module):
    """Convolution, batch normalisation and ReLU. Kernels and strides are (time, frequency)."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: tuple[int, int],
        rngs: nnx.Rngs,
        stride: tuple[int, int] = (1, 1),
        dilation: int = 1,
        past_only: bool = False,
    ) -> None:
        time, frequency = (kernel[0] - stride[0]) * dilation // 2, (kernel[1] - stride[1]) // 2
        foldable = max(stride) > 1 == dilation and not any(np.mod(kernel, stride))
        self.conv = nnx.Conv(
            inputs,
            outputs,
            kernel,
            stride,
            padding=[(2 * time, 0) if past_only else (time, time), (frequency, frequency)],
            kernel_dilation=(dilation, 1),
            use_bias=False,
            kernel_init=drawn_normal(1),
            conv_general_dilated=strided_conv if foldable else jax.lax.conv_general_dilated,
            rngs=rngs,
        )
        self.norm = nnx.BatchNorm(outputs, momentum=0.95, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        return nnx.relu(self.norm(self.conv(x)))


class CallFinderModule(nnx.Module):
    """`CallFinder`'s layers: local shapes, one across all frequencies (harmonics), then time."""

    def __init__(self, shape: CallFinder, bins: int, outputs: int, rngs: nnx.Rngs) -> None:
        channels, width = shape.channels, shape.width
        self.silent_steps, self.stride = shape.silent_steps, shape.stride
        self.shapes = nnx.List(
            ConvLayer(inputs, size, kernel, rngs, stride)
            for inputs, size, (kernel, stride) in zip(
                [1, *channels[:-1]], channels, _LAYERS, strict=True
            )
        )
        across = (1, bins // 16)
        self.spectrum = ConvLayer(channels[-1], width, across, rngs, stride=across)
        self.context = nnx.List(
            ConvLayer(width, width, (3, 1), rngs, dilation=dilation, past_only=past_only)
            for past_only, dilations in ((False, shape.dilations), (True, shape.past_dilations))
            for dilation in dilations
        )
        self.head = nnx.Conv(width, outputs, (1, 1), kernel_init=drawn_normal(0), rngs=rngs)
        # Calls are rare. Starting from even odds, a short run would be spent on learning that.
        assert self.head.bias is not None
        self.head.bias.set_value(jax.device_put(np.array([-4] * (outputs - 2) + [0, 0], "f4")))

    def __call__(self, frames: jax.Array) -> jax.Array:
        """(batch, frames, bins) to (batch, frames / 4, outputs)."""
        added = self.silent_steps
        if added:
            frames = jnp.pad(frames, [(0, 0), (added * self.stride,) * 2, (0, 0)])
        x = frames[..., None]
        for layer in self.shapes:
            x = layer(x)
        x = self.spectrum(x)
        for layer in self.context:
            x = x + layer(x)
        return self.head(x[:, added : -added or None]).squeeze(2)


def _base_conv(
    inputs: int, outputs: int, kernel: Pair, stride: Pair, rngs: nnx.Rngs, dilation: int = 1
) -> nnx.Conv:
    """A convolution of the base model, padded so that only its stride changes the size."""
    time, frequency = (kernel[0] - stride[0]) * dilation // 2, (kernel[1] - stride[1]) // 2
    is_strided = max(stride) > 1
    return nnx.Conv(
        inputs,
        outputs,
        kernel,
        stride,
        padding=[(time, time), (frequency, frequency)],
        kernel_dilation=(dilation, 1),
        kernel_init=drawn_normal(2 if is_strided else 0.7),  # the others add to their input
        conv_general_dilated=strided_conv if is_strided else jax.lax.conv_general_dilated,
        rngs=rngs,
    )


class BaseCallFinderModule(nnx.Module):
    """`BaseCallFinder`'s layers: local shapes, one across all frequencies, then time.

    It has no batch normalisation, whose statistics a few labelled clips would spoil.
    """

    def __init__(self, shape: CallFinder, bins: int, outputs: int, rngs: nnx.Rngs) -> None:
        first, second, *middle, last = shape.channels
        width, columns = shape.width, bins // 16
        self.fine = _base_conv(1, first, (4, 4), (2, 2), rngs)
        self.coarse = _base_conv(first, second, (4, 4), (2, 2), rngs)
        self.shapes = nnx.List(_base_conv(second, size, (3, 3), (1, 1), rngs) for size in middle)
        self.wide = _base_conv(second, last, (3, 4), (1, 2), rngs)
        self.spectrum = _base_conv(last, width, (1, columns), (1, columns), rngs)
        self.context = nnx.List(
            _base_conv(width, width, (3, 1), (1, 1), rngs, dilation) for dilation in shape.dilations
        )
        self.head = nnx.Conv(width, outputs, (1, 1), kernel_init=drawn_normal(0), rngs=rngs)

    def __call__(self, frames: jax.Array) -> jax.Array:
        """(batch, frames, bins) to (batch, frames / 4, outputs)."""
        x = (frames[..., None] - 0.8) * 2.5  # background is then about 0
        x = nnx.relu(self.coarse(nnx.relu(self.fine(x))))
        for layer in self.shapes:
            x = x + nnx.relu(layer(x))
        x = nnx.relu(self.wide(x))
        x = nnx.max_pool(x, window_shape=(1, 2), strides=(1, 2))
        x = nnx.relu(self.spectrum(x))
        for layer in self.context:
            x = x + nnx.relu(layer(x))
        return self.head(x).squeeze(2)
