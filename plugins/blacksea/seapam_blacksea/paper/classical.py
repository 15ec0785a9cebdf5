"""The paper's classifiers of standardised features (sections 2.5.2, 2.5.3 and 4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from seapam import Floats, Ints, PamError, UsageError
from seapam.tools.networks import Estimator
from seapam_blacksea.paper import graphs

METHODS = ("forest", "svm", "knn", "xgboost")
_SEED = 42


class Fitted(NamedTuple):
    pipeline: Any
    places: Floats  # (classes that it met, all classes)


@dataclass(frozen=True)
class Classical(Estimator):
    name: ClassVar[str] = "blacksea-paper-classical"

    method: str = METHODS[0]

    def fit(self, features: Floats, classes: Ints, labels: Sequence[str]) -> Fitted:
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        met, ranks, counts = np.unique(classes, return_inverse=True, return_counts=True)
        if len(met) < 2 or counts.min() < 2:
            raise UsageError("Each class needs at least two windows to learn from. Label more.")
        pipeline = make_pipeline(StandardScaler(), _classifier(self.method, counts))
        return Fitted(pipeline.fit(features, ranks), np.eye(1 + len(labels))[met])

    def graph(self, fitted: Fitted, features: int) -> bytes:
        inner = graphs.converted(fitted.pipeline, features).graph
        return graphs.of_frames(list(inner.node), list(inner.initializer), features, fitted.places)

    def importances(self, fitted: Fitted) -> Floats | None:
        return getattr(fitted.pipeline[-1], "feature_importances_", None)


def _classifier(method: str, counts: Ints) -> Any:
    """Where the paper gives no settings, those of the library."""
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.svm import SVC

    if method == "forest":
        return RandomForestClassifier(100, class_weight="balanced", random_state=_SEED)
    if method == "svm":  # Platt's probabilities, which SVC is ceasing to give by itself
        machine = SVC(kernel="rbf", C=1, gamma="scale", class_weight="balanced")
        return CalibratedClassifierCV(machine, cv=min(5, int(counts.min())), ensemble=False)
    if method == "knn":
        return KNeighborsClassifier(min(5, int(counts.sum())))
    try:
        from xgboost import XGBClassifier
    except ValueError as error:  # which is what it raises if its library cannot be loaded
        raise PamError(
            f"XGBoost cannot start. On macOS, run: brew install libomp. {error}"
        ) from error
    graphs.teach_converter_xgboost()
    return XGBClassifier(random_state=_SEED, n_jobs=1)
