"""MobileNetV2 and VGG as window classifiers, and their ImageNet weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from seapam.base.arrays import Floats
from seapam.models.pretrained import Pretrained, set_conv, set_conv_norm
from seapam.models.window_classifier import WindowClassifier

if TYPE_CHECKING:
    from flax import nnx

_WIDTHS = (64, 128, 256, 512, 512)
_LENGTHS = {16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}  # convolutions in each block, by depth


@dataclass(frozen=True)
class MobileNet(WindowClassifier):
    """MobileNetV2 with a dense head, for frames that are colour images from 0 to 1.

    Its batch statistics are never updated, so it must start from published weights.
    """

    name: ClassVar[str] = "mobilenet-v2"

    dense_units: int = 64
    dropout: float = 0.2

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam.models.backbones import FrozenMobileNetBody

        rngs = nnx.Rngs(seed)
        body = FrozenMobileNetBody(rngs)
        return self.with_head(body, (body.maps, self.dense_units), labels, self.dropout, rngs)


def imagenet_mobilenet() -> Pretrained:
    """timm's weights for the convolutions. The head stays new."""
    return Pretrained("timm/mobilenetv2_100.ra_in1k", _assign_mobilenet)


def _assign_mobilenet(module: Any, tensors: Mapping[str, Floats]) -> None:
    """Set a MobileNetV2 body's weights from timm's tensors."""
    body = module.body
    layers = [(body.first, "conv_stem", "bn1"), (body.last, "conv_head", "bn2")]
    for number, stage in enumerate(body.stages):
        for index, block in enumerate(stage):
            place = f"blocks.{number}.{index}"
            kinds = ("pw", "dw", "pwl") if len(block.layers) == 3 else ("dw", "pw")
            for order, (layer, kind) in enumerate(zip(block.layers, kinds, strict=True), start=1):
                layers.append((layer, f"{place}.conv_{kind}", f"{place}.bn{order}"))
    for layer, conv, norm in layers:
        set_conv_norm(layer, tensors, conv, norm)


@dataclass(frozen=True)
class Vgg(WindowClassifier):
    """VGG16 or VGG19 with a dense head, for frames that are colour images from 0 to 1."""

    name: ClassVar[str] = "vgg"
    last_block: ClassVar[str] = "body.blocks.4"  # for `Stage.trainable`

    depth: int = 16
    dense_units: int = 128
    dropout: float = 0.7

    def __post_init__(self) -> None:
        if self.depth not in _LENGTHS:
            raise ValueError(f"a VGG's depth is 16 or 19, not {self.depth}")

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam.models.backbones import VggBody

        rngs = nnx.Rngs(seed)
        body = VggBody(_WIDTHS, _LENGTHS[self.depth], rngs)
        return self.with_head(body, (_WIDTHS[-1], self.dense_units), labels, self.dropout, rngs)


def imagenet_vgg(depth: int) -> Pretrained:
    """Torchvision's weights for the convolutions, as timm publishes them. The head stays new."""
    return Pretrained(f"timm/vgg{depth}.tv_in1k", _assign_vgg)


def _assign_vgg(module: Any, tensors: Mapping[str, Floats]) -> None:
    """Set a VGG body's weights from timm's tensors."""
    index = 0  # PyTorch numbers the ReLUs and the poolings too
    for block in module.body.blocks:
        for conv in block:
            set_conv(conv, tensors, f"features.{index}")
            index += 2
        index += 1
