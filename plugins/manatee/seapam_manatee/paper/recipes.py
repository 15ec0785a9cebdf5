"""The paper's networks with its training settings (sections 2.4 to 2.6)."""

from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, ClassVar

from seapam import Experiment, Recipe, Stage, Training
from seapam.tools.networks import Vgg, WindowClassifier, imagenet_vgg
from seapam_manatee.paper.front_end import PaperImages

if TYPE_CHECKING:
    from flax import nnx

_IMAGES = PaperImages()

_TRAINING = Training(
    example_s=1,
    batch_size=128,
    learning_rate=1e-5,
    optimiser="adam",
    weight_decay=0.001,
    epochs=600,
    patience=10,
    balance="bootstrap",
    published_steps=547,  # 70,000 bootstrapped images
)

# The text unfreezes every layer, but its parameter counts are those of the last block and the head.
_FINE_TUNING = replace(
    _TRAINING, stages=(Stage(("head",)), Stage((Vgg.last_block, "head"), rate_scale=0.1))
)


@dataclass(frozen=True)
class ManateeCnn(WindowClassifier):
    """The paper's convolutional network. The defaults are the shape that its search chose."""

    name: ClassVar[str] = "manatee-paper-cnn"

    depth: int = 4
    kernel: int = 3
    filters: int = 16  # in the first layer; each later one doubles them
    dense_units: int = 64
    dropout: float = 0.7

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam_manatee.paper.cnn_layers import ManateeCnnBody

        rngs = nnx.Rngs(seed)
        widths = [self.filters * 2**layer for layer in range(self.depth)]
        body = ManateeCnnBody([frame_shape[-1], *widths], self.kernel, rngs)
        return self.with_head(body, (widths[-1], self.dense_units), labels, self.dropout, rngs)


RECIPES: tuple[Recipe, ...] = (
    Recipe("paper-cnn", _IMAGES, ManateeCnn(), _TRAINING),
    Recipe("paper-vgg16", _IMAGES, Vgg(16), _FINE_TUNING, pretrained=imagenet_vgg(16)),
    Recipe("paper-vgg19", _IMAGES, Vgg(19), _FINE_TUNING, pretrained=imagenet_vgg(19)),
)

SEARCH: tuple[Recipe, ...] = tuple(
    Recipe("paper-cnn-d{}-k{}-f{}-u{}".format(*shape), _IMAGES, ManateeCnn(*shape), _TRAINING)
    for shape in product((2, 4, 6), (3, 5, 7), (8, 16, 32), (32, 64, 128))
)


def experiments(default: Recipe) -> tuple[Experiment, ...]:
    return (
        Experiment("paper", "The paper's networks and ours", (default, *RECIPES), folds=10),
        Experiment("search", "The paper's search over the CNN's shape", SEARCH),
    )
