"""Scoring the types that are given to marked calls."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seapam.arrays import Floats


def type_figures(targets: Floats, scores: Floats, types: Sequence[str]) -> dict[str, Any]:
    """Both are (calls, types). A call whose scores are all 0 was given no type.

    A type's average precision is None unless some calls have it and some do not. `map` is the
    mean of the others. `confusion` has a row for each true type, and a last column for none.
    """
    from sklearn.metrics import average_precision_score

    ap = {
        name: float(average_precision_score(true, score)) if 0 < true.sum() < len(true) else None
        for name, true, score in zip(types, targets.T, scores.T, strict=True)
    }
    known = [value for value in ap.values() if value is not None]
    given = np.where(scores.any(axis=1), scores.argmax(axis=1), len(types))
    confusion = (targets.T @ np.eye(len(types) + 1)[given]).astype(int)
    return {
        "calls": len(targets),
        "map": float(np.mean(known)) if known else None,
        "accuracy": float(np.trace(confusion) / len(targets)),
        "ap": ap,
        "confusion": confusion.tolist(),
    }
