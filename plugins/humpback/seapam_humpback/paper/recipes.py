"""The paper's networks with its training settings, and its comparison (table 27)."""

from dataclasses import replace

from seapam import Experiment, Recipe, Stage, Training
from seapam.tools.networks import MobileNet, imagenet_mobilenet
from seapam_humpback.paper.augmentations import some_of_four
from seapam_humpback.paper.front_end import SPAN, MelImages, MfccImages
from seapam_humpback.paper.networks import PaperCnn, PaperVit

_TRAINING = Training(
    example_s=3,  # one frame, which is the image of a whole window
    batch_size=128,
    learning_rate=1e-3,
    optimiser="adamw",
    weight_decay=0.004,
    epochs=10,
    patience=10,
    fewest_examples=5460,  # the paper's smaller training set
    copies=5,
    even_recordings=True,  # the paper cuts long files short, to the same end
    threshold_by="window",
)
_WARMING = replace(_TRAINING, epochs=30, patience=5, warm_up_epochs=2)
# The paper does not say which of MobileNetV2's layers learn, so both readings are tried.
_FINE_TUNING = replace(_TRAINING, patience=5, stages=(Stage(("head",)), Stage(rate_scale=0.1)))

RECIPES: tuple[Recipe, ...] = tuple(
    Recipe(f"paper-{name}{suffix}", images, network, training, (some_of_four,), pretrained)
    for name, network, training, pretrained in (
        ("cnn", PaperCnn(span=SPAN), _TRAINING, None),
        ("mobilenet", MobileNet(span=SPAN), _FINE_TUNING, imagenet_mobilenet()),
        ("vit", PaperVit(span=SPAN), _WARMING, None),
    )
    for suffix, images in (("", MelImages()), ("-mfcc", MfccImages()))
)


def experiments(default: Recipe) -> tuple[Experiment, ...]:
    """The paper's comparison, with our recipe on the same split."""
    cells = (
        cell
        for recipe in RECIPES
        for cell in (recipe, replace(recipe, name=f"{recipe.name}-plain", augmentations=()))
    )
    summary = "The paper's networks, features and augmentation, and our recipe"
    paper = Experiment("paper", summary, (*cells, default), folds=1, by_window=True)
    return (replace(paper, test_share=0.15, validation_share=0.15 / 0.85),)
