"""The paper's classifiers with its training settings, and its comparison (table 3)."""

from dataclasses import replace

from seapam import Experiment, Recipe, Training
from seapam_blacksea.paper.classical import METHODS, Classical
from seapam_blacksea.paper.cnn import PaperCnn
from seapam_blacksea.paper.front_end import WINDOW_S, MelSpectrograms, PsdMoments
from seapam_blacksea.paper.rules import Rules, calibrated_moments

_MFCCS = 20  # the paper gives no number, and this is librosa's

_TRAINING = Training(
    example_s=WINDOW_S,
    batch_size=32,
    learning_rate=1e-3,
    optimiser="adam",
    weight_decay=0.001,
    epochs=200,
    patience=10,
    balance="none",
    fewest_examples=384,  # enough for batches of 32
    threshold_by="window",
)
_AT_ONCE = replace(_TRAINING, epochs=1)

RECIPES: tuple[Recipe, ...] = (
    Recipe("paper-cnn", MelSpectrograms(), PaperCnn(), _TRAINING),
    *(
        Recipe(f"paper-{method}{suffix}", PsdMoments(mfccs), Classical(method), _AT_ONCE)
        for suffix, mfccs in (("", 0), ("-mfcc", _MFCCS))
        for method in METHODS
    ),
)
_RULES = Recipe("paper-rules", PsdMoments(), Rules(), _AT_ONCE, calibrated=calibrated_moments)


def experiments(default: Recipe) -> tuple[Experiment, ...]:
    """The paper's comparison, with our recipe on the same split. The slow CNN comes last."""
    summary = "The paper's network, classical classifiers and rules, and our recipe"
    recipes = default, *RECIPES[1:], _RULES, RECIPES[0]
    return (Experiment("paper", summary, recipes, validation_share=0.2, by_window=True),)
