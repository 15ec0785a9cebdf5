"""The paper's classifiers with its training settings, and its comparison (table 3)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from seapam import Experiment, Floats, Ints, Recipe, Training, UsageError
from seapam.tools.networks import Estimator, WindowClassifier
from seapam_blacksea.labels import BIOLOGICAL, CLICK, VESSEL
from seapam_blacksea.paper.classical import METHODS, PROBABILITIES, ROWS, Classical, of_frames
from seapam_blacksea.paper.front_end import (
    BANDS_HZ,
    BINS_HZ,
    MOMENTS,
    WINDOW_S,
    MelSpectrograms,
    PsdMoments,
    bands,
)

if TYPE_CHECKING:
    from flax import nnx

    from seapam.tools.recordings import Calibration

_THRESHOLDS = (("low_mean", 110, VESSEL), ("mid_mean", 90, BIOLOGICAL), ("high_skew", 0.8, CLICK))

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


@dataclass(frozen=True)
class BlackSeaCnn(WindowClassifier):
    """The paper's convolutional network (table 2)."""

    name: ClassVar[str] = "blacksea-paper-cnn"

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam_blacksea.paper.cnn_layers import CnnModule

        return CnnModule(frame_shape, 1 + labels, nnx.Rngs(seed))


@dataclass(frozen=True)
class ThresholdRules(Estimator):
    """The first threshold that is passed gives the label, of those that are in use."""

    name: ClassVar[str] = "blacksea-paper-rules"

    def fit(self, features: Floats, classes: Ints, labels: Sequence[str]) -> Sequence[str]:
        if not any(label in labels for *_, label in _THRESHOLDS):
            names = ", ".join(label for *_, label in _THRESHOLDS)
            raise UsageError(f"The rules give only the classes {names}, and the labels have none.")
        return labels

    def graph(self, fitted: Sequence[str], features: int) -> bytes:
        """The rules as an ONNX model."""
        from onnx import TensorProto, helper, numpy_helper

        columns, limits, labels = zip(
            *(rule for rule in _THRESHOLDS if rule[2] in fitted), strict=True
        )
        count = len(labels)
        # A rule decides if it holds and no earlier one does, and the background if none holds.
        votes = np.eye(count, count + 1) - np.triu(np.ones((count, count + 1)), 1)
        constants = {
            "columns": np.array([MOMENTS.index(column) for column in columns]),
            "limits": np.array(limits, np.float32),
            "votes": votes.astype(np.float32),
            "otherwise": np.eye(count + 1, dtype=np.float32)[-1],
        }
        nodes = [
            helper.make_node("Gather", [ROWS, "columns"], ["values"], axis=1),
            helper.make_node("Greater", ["values", "limits"], ["passed"]),
            helper.make_node("Cast", ["passed"], ["holds"], to=TensorProto.FLOAT),
            helper.make_node("Gemm", ["holds", "votes", "otherwise"], ["tally"]),
            helper.make_node("Relu", ["tally"], [PROBABILITIES]),
        ]
        places = np.eye(1 + len(fitted))[[*(1 + fitted.index(label) for label in labels), 0]]
        tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
        return of_frames(nodes, tensors, features, places)


def calibrated_moments(calibration: "Calibration") -> PsdMoments:
    """The rules' featuriser for this calibration. Bins beyond a curve's ends are left out."""
    levels_db = 10 * np.log10(calibration.gains(BINS_HZ))
    if any(np.isfinite(levels_db[band]).mean() < 0.5 for band in bands()):
        raise UsageError(
            f"The calibration {calibration.text} must cover at least half of each of the rules'"
            f" bands, whose edges are {', '.join(map(str, BANDS_HZ))} Hz."
        )
    return PsdMoments(calibration_db=tuple(levels_db.tolist()))


RECIPES: tuple[Recipe, ...] = (
    Recipe("paper-cnn", MelSpectrograms(), BlackSeaCnn(), _TRAINING),
    *(
        Recipe(f"paper-{method}{suffix}", PsdMoments(mfccs), Classical(method), _AT_ONCE)
        for suffix, mfccs in (("", 0), ("-mfcc", _MFCCS))
        for method in METHODS
    ),
)
_RULES = Recipe(
    "paper-rules", PsdMoments(), ThresholdRules(), _AT_ONCE, calibrated=calibrated_moments
)


def experiments(default: Recipe) -> tuple[Experiment, ...]:
    """The paper's comparison, with our recipe on the same split. The slow CNN comes last."""
    summary = "The paper's network, classical classifiers and rules, and our recipe"
    recipes = default, *RECIPES[1:], _RULES, RECIPES[0]
    return (Experiment("paper", summary, recipes, validation_share=0.2, by_window=True),)
