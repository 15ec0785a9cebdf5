"""The paper's own network (section 2.5)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from seapam.tools.networks import WindowClassifier

if TYPE_CHECKING:
    from flax import nnx


@dataclass(frozen=True)
class PaperCnn(WindowClassifier):
    """The defaults are the shape that the paper's search chose."""

    name: ClassVar[str] = "manatee-paper-cnn"

    depth: int = 4
    kernel: int = 3
    filters: int = 16  # in the first layer; each later one doubles them
    dense_units: int = 64
    dropout: float = 0.7

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam_manatee.paper.cnn_module import CnnBody

        rngs = nnx.Rngs(seed)
        widths = [self.filters * 2**layer for layer in range(self.depth)]
        body = CnnBody([frame_shape[-1], *widths], self.kernel, rngs)
        return self.with_head(body, (widths[-1], self.dense_units), labels, self.dropout, rngs)
