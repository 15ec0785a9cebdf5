"""Large networks on JAX's GPU, where there is one. Small ones would not repay importing JAX."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from math import ceil, prod
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.arrays import Floats
from seapam.models.clip_classifier import ClipClassifier
from seapam.models.detector import Forward
from seapam.models.window_classifier import WindowClassifier
from seapam.study import Recipe

if TYPE_CHECKING:
    from flax import nnx

_LEAST_VALUES = 4096  # in a frame: an image or a clip has more, and a list of traits fewer
_MOST_FRAMES, _BATCH_S = 32, 60  # a batch that a stretch cannot fill would be mostly padding


def share_gpu_memory() -> None:
    """Call it before JAX starts, or JAX takes three quarters of the memory, whatever it needs."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def has_gpu() -> bool:
    if not find_spec("jax_plugins"):  # the package in which JAX's support for any GPU is installed
        return False
    share_gpu_memory()
    import jax

    return jax.default_backend() == "gpu"


def takes_gpu(recipe: Recipe) -> bool:
    """An image classifier does, if there is one."""
    network, featuriser = recipe.network, recipe.featuriser
    is_large = prod(featuriser.frame_shape) >= _LEAST_VALUES
    by_frame = isinstance(network, WindowClassifier | ClipClassifier)
    return is_large and by_frame and not any(network.reach_s(featuriser.frame_s)) and has_gpu()


def on_any_gpu(recipe: Recipe, on_cpu: Forward, module: Callable[[], "nnx.Module"]) -> Forward:
    """The same network on the GPU, if it takes one. Otherwise `on_cpu`."""
    if not takes_gpu(recipe):
        return on_cpu
    return _Batches(module(), min(_MOST_FRAMES, ceil(_BATCH_S / recipe.featuriser.frame_s)), on_cpu)


class _Batches:
    """A network that judges each frame alone, in batches of one size, so that it compiles once."""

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
        """Each worker waits only for its own batches, so the others keep the GPU's queue full."""
        size, each = self.frames_at_once, frames.reshape(-1, *frames.shape[2:])
        padded = np.pad(each, [(0, -len(each) % size)] + [(0, 0)] * (each.ndim - 1))
        queued = [self._forward(self._weights, b) for b in np.split(padded, len(padded) // size)]
        return np.concatenate(queued)[: len(each)].reshape(*frames.shape[:2], -1)

    def __reduce__(self) -> Any:
        """A cluster's workers may have no GPU, so they are sent the graph."""
        return self._on_cpu.__reduce__()
