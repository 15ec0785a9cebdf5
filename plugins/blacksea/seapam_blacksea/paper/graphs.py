"""Classifiers of rows as the graphs that a model folder holds, so that none is pickled."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam import Floats

if TYPE_CHECKING:
    import onnx

ROWS, PROBABILITIES = "rows", "probabilities"
_OPSETS = {"": 15, "ai.onnx.ml": 3}
_IR_VERSION = 8


def converted(pipeline: Any, features: int) -> "onnx.ModelProto":
    """A fitted scikit-learn pipeline, from ROWS to PROBABILITIES."""
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType

    inputs = [(ROWS, FloatTensorType([None, features]))]
    options = {id(pipeline[-1]): {"zipmap": False}}
    # It reads attributes of an SVC that scikit-learn means to remove.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return convert_sklearn(
            pipeline, initial_types=inputs, options=options, target_opset=_OPSETS
        )


def teach_converter_xgboost() -> None:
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
