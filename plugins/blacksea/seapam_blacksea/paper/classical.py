"""The paper's classifiers of standardised features (sections 2.5.2, 2.5.3 and 4)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from seapam import Floats, Ints, PamError, UsageError
from seapam.tools.networks import Estimator

if TYPE_CHECKING:
    import onnx

ROWS, PROBABILITIES = "rows", "probabilities"
_OPSETS = {"": 15, "ai.onnx.ml": 3}
_IR_VERSION = 8

METHODS = ("forest", "svm", "knn", "xgboost")
_SEED = 42


def converted(pipeline: Any, features: int) -> "onnx.ModelProto":
    """A fitted scikit-learn pipeline as an ONNX model, from ROWS to PROBABILITIES."""
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType

    inputs = [(ROWS, FloatTensorType([None, features]))]
    options = {id(pipeline[-1]): {"zipmap": False}}
    # It reads attributes of an SVC that scikit-learn means to remove.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return convert_sklearn(
            pipeline, initial_types=inputs, options=options, target_opset=_OPSETS
        )


def register_xgboost_converter() -> None:
    """Let skl2onnx convert a pipeline that ends in an XGBoost classifier."""
    from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost
    from skl2onnx import update_registered_converter
    from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
    from xgboost import XGBClassifier

    update_registered_converter(
        XGBClassifier,
        "XGBoostXGBClassifier",
        calculate_linear_classifier_output_shapes,
        convert_xgboost,
        options={"nocl": [True, False], "zipmap": [True, False, "columns"]},
    )


def of_frames(nodes: list[Any], tensors: list[Any], features: int, places: Floats) -> bytes:
    """A whole graph around nodes that go from ROWS to PROBABILITIES.

    `places` (probabilities, classes) says which class each of them is.
    """
    from onnx import TensorProto, helper, numpy_helper

    constants = {
        "as_rows": np.array([-1, features]),
        "as_frames": np.array([places.shape[1]]),
        "places": places.astype(np.float32),
        "least": np.array(1e-6, np.float32),
    }
    node = helper.make_node
    graph = helper.make_graph(
        [
            node("Reshape", ["frames", "as_rows"], [ROWS]),
            *nodes,
            node("MatMul", [PROBABILITIES, "places"], ["by_class"]),
            node("Max", ["by_class", "least"], ["above_zero"]),
            node("Log", ["above_zero"], ["row_logits"]),
            node("Shape", ["frames"], ["counts"], end=2),
            node("Concat", ["counts", "as_frames"], ["logits_shape"], axis=0),
            node("Reshape", ["row_logits", "logits_shape"], ["logits"]),
        ],
        "seapam",
        [helper.make_tensor_value_info("frames", TensorProto.FLOAT, [None, None, features])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [None, None, None])],
        [*tensors, *(numpy_helper.from_array(value, name) for name, value in constants.items())],
    )
    opsets = [helper.make_opsetid(*pair) for pair in _OPSETS.items()]
    return bytes(
        helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString()
    )


class Fitted(NamedTuple):
    """A fitted pipeline, and which class each of its outputs is."""

    pipeline: Any
    places: Floats  # (classes that it met, all classes)


@dataclass(frozen=True)
class Classical(Estimator):
    """A scikit-learn or XGBoost classifier of standardised features."""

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
        inner = converted(fitted.pipeline, features).graph
        return of_frames(list(inner.node), list(inner.initializer), features, fitted.places)

    def importances(self, fitted: Fitted) -> Floats | None:
        return getattr(fitted.pipeline[-1], "feature_importances_", None)


def _classifier(method: str, counts: Ints) -> Any:
    """An unfitted classifier. Where the paper gives no settings, it has the library's."""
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
    register_xgboost_converter()
    return XGBClassifier(random_state=_SEED, n_jobs=1)
