"""Fitting a classical estimator, such as a random forest, in place of a network."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seapam.base.arrays import Floats, Ints
from seapam.models.inference import load_graph
from seapam.models.window_classifier import Estimator
from seapam.spec.recipe import Recipe
from seapam.training.examples import Examples

_CURVE_SHARES = (0.1, 0.25, 0.5, 0.75, 1)  # of the training windows, for a learning curve


def fit_estimator(recipe: Recipe, examples: Examples) -> bytes:
    """Fit a classical estimator to the training examples, and return its ONNX graph."""
    network = recipe.network
    assert isinstance(network, Estimator)
    features, classes = _feature_table(recipe, examples)
    return network.graph(network.fit(features, classes, examples.labels), features.shape[1])


def explain_estimator(recipe: Recipe, examples: Sequence[Examples]) -> dict[str, Any]:
    """An estimator's learning curve and feature importances.

    Each point of the curve is: training windows, training accuracy, validation accuracy.
    """
    network = recipe.network
    assert isinstance(network, Estimator)
    (features, classes), validation = (_feature_table(recipe, subset) for subset in examples)
    rng, curve = np.random.default_rng(0), []
    shuffled = [rng.permutation(np.flatnonzero(classes == each)) for each in np.unique(classes)]
    for share in _CURVE_SHARES:
        kept = [of_class[: max(2, round(share * len(of_class)))] for of_class in shuffled]
        rows = np.sort(np.concatenate(kept))
        fitted = network.fit(features[rows], classes[rows], examples[0].labels)
        forward = load_graph(network.graph(fitted, features.shape[1]))
        subsets = (features[rows], classes[rows]), validation
        accuracies = (np.mean(forward(x[None])[0].argmax(axis=1) == y) for x, y in subsets)
        curve.append([len(rows), *map(float, accuracies)])
    importances = network.importances(fitted)
    names = getattr(recipe.featuriser, "columns", range(1, features.shape[1] + 1))
    return {
        "learning_curve": curve,
        "importance": {}
        if importances is None
        else dict(zip(names, importances.tolist(), strict=True)),
    }


def _feature_table(recipe: Recipe, examples: Examples) -> tuple[Floats, Ints]:
    """The features and class of every labelled window, with a row for each of its classes."""
    features, classes, labels = [], [], examples.labels
    for chunk in examples.chunks:
        targets = recipe.network.targets(
            chunk.marks, labels, chunk.length, recipe.featuriser.frame_s
        )
        windows, window_classes = np.nonzero(targets[:, : 1 + len(labels)])
        features.append(chunk.frames(0, chunk.length)[windows])
        classes.append(window_classes)
    return np.concatenate(features).astype(np.float32), np.concatenate(classes)
