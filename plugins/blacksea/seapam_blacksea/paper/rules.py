"""The paper's three thresholds on calibrated levels (section 2.6). Nothing is learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from seapam import Floats, Ints, UsageError
from seapam.tools.networks import Estimator
from seapam_blacksea.labels import BIOLOGICAL, CLICK, VESSEL
from seapam_blacksea.paper import graphs
from seapam_blacksea.paper.front_end import BANDS_HZ, BINS_HZ, MOMENTS, PsdMoments, bands

if TYPE_CHECKING:
    from seapam.tools.recordings import Calibration

_RULES = (("low_mean", 110, VESSEL), ("mid_mean", 90, BIOLOGICAL), ("high_skew", 0.8, CLICK))


@dataclass(frozen=True)
class Rules(Estimator):
    """The first threshold that is passed gives the label, of those that are in use."""

    name: ClassVar[str] = "blacksea-paper-rules"

    def fit(self, features: Floats, classes: Ints, labels: Sequence[str]) -> Sequence[str]:
        if not any(label in labels for *_, label in _RULES):
            names = ", ".join(label for *_, label in _RULES)
            raise UsageError(f"The rules give only the classes {names}, and the labels have none.")
        return labels

    def graph(self, fitted: Sequence[str], features: int) -> bytes:
        from onnx import TensorProto, helper, numpy_helper

        columns, limits, labels = zip(*(rule for rule in _RULES if rule[2] in fitted), strict=True)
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
            helper.make_node("Gather", [graphs.ROWS, "columns"], ["values"], axis=1),
            helper.make_node("Greater", ["values", "limits"], ["passed"]),
            helper.make_node("Cast", ["passed"], ["holds"], to=TensorProto.FLOAT),
            helper.make_node("Gemm", ["holds", "votes", "otherwise"], ["tally"]),
            helper.make_node("Relu", ["tally"], [graphs.PROBABILITIES]),
        ]
        places = np.eye(1 + len(fitted))[[*(1 + fitted.index(label) for label in labels), 0]]
        tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
        return graphs.of_frames(nodes, tensors, features, places)


def calibrated_moments(calibration: "Calibration") -> PsdMoments:
    """Bins beyond the ends of a curve are left out."""
    levels_db = 10 * np.log10(calibration.gains(BINS_HZ))
    if any(np.isfinite(levels_db[band]).mean() < 0.5 for band in bands()):
        raise UsageError(
            f"The calibration {calibration.text} must cover at least half of each of the rules'"
            f" bands, whose edges are {', '.join(map(str, BANDS_HZ))} Hz."
        )
    return PsdMoments(calibration_db=tuple(levels_db.tolist()))
