"""The units of the whole season, and each sample written in terms of them."""

from collections.abc import Sequence

import numpy as np

from seapam import Floats
from seapam_bowhead.songs.clustering import many_clusters
from seapam_bowhead.songs.phrases import SONG, Pattern
from seapam_bowhead.songs.units import unit_length

_SAME_UNIT, _SAME_CENTRE = 0.35, 0.42
_UNLIKE, _ALIKE = 0.15, 0.5  # a rendition against a unit of the repertoire
_VARIANT, _RARER = 0.35, 0.3
_MOST_UNITS = 1000
_AXES = 24
_ORDER = _AXES * (_AXES - 1) // 2


def transcribe(patterns: Sequence[Pattern]) -> Floats:
    """(samples, units + order): each unit once, however often it is repeated, then their order."""
    repertoire = _repertoire(np.concatenate([p.kinds for p in patterns if p.finding == SONG]))
    # A few random axes keep units apart well enough to compare their orders.
    axes = np.random.default_rng(0).standard_normal((len(repertoire), _AXES))
    vectors = np.zeros((len(patterns), len(repertoire) + _ORDER), np.float32)
    for vector, pattern in zip(vectors, patterns, strict=True):
        if len(pattern.kinds):
            alike = pattern.kinds.astype(np.float32) @ repertoire.T
            units = np.clip((alike - _UNLIKE) / (_ALIKE - _UNLIKE), 0, 1) ** 2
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
    """Less rare units that are only faint renditions of commoner ones."""

    def mean(own: Floats) -> Floats:
        return unit_length(own.mean(axis=0))

    kinds = kinds.astype(np.float32)
    members = many_clusters(kinds, lambda a, b: a @ b.T, mean, _SAME_UNIT, _SAME_CENTRE)
    centres = np.array([mean(kinds[own]) for own in members[:_MOST_UNITS]])
    sizes = np.array([len(own) for own in members[:_MOST_UNITS]])
    is_rarer = sizes[:, None] <= _RARER * sizes
    return centres[~(is_rarer & (centres @ centres.T >= _VARIANT)).any(axis=1)]


def _order(axes: Floats, pattern: Pattern) -> Floats:
    """About 1 long for a steady cycle of three or more units, and 0 where they only alternate."""
    net, changes = pattern.steps - pattern.steps.T, pattern.steps.sum() - np.trace(pattern.steps)
    direction = unit_length((axes.T @ net @ axes)[np.triu_indices(_AXES, 1)])
    return direction * min(1, 1.5 * max(0, np.abs(net).sum() / 2 - 1) / max(changes, 4))
