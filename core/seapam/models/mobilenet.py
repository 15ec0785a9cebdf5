"""MobileNetV2 under a small head, and its ImageNet weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from seapam.arrays import Floats
from seapam.models import torch_layout
from seapam.models.pretrained import Pretrained
from seapam.models.window_classifier import WindowClassifier

if TYPE_CHECKING:
    from flax import nnx


@dataclass(frozen=True)
class MobileNet(WindowClassifier):
    """For frames that are colour images with values from 0 to 1.

    Its batch statistics are never updated, so it must start from published weights.
    """

    name: ClassVar[str] = "mobilenet-v2"

    dense_units: int = 64
    dropout: float = 0.2

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam.models.mobilenet_module import FrozenMobileNetBody

        rngs = nnx.Rngs(seed)
        body = FrozenMobileNetBody(rngs)
        return self.with_head(body, (body.maps, self.dense_units), labels, self.dropout, rngs)


def imagenet_mobilenet() -> Pretrained:
    """timm's weights for the convolutions. The head stays new."""
    return Pretrained("timm/mobilenetv2_100.ra_in1k", _assign)


def _assign(module: Any, tensors: Mapping[str, Floats]) -> None:
    body = module.body
    layers = [(body.first, "conv_stem", "bn1"), (body.last, "conv_head", "bn2")]
    for number, stage in enumerate(body.stages):
        for index, block in enumerate(stage):
            place = f"blocks.{number}.{index}"
            kinds = ("pw", "dw", "pwl") if len(block.layers) == 3 else ("dw", "pw")
            for order, (layer, kind) in enumerate(zip(block.layers, kinds, strict=True), start=1):
                layers.append((layer, f"{place}.conv_{kind}", f"{place}.bn{order}"))
    for layer, conv, norm in layers:
        torch_layout.set_conv_norm(layer, tensors, conv, norm)
