"""A strided convolution whose gradient is quick on a CPU.

XLA finds the gradient of the input by spreading zeros through that of the output, and multiplies
them all. Here each stride of the input is one position with more channels, so there are none.
"""

from typing import Any

import jax
import jax.numpy as jnp

Pair = tuple[int, int]

_LAYOUT = ("NHWC", "HWIO", "NHWC")


def strided_conv(x: jax.Array, kernel: jax.Array, stride: Pair, padding: Any, **_: Any) -> Any:
    """For `nnx.Conv`, in two dimensions. Strides must divide the kernel, which is not dilated."""
    return _conv(x, kernel, tuple(stride), tuple(padding))


def _plain(x: jax.Array, kernel: jax.Array, stride: Pair, padding: Any) -> jax.Array:
    return jax.lax.conv_general_dilated(x, kernel, stride, padding, dimension_numbers=_LAYOUT)


def _forward(x: jax.Array, kernel: jax.Array, stride: Pair, padding: Any) -> Any:
    return _plain(x, kernel, stride, padding), (x, kernel)


def _backward(stride: Pair, padding: tuple[Pair, Pair], kept: Any, slopes: jax.Array) -> Any:
    x, kernel = kept
    [of_kernel] = jax.linear_transpose(lambda k: _plain(x, k, stride, padding), kernel)(slopes)
    rows, columns = kernel.shape[0] // stride[0], kernel.shape[1] // stride[1]
    parts = kernel.reshape(rows, stride[0], columns, -1, kernel.shape[-1])[::-1, :, ::-1]
    turned = parts.transpose(0, 2, 4, 1, 3).reshape(rows, columns, kernel.shape[-1], -1)
    folded = _plain(slopes, turned, (1, 1), [(rows - 1,) * 2, (columns - 1,) * 2])
    count, height, width, _ = folded.shape
    unfolded = folded.reshape(count, height, width, stride[0], -1).swapaxes(2, 3)
    padded = unfolded.reshape(count, height * stride[0], width * stride[1], -1)
    # Less the padding, and with zeros for any last rows and columns that no stride reached.
    edges = [
        (-before, size + before - reached, 0)
        for (before, _), size, reached in zip(padding, x.shape[1:3], padded.shape[1:3], strict=True)
    ]
    return jax.lax.pad(padded, jnp.zeros((), x.dtype), [(0, 0, 0), *edges, (0, 0, 0)]), of_kernel


_conv = jax.custom_vjp(_plain, nondiff_argnums=(2, 3))
_conv.defvjp(_forward, _backward)
