"""The paper's networks with its training settings (sections 2.4 to 2.6)."""

from dataclasses import replace
from itertools import product

from seapam import Experiment, Recipe, Stage, Training
from seapam.tools.networks import Vgg, imagenet_vgg
from seapam_manatee.paper.cnn import PaperCnn
from seapam_manatee.paper.front_end import PaperImages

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

RECIPES: tuple[Recipe, ...] = (
    Recipe("paper-cnn", _IMAGES, PaperCnn(), _TRAINING),
    Recipe("paper-vgg16", _IMAGES, Vgg(16), _FINE_TUNING, pretrained=imagenet_vgg(16)),
    Recipe("paper-vgg19", _IMAGES, Vgg(19), _FINE_TUNING, pretrained=imagenet_vgg(19)),
)

SEARCH: tuple[Recipe, ...] = tuple(
    Recipe("paper-cnn-d{}-k{}-f{}-u{}".format(*shape), _IMAGES, PaperCnn(*shape), _TRAINING)
    for shape in product((2, 4, 6), (3, 5, 7), (8, 16, 32), (32, 64, 128))
)


def experiments(default: Recipe) -> tuple[Experiment, ...]:
    return (
        Experiment("paper", "The paper's networks and ours", (default, *RECIPES), folds=10),
        Experiment("search", "The paper's search over the CNN's shape", SEARCH),
    )
