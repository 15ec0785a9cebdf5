"""Clusters by a least similarity, so that no number of them is assumed, not even two."""

from collections.abc import Callable

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from seapam import Floats, Ints

_BATCH = 3000  # the cost of one grows with its square


def clusters(similarity: Floats, least: float) -> list[Ints]:
    """Each one's members, by first member. Two join if on average they are `least` alike."""
    if len(similarity) < 2:
        return [np.arange(1)] * len(similarity)
    tree = linkage(squareform(np.maximum(1 - similarity, 0), checks=False), "average")
    labels = fcluster(tree, 1 - least, "distance")
    return [np.flatnonzero(labels == label) for label in dict.fromkeys(labels.tolist())]


def many_clusters(
    vectors: Floats,
    similarity: Callable[[Floats, Floats], Floats],
    centre: Callable[[Floats], Floats],
    least: float,
    least_between_centres: float,
) -> list[Ints]:
    """The largest first. Batches are clustered, and then their centres, which hold less noise."""
    members = [
        batch[own]
        for batch in np.array_split(np.arange(len(vectors)), 1 + len(vectors) // _BATCH)
        for own in clusters(similarity(vectors[batch], vectors[batch]), least)
    ]
    members = sorted(members, key=len, reverse=True)[:_BATCH]
    centres = np.array([centre(vectors[own]) for own in members])
    joined = clusters(similarity(centres, centres), least_between_centres)
    return sorted(
        (np.concatenate([members[i] for i in own]) for own in joined), key=len, reverse=True
    )
