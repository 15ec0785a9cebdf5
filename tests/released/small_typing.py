"""A plugin with one tiny typing network, as the dolphin's own would take 18 MB to store."""

from dataclasses import dataclass

from seapam import hookimpl
from seapam.tools.networks import ClipClassifier


@dataclass(frozen=True)
class SmallTyping(ClipClassifier):
    """One dense layer over the mean spectrum of a clip."""

    name = "small-typing"

    def build(self, frame_shape, labels, seed):
        from flax import nnx

        dense = nnx.Linear(frame_shape[0], labels, rngs=nnx.Rngs(seed))
        return nnx.Sequential(lambda frames: frames[..., 0].mean(-1), dense)


@hookimpl
def seapam_models():
    return [SmallTyping]
