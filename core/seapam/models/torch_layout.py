"""PyTorch's tensors into Flax's layers. `name` is the layer's path in the PyTorch model."""

from collections.abc import Mapping
from typing import Any

from seapam.arrays import Floats


class Misfit(Exception):
    """A tensor that the network needs is absent, or has another shape."""


def set_conv(layer: Any, tensors: Mapping[str, Floats], name: str) -> None:
    """Grouped and depthwise ones too: (outputs, inputs, *kernel) to (*kernel, inputs, outputs)."""
    set_weight(layer.kernel, tensors, f"{name}.weight", (*range(2, layer.kernel.ndim), 1, 0))
    if layer.bias is not None:
        set_weight(layer.bias, tensors, f"{name}.bias")


set_linear = set_conv
"""Both libraries lay out a dense layer as a convolution whose kernel has no axes."""


def set_layer_norm(layer: Any, tensors: Mapping[str, Floats], name: str) -> None:
    set_weight(layer.scale, tensors, f"{name}.weight")
    set_weight(layer.bias, tensors, f"{name}.bias")


def set_batch_norm(layer: Any, tensors: Mapping[str, Floats], name: str) -> None:
    set_layer_norm(layer, tensors, name)
    set_weight(layer.mean, tensors, f"{name}.running_mean")
    set_weight(layer.var, tensors, f"{name}.running_var")


def set_conv_norm(layer: Any, tensors: Mapping[str, Floats], conv: str, norm: str) -> None:
    """A `ConvNorm`. One that takes a single channel treats it as grey, as timm does."""
    name = f"{conv}.weight"
    grey = layer.conv.in_features == 1 and name in tensors
    set_conv(layer.conv, {name: tensors[name].sum(1, keepdims=True)} if grey else tensors, conv)
    set_batch_norm(layer.norm, tensors, norm)


def set_weight(
    variable: Any, tensors: Mapping[str, Floats], name: str, axes: tuple[int, ...] | None = None
) -> None:
    """Set a Flax variable to a tensor, whose axes are first put in the order of `axes`."""
    import jax.numpy as jnp

    if name not in tensors:
        raise Misfit(f"there is no tensor {name}")
    tensor, axes = tensors[name], axes or tuple(range(variable.ndim))
    needed = tuple(variable.shape[axes.index(axis)] for axis in range(len(axes)))
    if tensor.shape != needed:
        raise Misfit(f"{name} has the shape {tensor.shape}, not {needed}")
    variable.set_value(jnp.asarray(tensor.transpose(axes), variable.dtype))
