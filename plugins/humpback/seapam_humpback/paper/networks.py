"""The paper's own two networks (sections 2.6 and 2.7)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from seapam.tools.networks import WindowClassifier

if TYPE_CHECKING:
    from flax import nnx


@dataclass(frozen=True)
class PaperCnn(WindowClassifier):
    name: ClassVar[str] = "humpback-paper-cnn"

    dense_units: int = 64

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam_humpback.paper.cnn_module import CnnBody

        rngs = nnx.Rngs(seed)
        body = CnnBody(frame_shape, rngs)
        return self.with_head(body, (body.outputs, self.dense_units), labels, 0, rngs)


@dataclass(frozen=True)
class PaperVit(WindowClassifier):
    name: ClassVar[str] = "humpback-paper-vit"

    patch: int = 8
    width: int = 64  # of a patch's embedding, and of each head's keys
    depth: int = 4
    heads: int = 4
    dense_units: tuple[int, ...] = (2048, 1024)

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam_humpback.paper.vit_module import VitBody

        rngs = nnx.Rngs(seed)
        body = VitBody(self, frame_shape, rngs)
        return self.with_head(body, self.dense_units[-1:], labels, 0, rngs)
