"""The paper's convolutional network (section 2.5.1)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from seapam.tools.networks import WindowClassifier

if TYPE_CHECKING:
    from flax import nnx


@dataclass(frozen=True)
class PaperCnn(WindowClassifier):
    name: ClassVar[str] = "blacksea-paper-cnn"

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam_blacksea.paper.cnn_module import CnnModule

        return CnnModule(frame_shape, 1 + labels, nnx.Rngs(seed))
