"""Networks as ONNX graphs, which start and run faster on a CPU than JAX does."""

from typing import TYPE_CHECKING

import numpy as np

from seapam.arrays import Floats
from seapam.models.detector import Forward

if TYPE_CHECKING:
    from flax import nnx


def export_graph(module: "nnx.Module", frame_shape: tuple[int, ...]) -> bytes:
    """The graph of a module in inference mode, for any batch size and number of frames."""
    from jax2onnx import to_onnx

    model = to_onnx(module, [("batch", "frames", *frame_shape)], model_name="seapam")
    # The exporter's notes on inner shapes go stale when it removes transposes.
    del model.graph.value_info[:]
    return bytes(model.SerializeToString())


def load_graph(graph: bytes) -> Forward:
    """Each call runs on the calling thread alone: the host spreads blocks over the cores."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of file
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name

    def forward(frames: Floats) -> Floats:
        return np.asarray(session.run(None, {name: frames})[0])

    return forward
