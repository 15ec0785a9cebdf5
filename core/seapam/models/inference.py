"""Running a trained network: as an ONNX graph on the CPU, or with JAX on a GPU."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from math import ceil, prod
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.base.arrays import Floats
from seapam.models.clip_classifier import ClipClassifier
from seapam.models.detector import Forward
from seapam.models.window_classifier import WindowClassifier
from seapam.spec.recipe import Recipe

if TYPE_CHECKING:
    from flax import nnx

_LEAST_VALUES = 4096  # in a frame: an image or a clip has more, and a list of features fewer
_MOST_FRAMES, _BATCH_S = 32, 60  # a batch that a chunk cannot fill would be mostly padding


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
    """An ONNX graph, ready to run on the CPU.

    Each call runs on the calling thread alone: the host spreads blocks over the cores.
    """
    return _OnnxForward(graph)


class _OnnxForward:
    """A forward pass through ONNX Runtime, on one thread."""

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


def share_gpu_memory() -> None:
    """Make JAX take GPU memory as it needs it, not three quarters at once. Call it before JAX."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def has_gpu() -> bool:
    """Whether JAX can use a GPU. JAX is imported only if it has GPU support installed."""
    if not find_spec("jax_plugins"):  # the package in which JAX's support for any GPU is installed
        return False
    share_gpu_memory()
    import jax

    return jax.default_backend() == "gpu"


def takes_gpu(recipe: Recipe) -> bool:
    """Whether a recipe will run on a GPU: only image classifiers do, if there is one."""
    network, featuriser = recipe.network, recipe.featuriser
    is_large = prod(featuriser.frame_shape) >= _LEAST_VALUES
    by_frame = isinstance(network, WindowClassifier | ClipClassifier)
    return is_large and by_frame and not any(network.reach_s(featuriser.frame_s)) and has_gpu()


def on_any_gpu(recipe: Recipe, on_cpu: Forward, module: Callable[[], "nnx.Module"]) -> Forward:
    """The same network on the GPU, if it takes one. Otherwise `on_cpu`."""
    if not takes_gpu(recipe):
        return on_cpu
    return _GpuForward(
        module(), min(_MOST_FRAMES, ceil(_BATCH_S / recipe.featuriser.frame_s)), on_cpu
    )


class _GpuForward:
    """A forward pass through JAX, for a network that classifies each frame alone.

    Its batches are of one size, so that it compiles once.
    """

    def __init__(self, module: "nnx.Module", frames_at_once: int, on_cpu: Forward) -> None:
        import jax
        from flax import nnx

        layers, weights = nnx.split(module)

        def forward(weights: Any, frames: jax.Array) -> Any:
            # Otherwise a GPU rounds each factor to ten bits, and its scores are not a CPU's.
            with jax.default_matmul_precision("highest"):
                network: Any = nnx.merge(layers, weights, copy=True)
                return network(frames[None])[0]

        self.frames_at_once, self._on_cpu = frames_at_once, on_cpu
        self._forward, self._weights = jax.jit(forward), jax.device_put(weights)

    def __call__(self, frames: Floats) -> Floats:
        """The network's outputs.

        Each worker waits only for its own batches, so the others keep the GPU's queue full.
        """
        size, each = self.frames_at_once, frames.reshape(-1, *frames.shape[2:])
        padded = np.pad(each, [(0, -len(each) % size)] + [(0, 0)] * (each.ndim - 1))
        queued = [self._forward(self._weights, b) for b in np.split(padded, len(padded) // size)]
        return np.concatenate(queued)[: len(each)].reshape(*frames.shape[:2], -1)

    def __reduce__(self) -> Any:
        """A cluster's workers may have no GPU, so they are sent the graph."""
        return self._on_cpu.__reduce__()
