"""A sample's sequence of units: which of them recur, in what order, and whether that is song."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_lowercase

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from seapam import Floats, Ints
from seapam_bowhead.songs.sampling import FEWEST_UNITS
from seapam_bowhead.songs.units import SIZE, share_above, sharpened, unit_length

_BATCH = 3000  # the cost of one grows with its square

SONG = "units recur"
FEW_UNITS, NO_PATTERN, CALL_SEQUENCE = "too few units", "few units recur", "one low call, repeated"
NO_AUDIO, NO_UNITS = "the recording is missing or has changed", "the model does not mark units"
CROWDED = "many units, but few recur"

_SAME_UNIT = 0.28
_BUSY = 15  # so many units may be several singers, or a long phrase
_MOST_KINDS = 8
_RECURRING_SHARE = 0.4
_CALLS_HZ = 500  # simple calls lie mostly below this
_HIGH_SHARE = 0.4
_PAUSE_S = 15  # units further apart do not follow each other


def clusters(similarity: Floats, least: float) -> list[Ints]:
    """Each cluster's members, by average linkage: two join if on average they are `least` alike."""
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
    """Clusters of any number of vectors, the largest first.

    Batches are clustered, and then their centres, which hold less noise.
    """
    members = [
        batch[cluster]
        for batch in np.array_split(np.arange(len(vectors)), 1 + len(vectors) // _BATCH)
        for cluster in clusters(similarity(vectors[batch], vectors[batch]), least)
    ]
    members = sorted(members, key=len, reverse=True)[:_BATCH]
    centres = np.array([centre(vectors[cluster]) for cluster in members])
    joined = clusters(similarity(centres, centres), least_between_centres)
    return sorted(
        (np.concatenate([members[i] for i in cluster]) for cluster in joined), key=len, reverse=True
    )


@dataclass(frozen=True)
class Pattern:
    """The units that recur in a sample, and their order."""

    finding: str
    sequence: str  # a letter for each unit that recurs, and a dot for any other
    kinds: Floats  # (kinds, SIZE) the units that recur
    counts: Ints  # (kinds,)
    steps: Ints  # (kinds, kinds) how often the second follows the first

    @classmethod
    def without(cls, finding: str) -> "Pattern":
        """A pattern without units, with the reason."""
        return cls(finding, "", np.zeros((0, SIZE)), np.zeros(0, int), np.zeros((0, 0), int))


def pattern_of(described: Floats, starts_s: Floats) -> Pattern:
    """The pattern of a sample's units. False alarms and stray calls do not recur, so drop out."""
    audible = described.any(axis=(1, 2))
    described, starts_s = described[audible], starts_s[audible]
    vectors = sharpened(described)
    recurring = [
        cluster for cluster in clusters(vectors @ vectors.T, _SAME_UNIT) if len(cluster) > 1
    ]
    recurring = sorted(sorted(recurring, key=len)[-_MOST_KINDS:], key=min)
    otherwise = NO_PATTERN if len(vectors) >= FEWEST_UNITS else FEW_UNITS
    otherwise = CROWDED if len(vectors) >= _BUSY else otherwise
    if not recurring:
        return Pattern.without(otherwise)
    kinds = unit_length(np.array([vectors[cluster].mean(axis=0) for cluster in recurring]))
    counts, finding = np.array([len(cluster) for cluster in recurring]), SONG
    if counts.sum() < max(FEWEST_UNITS, _RECURRING_SHARE * len(vectors)) or counts.max() < 3:
        finding = otherwise
    elif (counts >= 3).sum() == 1 and share_above(
        described[max(recurring, key=len)], _CALLS_HZ
    ) < _HIGH_SHARE:
        finding = CALL_SEQUENCE
    kind_of = {int(unit): kind for kind, cluster in enumerate(recurring) for unit in cluster}
    steps = np.zeros((len(kinds), len(kinds)), int)
    for unit, then in pairwise(sorted(kind_of)):
        steps[kind_of[unit], kind_of[then]] += starts_s[then] - starts_s[unit] < _PAUSE_S
    letters = (ascii_lowercase[kind_of[u]] if u in kind_of else "." for u in range(len(vectors)))
    return Pattern(finding, "".join(letters), kinds, counts, steps)
