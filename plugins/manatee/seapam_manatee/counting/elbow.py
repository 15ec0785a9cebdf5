"""The paper's count (sections 2.8 and 3.4): rank descriptors, project, and find k-means' elbow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seapam import Floats, Ints, PamError
from seapam_manatee.counting import descriptors
from seapam_manatee.counting.method import Description, Grouping, Method

_TREES = 100
_KEPT_DESCRIPTORS = 3
_MOST_CLUSTERS = 10
_LEAST_CALLS = 3  # an elbow needs a point on either side


class _Sweep(NamedTuple):
    """k-means with 1, 2, 3 and more clusters."""

    labels: list[Ints]
    inertia: Floats

    @property
    def at_elbow(self) -> Ints:
        """The paper reads the elbow by eye. Here it is the point furthest below the chord."""
        below = np.linspace(self.inertia[0], self.inertia[-1], len(self.inertia)) - self.inertia
        return self.labels[1 + int(np.argmax(below[1:-1]))]


def group(calls: Sequence[Description], seed: int) -> Grouping:
    from sklearn.decomposition import PCA
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.preprocessing import minmax_scale

    values = np.array([call.values for call in calls])
    scaled = minmax_scale(values.astype(np.float32))
    # The forest needs something to predict. Section 3.4 points to labels from k-means.
    forest = RandomForestClassifier(_TREES, criterion="gini", random_state=seed)
    importance = forest.fit(scaled, _sweep(scaled, seed).at_elbow).feature_importances_
    kept = np.argsort(-importance, kind="stable")[:_KEPT_DESCRIPTORS]
    projection = PCA(2, random_state=seed).fit_transform(scaled[:, kept])
    sweep = _sweep(projection, seed)
    labels = sweep.at_elbow
    details = {
        "importance": dict(zip(descriptors.NAMES, importance.round(4).tolist(), strict=True)),
        "kept_descriptors": [descriptors.NAMES[index] for index in kept],
        "silhouette": _silhouette(projection, labels),
        "sweep": [
            {"k": k, "inertia": float(inertia), "silhouette": _silhouette(projection, found)}
            for k, (found, inertia) in enumerate(zip(*sweep, strict=True), start=1)
        ],
    }
    warning = (
        "The paper's method never answers one animal, gives no range, and can group calls by"
        " how clearly they were received."
    )
    return Grouping(values, labels, None, [warning], details, projection)


def _sweep(points: Floats, seed: int) -> _Sweep:
    from sklearn.cluster import KMeans

    distinct = len(np.unique(points.round(5), axis=0))
    if distinct < _LEAST_CALLS:
        raise PamError(
            f"The paper's method needs at least {_LEAST_CALLS} different calls that can be"
            f" measured, and these results have {distinct}. Use the default method."
        )
    fits = [
        KMeans(
            k,
            init="k-means++",
            n_init=100,
            max_iter=400,
            tol=1e-4,
            algorithm="lloyd",
            random_state=seed,
        ).fit(points)
        for k in range(1, min(_MOST_CLUSTERS, distinct) + 1)
    ]
    return _Sweep([fit.labels_ for fit in fits], np.array([fit.inertia_ for fit in fits]))


def _silhouette(points: Floats, labels: Ints) -> float | None:
    from sklearn.metrics import silhouette_score

    is_defined = 1 < len(np.unique(labels)) < len(points)
    return round(float(silhouette_score(points, labels)), 4) if is_defined else None


METHOD = Method(
    name="paper",
    summary="Calls are grouped by k-means, on two principal components of the three descriptors"
    " that a random forest ranks highest.",
    descriptors=descriptors.NAMES,
    describe=descriptors.describe,
    group=group,
)
