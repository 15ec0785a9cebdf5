"""Image networks that say which type of call a clip is centred on. They find nothing themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from seapam.base.arrays import Floats
from seapam.models.imagenet_networks import imagenet_mobilenet
from seapam.models.pretrained import Pretrained, assign_resnet, assign_xception
from seapam.spec.calls import Mark
from seapam.spec.recipe import Event

if TYPE_CHECKING:
    import jax
    from flax import nnx

_IMAGENET = {
    "mobilenet": imagenet_mobilenet(),
    "xception": Pretrained("timm/legacy_xception.tf_in1k", assign_xception),
    "resnet": Pretrained("timm/resnet50.a1_in1k", assign_resnet),
    "resnext": Pretrained("timm/resnext50_32x4d.a1h_in1k", assign_resnet),
    "se-resnext": Pretrained("timm/seresnext50_32x4d.racm_in1k", assign_resnet),
}


@dataclass(frozen=True)
class ClipClassifier:
    """A `Network` whose every frame is one clip, with a logit for each label.

    A recipe that has one is a call-type classifier: it relabels what a detector finds.
    """

    name: ClassVar[str] = "clip-classifier"
    joins: ClassVar[bool] = False
    classifies_clips: ClassVar[bool] = True
    stride: ClassVar[int] = 1

    body: str = "resnet"  # mobilenet, xception, resnet, resnext or se-resnext
    untyped: tuple[str, ...] = ()  # the study's labels that are no type, so are not learned

    def __post_init__(self) -> None:
        if self.body not in _IMAGENET:
            raise ValueError(f"the body is one of {', '.join(_IMAGENET)}, not {self.body}")

    @property
    def imagenet(self) -> Pretrained:
        """timm's weights for the body. The head, and any stem, stay new."""
        return _IMAGENET[self.body]

    def reach_s(self, frame_s: float) -> tuple[float, float]:
        return 0.0, 0.0

    def lag_s(self, frame_s: float) -> float:
        return 0.0

    def stem(self, frame_shape: tuple[int, ...], rngs: "nnx.Rngs") -> tuple[Any, int]:
        """A module that makes images of the frames, if they need one, and the images' channels."""
        return None, frame_shape[-1]

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam.models.backbones import MobileNetBody, ResNetBody, XceptionBody
        from seapam.models.layers import DenseHead, WindowModule

        rngs = nnx.Rngs(seed)
        stem, channels = self.stem(frame_shape, rngs)
        bodies: dict[str, Any] = {
            "mobilenet": lambda: MobileNetBody(rngs, channels),
            "xception": lambda: XceptionBody(rngs, channels),
            "resnet": lambda: ResNetBody(rngs, channels),
            "resnext": lambda: ResNetBody(rngs, channels, groups=32),
            "se-resnext": lambda: ResNetBody(rngs, channels, groups=32, excites=True),
        }
        body = bodies[self.body]()
        return WindowModule(body, DenseHead([body.maps], labels, 0, rngs), stem)

    def targets(
        self, marks: Sequence[Mark], labels: Sequence[str], frames: int, frame_s: float
    ) -> Floats:
        """One-hot targets. `marks` has one entry for each frame."""
        return np.eye(len(labels), dtype=np.float32)[[labels.index(mark.label) for mark in marks]]

    def loss(self, outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
        import optax

        return optax.softmax_cross_entropy(outputs, targets).mean()

    def decode(self, outputs: Floats, frame_s: float, threshold: float) -> list[Event]:
        """An event for each clip, with its likeliest type."""
        return [
            Event(clip * frame_s, clip * frame_s, (clip + 1) * frame_s, row.index(best), best)
            for clip, row in enumerate(probabilities(outputs).tolist())
            if (best := max(row)) >= threshold
        ]


def probabilities(logits: Floats) -> Floats:
    """The softmax over the last axis."""
    odds = np.exp(logits.astype(float) - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
