"""Samples with the same units in the same order, as suggestions of song types."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from seapam import Floats
from seapam_bowhead.songs.clustering import many_clusters
from seapam_bowhead.songs.phrases import SONG, Pattern
from seapam_bowhead.songs.repertoire import centre, similarity, transcribe, units_of
from seapam_bowhead.songs.units import unit_length

_SAME_SONG = 0.7  # between samples
_SAME_GROUP = 0.85  # between means, which hold less noise
_FITS, _FITS_SURELY = 0.6, 0.78  # a sample against a mean; the latter if it is not plainly song
_ALONE_BELOW = 0.4  # a rare song must be unlike the others
_CLEAR_UNITS = 12
_RARE_SHARE = 0.15  # of the commonest song's samples; a rarer one must mostly be clear
_UNLIKE, _DUET, _DUET_GAIN = 0.35, 0.9, 0.1


@dataclass(frozen=True)
class Fit:
    groups: tuple[int, ...]  # none, one, or two for two singers
    similarity: float  # to the nearest group


def group(patterns: Sequence[Pattern]) -> list[Fit]:
    """Groups are numbered from 0, in no order."""
    songs = np.flatnonzero([each.finding == SONG for each in patterns])
    if not len(songs):
        return [Fit((), 0)] * len(patterns)
    vectors = transcribe(patterns)
    found = many_clusters(vectors[songs], similarity, centre, _SAME_SONG, _SAME_GROUP)
    members = [songs[own] for own in found]
    means = np.zeros((0, vectors.shape[1]), np.float32)
    sizes: list[int] = []
    for own in members:  # a group may be faint renditions of a larger one, or two of them at once
        mean = centre(vectors[own])
        alike = similarity(mean[None], means)[0]
        rival = sizes[alike.argmax()] if sizes else 0
        is_common = len(own) > max(1, _RARE_SHARE * len(members[0]))
        is_sure = is_common or 2 * sum(_is_clear(patterns[index]) for index in own) > len(own)
        is_new = _is_new(len(own), alike.max(initial=0), rival)
        if is_sure and is_new and not _duet(mean, means, alike):
            means, sizes = np.vstack([means, mean]), [*sizes, len(own)]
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
    """The closer it is to a known song, the more samples it takes, relative to that song's."""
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
