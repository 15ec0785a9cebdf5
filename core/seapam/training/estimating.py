"""Fitting an `Estimator`, and what explains one: feature importance and a learning curve."""

from typing import Any

import numpy as np

from seapam.arrays import Floats, Ints
from seapam.models.estimator import Estimator
from seapam.models.graph import load_graph
from seapam.study import Recipe
from seapam.training.examples import Examples

_SHARES = (0.1, 0.25, 0.5, 0.75, 1)
_SEARCH_BATCH = 256


def fit_estimator(recipe: Recipe, examples: tuple[Examples, Examples]) -> bytes:
    """Its graph, from the first examples. Both are then searched for unmarked sounds."""
    network = recipe.network
    assert isinstance(network, Estimator)
    features, classes = _table(recipe, examples[0])
    graph = network.graph(network.fit(features, classes, examples[0].labels), features.shape[1])
    forward = load_graph(graph)
    for side in examples:
        side.search(
            lambda x: forward(x.astype(np.float32)), _SEARCH_BATCH, np.random.default_rng(0)
        )
    return graph


def explain_estimator(recipe: Recipe, examples: tuple[Examples, Examples]) -> dict[str, Any]:
    """The curve has the windows learned from, and the accuracy on them and on the validation's."""
    network = recipe.network
    assert isinstance(network, Estimator)
    (features, classes), validation = (_table(recipe, side) for side in examples)
    rng, curve = np.random.default_rng(0), []
    shuffled = [rng.permutation(np.flatnonzero(classes == own)) for own in np.unique(classes)]
    for share in _SHARES:
        rows = np.sort(np.concatenate([own[: max(2, round(share * len(own)))] for own in shuffled]))
        fitted = network.fit(features[rows], classes[rows], examples[0].labels)
        forward = load_graph(network.graph(fitted, features.shape[1]))
        sides = (features[rows], classes[rows]), validation
        accuracies = (np.mean(forward(x[None])[0].argmax(axis=1) == y) for x, y in sides)
        curve.append([len(rows), *map(float, accuracies)])
    shares = network.importances(fitted)
    names = getattr(recipe.featuriser, "columns", range(1, features.shape[1] + 1))
    return {
        "learning_curve": curve,
        "importance": {} if shares is None else dict(zip(names, shares.tolist(), strict=True)),
    }


def _table(recipe: Recipe, examples: Examples) -> tuple[Floats, Ints]:
    """Every judged window, once for each of its classes."""
    features, classes, labels = [], [], examples.labels
    for piece in examples.pieces:
        targets = recipe.network.targets(
            piece.marks, labels, piece.length, recipe.featuriser.frame_s
        )
        windows, own = np.nonzero(targets[:, : 1 + len(labels)])
        features.append(piece.frames(0, piece.length)[windows])
        classes.append(own)
    return np.concatenate(features).astype(np.float32), np.concatenate(classes)
