"""Window classifiers that are fitted in one go, as scikit-learn's are, and kept as a graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from seapam.arrays import Floats, Ints
from seapam.models.window_classifier import WindowClassifier

if TYPE_CHECKING:
    from flax import nnx


@dataclass(frozen=True)
class Estimator(WindowClassifier):
    """A `Network` once `name`, `fit` and `graph` are added. Its frames are rows of features."""

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        return nnx.Module()

    def fit(self, features: Floats, classes: Ints, labels: Sequence[str]) -> Any:
        """Class 0 is the background, and the others follow `labels`. Some may be missing."""
        raise NotImplementedError

    def graph(self, fitted: Any, features: int) -> bytes:
        """ONNX, from (batch, frames, features) to a logit for the background and each label."""
        raise NotImplementedError

    def importances(self, fitted: Any) -> Floats | None:
        """Each feature's share in the decisions, where the method has such a thing."""
        return None
