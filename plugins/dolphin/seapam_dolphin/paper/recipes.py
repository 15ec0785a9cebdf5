"""The paper's networks with its training settings, and its comparisons (tables 3 to 7)."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from seapam import Experiment, Recipe, Training
from seapam.tools.networks import ClipClassifier
from seapam_dolphin.calls import UNTYPED
from seapam_dolphin.paper.front_end import LogMel, Mfcc, Waveform

if TYPE_CHECKING:
    from flax import nnx

_TRAINING = Training(
    example_s=1,  # one clip
    batch_size=32,
    learning_rate=0.01,
    optimiser="sgd",
    weight_decay=5e-4,
    epochs=50,
    patience=100_000,  # it never stops early
    balance="none",
)


@dataclass(frozen=True)
class WaveClassifier(ClipClassifier):
    """A clip classifier that learns its input image from the waveform."""

    name: ClassVar[str] = "dolphin-paper-wave-classifier"

    def stem(self, frame_shape: tuple[int, ...], rngs: "nnx.Rngs") -> tuple[Any, int]:
        from seapam_dolphin.paper.stem_layers import WaveStem

        return WaveStem(rngs), 1


_INPUTS = (
    ("", LogMel(), ClipClassifier),
    ("-mfcc", Mfcc(), ClipClassifier),
    ("-wave", Waveform(), WaveClassifier),
)
_CELLS = [
    (f"paper-{body}{suffix}", featuriser, classifier(body, untyped=(UNTYPED,)))
    for body in ("mobilenet", "xception", "resnet", "resnext", "se-resnext")
    for suffix, featuriser, classifier in _INPUTS
]
_AFRESH = tuple(Recipe(*cell, _TRAINING) for cell in _CELLS)
_FINE_TUNED = tuple(
    Recipe(f"{name}-imagenet", featuriser, network, _TRAINING, pretrained=network.imagenet)
    for name, featuriser, network in _CELLS
)

RECIPES = (*_AFRESH, *_FINE_TUNED)


def experiments(default: Recipe) -> tuple[Experiment, ...]:
    """The paper's comparisons, with our recipe on the same split."""
    return (
        Experiment(
            "paper",
            "The paper's networks and inputs, afresh and from ImageNet, and our recipe",
            (*RECIPES, default),
            folds=5,
            by_clip=True,
        ),
        Experiment(
            "robustness",
            "Training and testing with simulated echoes, and testing in noise",
            _AFRESH,
            folds=5,
            by_clip=True,
            arrivals=Path(__file__).with_name("shelf.arr"),
        ),
    )
