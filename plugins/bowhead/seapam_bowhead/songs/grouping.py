"""Samples with the same units in the same order, as suggestions of song types."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from seapam import Floats
from seapam_bowhead.songs.patterns import SONG, Pattern, many_clusters
from seapam_bowhead.songs.units import unit_length

_SAME_UNIT, _SAME_CENTRE = 0.35, 0.42
_UNLIKE_UNITS, _ALIKE = 0.15, 0.5  # a rendition against a unit of the repertoire
_VARIANT, _RARER = 0.35, 0.3
_MOST_UNITS = 1000
_AXES = 24
_ORDER = _AXES * (_AXES - 1) // 2

_SAME_SONG = 0.7  # between samples
_SAME_GROUP = 0.85  # between means, which hold less noise
_FITS, _FITS_SURELY = 0.6, 0.78  # a sample against a mean; the latter if it is not plainly song
_ALONE_BELOW = 0.4  # a rare song must be unlike the others
_CLEAR_UNITS = 12
_RARE_SHARE = 0.15  # of the commonest song's samples; a rarer one must mostly be clear
_UNLIKE, _DUET, _DUET_GAIN = 0.35, 0.9, 0.1


def transcribe(patterns: Sequence[Pattern]) -> Floats:
    """A vector for each sample: the units in it, however often repeated, then their order."""
    repertoire = _repertoire(np.concatenate([p.kinds for p in patterns if p.finding == SONG]))
    # A few random axes keep units apart well enough to compare their orders.
    axes = np.random.default_rng(0).standard_normal((len(repertoire), _AXES))
    vectors = np.zeros((len(patterns), len(repertoire) + _ORDER), np.float32)
    for vector, pattern in zip(vectors, patterns, strict=True):
        if len(pattern.kinds):
            alike = pattern.kinds.astype(np.float32) @ repertoire.T
            units = np.clip((alike - _UNLIKE_UNITS) / (_ALIKE - _UNLIKE_UNITS), 0, 1) ** 2
            units /= np.maximum(np.linalg.norm(units, axis=1, keepdims=True), 0.3)
            weights = np.minimum(1, pattern.counts / max(3, 0.3 * pattern.counts.max())) ** 2
            vector[:-_ORDER] = unit_length((weights[:, None] * units).max(axis=0))
            vector[-_ORDER:] = _order(unit_length(units @ axes), pattern)
    return vectors


def units_of(vectors: Floats) -> Floats:
    return vectors[..., :-_ORDER]


def similarity(first: Floats, second: Floats) -> Floats:
    """The cosine of the units, less any sign that they come in opposite orders."""
    opposed = np.minimum(first[:, -_ORDER:] @ second[:, -_ORDER:].T, 0)
    return units_of(first) @ units_of(second).T + opposed


def centre(vectors: Floats) -> Floats:
    mean = vectors.mean(axis=0)
    return np.r_[unit_length(units_of(mean)), mean[-_ORDER:]]


def _repertoire(kinds: Floats) -> Floats:
    """The distinct units of all samples, less rare, faint renditions of commoner ones."""

    def mean(cluster: Floats) -> Floats:
        return unit_length(cluster.mean(axis=0))

    kinds = kinds.astype(np.float32)
    members = many_clusters(kinds, lambda a, b: a @ b.T, mean, _SAME_UNIT, _SAME_CENTRE)
    centres = np.array([mean(kinds[cluster]) for cluster in members[:_MOST_UNITS]])
    sizes = np.array([len(cluster) for cluster in members[:_MOST_UNITS]])
    is_rarer = sizes[:, None] <= _RARER * sizes
    return centres[~(is_rarer & (centres @ centres.T >= _VARIANT)).any(axis=1)]


def _order(axes: Floats, pattern: Pattern) -> Floats:
    """A vector for the order of a sample's units.

    It is about 1 long for a steady cycle of three or more units, and 0 where they only alternate.
    """
    net, changes = pattern.steps - pattern.steps.T, pattern.steps.sum() - np.trace(pattern.steps)
    direction = unit_length((axes.T @ net @ axes)[np.triu_indices(_AXES, 1)])
    return direction * min(1, 1.5 * max(0, np.abs(net).sum() / 2 - 1) / max(changes, 4))


@dataclass(frozen=True)
class Fit:
    """The song groups that a sample matches."""

    groups: tuple[int, ...]  # none, one, or two for two singers
    similarity: float  # to the nearest group


def group(patterns: Sequence[Pattern]) -> list[Fit]:
    """Cluster the samples into song groups, numbered from 0 in no order, and match each to them."""
    songs = np.flatnonzero([each.finding == SONG for each in patterns])
    if not len(songs):
        return [Fit((), 0)] * len(patterns)
    vectors = transcribe(patterns)
    found = many_clusters(vectors[songs], similarity, centre, _SAME_SONG, _SAME_GROUP)
    members = [songs[cluster] for cluster in found]
    means = np.zeros((0, vectors.shape[1]), np.float32)
    sizes: list[int] = []
    for (
        cluster
    ) in members:  # a group may be faint renditions of a larger one, or two of them at once
        mean = centre(vectors[cluster])
        alike = similarity(mean[None], means)[0]
        rival = sizes[alike.argmax()] if sizes else 0
        is_common = len(cluster) > max(1, _RARE_SHARE * len(members[0]))
        is_sure = is_common or 2 * sum(_is_clear(patterns[index]) for index in cluster) > len(
            cluster
        )
        is_new = _is_new(len(cluster), alike.max(initial=0), rival)
        if is_sure and is_new and not _duet(mean, means, alike):
            means, sizes = np.vstack([means, mean]), [*sizes, len(cluster)]
    if not sizes:
        return [Fit((), 0)] * len(patterns)
    return [
        _fit(pattern, vector, means, alike)
        for pattern, vector, alike in zip(
            patterns, vectors, similarity(vectors, means), strict=True
        )
    ]


def _fit(pattern: Pattern, vector: Floats, means: Floats, alike: Floats) -> Fit:
    if alike.max() < (_FITS if _is_clear(pattern) else _FITS_SURELY):
        return Fit((), float(alike.max()))
    return Fit(_duet(vector, means, alike) or (int(alike.argmax()),), float(alike.max()))


def _is_clear(pattern: Pattern) -> bool:
    return pattern.finding == SONG and pattern.counts.sum() >= _CLEAR_UNITS


def _is_new(samples: int, nearest: float, rival: int) -> bool:
    """Whether a cluster is a new song. The closer to a known one, the more samples that takes."""
    if samples <= max(1, rival / 12):
        return nearest < _ALONE_BELOW
    return nearest < (_FITS if samples < max(5, rival / 5) else _SAME_GROUP)


def _duet(vector: Floats, means: Floats, alike: Floats) -> tuple[int, ...]:
    """Two unlike songs whose units together are this one's, if there are any."""
    for pair in combinations(np.argsort(-alike)[:3].tolist(), 2):
        first, second = units_of(means[list(pair)])
        together = unit_length(first + second) @ units_of(vector)
        if first @ second < _UNLIKE and together > max(_DUET, alike.max() + _DUET_GAIN):
            return pair
    return ()
