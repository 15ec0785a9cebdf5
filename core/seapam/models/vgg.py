"""VGG-16 and VGG-19 under a small head, and their ImageNet weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from seapam.arrays import Floats
from seapam.models import torch_layout
from seapam.models.pretrained import Pretrained
from seapam.models.window_classifier import WindowClassifier

if TYPE_CHECKING:
    from flax import nnx

_WIDTHS = (64, 128, 256, 512, 512)
_LENGTHS = {16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}  # convolutions in each block, by depth


@dataclass(frozen=True)
class Vgg(WindowClassifier):
    """For frames that are colour images with values from 0 to 1."""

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

        from seapam.models.vgg_module import VggBody

        rngs = nnx.Rngs(seed)
        body = VggBody(_WIDTHS, _LENGTHS[self.depth], rngs)
        return self.with_head(body, (_WIDTHS[-1], self.dense_units), labels, self.dropout, rngs)


def imagenet_vgg(depth: int) -> Pretrained:
    """Torchvision's weights for the convolutions, as timm publishes them. The head stays new."""
    return Pretrained(f"timm/vgg{depth}.tv_in1k", _assign)


def _assign(module: Any, tensors: Mapping[str, Floats]) -> None:
    index = 0  # PyTorch numbers the ReLUs and the poolings too
    for block in module.body.blocks:
        for conv in block:
            torch_layout.set_conv(conv, tensors, f"features.{index}")
            index += 2
        index += 1
