"""A round of training in which each simulated look-alike is a class of its own.

Naming the other sounds teaches a network what sets them apart from calls, and sooner than calling
them all background does. Those outputs are removed after the round, so they are never detections.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load

from seapam.base.arrays import Floats
from seapam.models.call_finder import CallFinder
from seapam.models.folder import assign_weights, weights_file
from seapam.simulation.scenes import Scene
from seapam.spec.calls import Mark
from seapam.training.corpus import CorpusRecording
from seapam.training.mixing import Mixer, Mixing
from seapam.training.starter_plan import StarterJob

if TYPE_CHECKING:
    import jax
    from flax import nnx

_CLASS_WEIGHT = 0.06  # of each class's cross-entropy, beside the loss for calls
_FIRST_LOGIT = -4


@dataclass(frozen=True)
class _NetworkWithClasses(CallFinder):
    """A `CallFinder` whose first outputs are for the classes of look-alikes.

    Its first targets are whether those are known, and then whether each sounds.
    """

    classes: int = 0

    def loss(self, outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
        import optax

        count = self.classes
        is_known, sounding = targets[..., :1], targets[..., 1 : 1 + count]
        errors = optax.sigmoid_binary_cross_entropy(outputs[..., :count], sounding) * is_known
        of_calls = CallFinder.loss(self, outputs[..., count:], targets[..., 1 + count :])
        return of_calls + _CLASS_WEIGHT * errors.sum(-1).mean()


def with_lookalike_classes(
    mixing: Mixing,
) -> Callable[[StarterJob, Sequence[CorpusRecording]], Mixer]:
    """The scenes for a first `Round` of far-carrying calls, which also teach each look-alike.

    Later rounds do without, as nobody has named all that sounds in their real backgrounds.
    """
    return lambda job, recordings: _MixerWithClasses(mixing, job, recordings)


class _MixerWithClasses(Mixer):
    """Scenes whose targets also say which look-alikes sound at each step."""

    def __init__(
        self, mixing: Mixing, job: StarterJob, recordings: Sequence[CorpusRecording]
    ) -> None:
        super().__init__(mixing, job, recordings)
        assert isinstance(job.recipe.network, CallFinder)
        self._classes = list(self.simulator.lookalikes)
        self.network = _NetworkWithClasses(**asdict(job.recipe.network), classes=len(self._classes))

    def targets(self, marks: Sequence[Mark], frames: int, scene: Scene | None) -> Floats:
        of_calls = super().targets(marks, frames, scene)
        sounding = np.zeros((len(of_calls), len(self._classes)), np.float32)
        step_s = self.recipe.network.stride * self.recipe.featuriser.frame_s
        for make, mark in scene.lookalikes if scene else ():
            steps = slice(int(mark.start_s / step_s), int(mark.end_s / step_s) + 2)
            sounding[steps, self._classes.index(make)] = 1
        is_known = np.full(len(of_calls), scene is not None, np.float32)
        return np.column_stack([is_known, sounding, of_calls])

    def prepared(self, module: "nnx.Module") -> "nnx.Module":
        """The network with an output for each class."""
        tensors, places = load(weights_file(module)), [0] * len(self._classes)
        tensors["head.kernel"] = np.insert(tensors["head.kernel"], places, 0, axis=-1)
        tensors["head.bias"] = np.insert(tensors["head.bias"], places, _FIRST_LOGIT)
        return self._module_with(tensors)

    def finished(self, module: "nnx.Module") -> "nnx.Module":
        """The network without the classes' outputs."""
        tensors = load(weights_file(module))
        for name in ("head.kernel", "head.bias"):
            tensors[name] = tensors[name][..., len(self._classes) :]
        return self._module_with(tensors)

    def _module_with(self, tensors: dict[str, Floats]) -> "nnx.Module":
        presence_outputs = len(tensors["head.bias"]) - 2
        module = self.recipe.network.build(self.recipe.featuriser.frame_shape, presence_outputs, 0)
        assign_weights(module, tensors)
        return module
