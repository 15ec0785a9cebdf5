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

    # A module that returns to a finer step can only be traced if its frames are known to divide.
    frames = f"{step}*steps" if (step := getattr(module, "frames_per_step", None)) else "frames"
    model = to_onnx(module, [("batch", frames, *frame_shape)], model_name="seapam")
    # The exporter's notes on inner shapes go stale when it removes transposes.
    del model.graph.value_info[:]
    return bytes(model.SerializeToString())


def load_graph(graph: bytes) -> Forward:
    """Each call runs on the calling thread alone: the host spreads blocks over the cores."""
    return _Session(graph)


class _Session:
    def __init__(self, graph: bytes) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every length of file
        options.log_severity_level = 3
        self._graph = graph
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, frames: Floats) -> Floats:
        return np.asarray(self._session.run(None, {self._input: frames})[0])

    def __reduce__(self) -> tuple[object, ...]:
        """A cluster's workers are sent the graph, and each starts a session of its own."""
        return load_graph, (self._graph,)
