"""A trained module as an ONNX graph. Exporting takes seconds, so a known graph is refilled."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seapam.base.arrays import Floats
from seapam.models.folder import weights_file
from seapam.models.inference import export_graph

if TYPE_CHECKING:
    from flax import nnx


class KnownGraph(NamedTuple):
    """An exported graph, and the `weights_file` that it was exported with."""

    graph: bytes
    weights: bytes


def graph_of(
    module: "nnx.Module", frame_shape: tuple[int, ...], known: Iterable[KnownGraph]
) -> bytes:
    """The module's graph. `known` are graphs of the same network, on frames of the same shape."""
    for each in known:
        if graph := refilled_graph(each, module):
            return graph
    return export_graph(module, frame_shape)


def refilled_graph(known: KnownGraph, module: "nnx.Module") -> bytes | None:
    """A known graph with the weights of `module`, which is the same network.

    The exporter keeps no names, so weights are known by their values. It is None unless they and
    the graph's arrays pair off: the exporter may have merged equal ones, or derived others.
    """
    import onnx
    from safetensors.numpy import load

    old, new = load(known.weights), load(weights_file(module))
    if _shapes(old) != _shapes(new):
        return None
    names = {_as_exported(weight): name for name, weight in old.items()}
    graph, filled = onnx.load_from_string(known.graph), []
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
    """A weight's bytes in the layout of an ONNX graph.

    ONNX has a convolution's kernel as (outputs, inputs, *kernel), and all else as Flax does.
    """
    return (np.moveaxis(weight, (-1, -2), (0, 1)) if weight.ndim > 2 else weight).tobytes()
