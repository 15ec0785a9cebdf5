"""New weights in a graph that is already exported, which saves the exporter's several seconds."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from seapam.arrays import Floats
from seapam.models.folder import GRAPH_FILE, WEIGHTS_FILE, Model, weights_file

if TYPE_CHECKING:
    from flax import nnx


def refilled_graph(model: Model, module: "nnx.Module") -> bytes | None:
    """The graph of `model` with the weights of `module`, which is the same network.

    The exporter keeps no names, so weights are known by their values. It is None unless they and
    the graph's arrays pair off: the exporter may have merged equal ones, or derived others.
    """
    import onnx
    from safetensors.numpy import load

    old, new = load(model.files[WEIGHTS_FILE]), load(weights_file(module))
    if _shapes(old) != _shapes(new):
        return None
    names = {_as_exported(weight): name for name, weight in old.items()}
    graph, filled = onnx.load_from_string(model.files[GRAPH_FILE]), []
    for tensor in graph.graph.initializer:
        if tensor.data_type != onnx.TensorProto.FLOAT or not tensor.dims:
            continue
        if tensor.raw_data not in names:
            return None
        filled.append(name := names[tensor.raw_data])
        tensor.raw_data = _as_exported(new[name])
    return bytes(graph.SerializeToString()) if sorted(filled) == sorted(old) else None


def _shapes(weights: Mapping[str, Floats]) -> dict[str, tuple[int, ...]]:
    return {name: weight.shape for name, weight in weights.items()}


def _as_exported(weight: Floats) -> bytes:
    """ONNX has a convolution's kernel as (outputs, inputs, *kernel), and all else as Flax does."""
    return (np.moveaxis(weight, (-1, -2), (0, 1)) if weight.ndim > 2 else weight).tobytes()
