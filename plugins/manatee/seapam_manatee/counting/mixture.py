"""How many clusters the calls form.

Each animal is a heavy-tailed cloud of calls, over a thin, even scatter of false alarms. The
Bayesian information criterion picks the number of clouds. Given enough calls it would cut any
cloud that is not of the ideal shape, so clouds with no gap between them are then joined.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import gamma
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from seapam import Floats, Ints, Mask
from seapam_manatee.counting.pitch import quantile

STRAY = -1
MIN_CALLS = 4
_MIN_SHARE = 0.004  # among thousands of calls, a few false alarms are always alike
MAX_CLOUDS = 24

_FEATURES = 4  # log pitch, log duration, arch and slope
# Differences within the least spread are not evidence: echoes and noise make as much.
_LEAST_SPREAD = np.array([0.007, 0.12, 0.04, 0.08])
_MOST_SPREAD = np.array([0.045, 0.5, 0.2, 0.2])
_STRAY_DENSITY = 1 / np.prod([1.5, 2.5, 0.4, 0.5])
_WIDEST_ANIMAL = 0.07  # in log pitch
_TAILS = 6  # degrees of freedom
_EXPONENT = (_TAILS + _FEATURES) // 2
_PEAK = gamma(_EXPONENT) / gamma(_TAILS / 2) / (_TAILS * np.pi) ** (_FEATURES / 2)
_POOLING = 12  # the spread of all clouds counts as this many calls towards that of each
_PARAMETERS = 4.5  # charged for each cloud's share and centre; set on simulated trials
_GAP = 0.5  # the density between two animals is under this share of the sparser one's
_WAY = np.linspace(0, 1, 15)  # where that density is taken
_MOST_STEPS = 30
_BATCH_CALLS = 3000  # over the resamples that are fitted at once, which bounds the memory


class Clustering(NamedTuple):
    """All the calls, clustered by a mixture that was fitted to one resample of them."""

    labels: Ints  # (calls,): a cluster's number, or `STRAY`
    score: float  # the information criterion on all the calls; higher is better


@dataclass(frozen=True)
class _Mixtures:
    """For each resample, a mixture of Student's t components over a uniform one for strays.

    Each has as many clouds, so that one pass of NumPy serves them all.
    """

    shares: Floats  # (resamples, clouds + 1), the last being the strays'
    centres: Floats  # (resamples, clouds, features)
    spreads: Floats  # (resamples, clouds, features)

    def without(self, dropped: Ints) -> "_Mixtures":
        """The mixtures, each less the cloud that `dropped` gives for it."""
        others = np.arange(self.centres.shape[1])
        others = others + (others >= dropped[:, None])  # it ends with the strays
        rows = np.arange(len(dropped))[:, None]
        shares, clouds = self.shares[rows, others], others[:, :-1]
        shares /= shares.sum(axis=1, keepdims=True)
        return _Mixtures(shares, self.centres[rows, clouds], self.spreads[rows, clouds])

    def closeness(self, powers: Floats) -> Floats:
        """(resamples, clouds, calls): 1 / (1 + the squared distance in spreads / `_TAILS`)."""
        precision = self.spreads**-2 / _TAILS
        constant = 1 + (self.centres**2 * precision).sum(axis=2, keepdims=True)
        factors = np.concatenate([precision, -2 * self.centres * precision, constant], axis=2)
        return 1 / (factors @ powers.T)

    def densities(self, closeness: Floats) -> Floats:
        """(resamples, clouds + 1, calls): Student's t for each cloud, and a constant for strays."""
        resamples, clouds, calls = closeness.shape
        densities = np.empty((resamples, clouds + 1, calls))
        densities[:, :-1] = (_PEAK * self.shares[:, :-1] / self.spreads.prod(axis=2))[..., None]
        for _ in range(_EXPONENT):  # several times as fast as a power
            densities[:, :-1] *= closeness
        densities[:, -1] = _STRAY_DENSITY * self.shares[:, -1:]
        return densities


def cluster(points: Floats, resamples: Mask, rng: Generator) -> Iterator[Clustering]:
    """A clustering of (calls, 4) points from each row of (resamples, calls), which picks calls."""
    batch_size = max(1, _BATCH_CALLS // len(points))
    for first in range(0, len(resamples), batch_size):
        batch = resamples[first : first + batch_size]
        for picked, labels, score in zip(batch, *_search(points, batch, rng), strict=True):
            yield Clustering(_joined(points, labels, picked), float(score))


def are_crowded(points: Floats, labels: Ints) -> bool:
    """Whether any two clusters have no gap between them."""
    clusters = _clusters(points, labels).values()
    return any(_dip(one, other) > _GAP for one, other in combinations(clusters, 2))


def _search(points: Floats, picked: Mask, rng: Generator) -> tuple[Ints, Floats]:
    """The labels and the score of each resample's best mixture.

    It starts with too many clouds, and drops one at a time. A resample is held to the standard of
    all the calls, in a cloud's size and in the weight of evidence. Otherwise it would find fewer
    animals just because it is smaller.
    """
    powers = np.column_stack([points**2, points, np.ones(len(points))])
    weights = picked / picked.mean(axis=1, keepdims=True)
    least = max(MIN_CALLS, _MIN_SHARE * len(points))
    best_labels = np.zeros(picked.shape, int)
    best, scores = np.full((2, len(picked)), -np.inf)
    mixtures = _initial(points, picked, rng)
    for count in range(mixtures.centres.shape[1], 0, -1):
        mixtures, densities = _fitted(powers, picked, mixtures)
        total, labels = densities.sum(axis=1), densities.argmax(axis=1)
        if count == 1:  # even calls that are all unalike had a caller
            labels[np.arange(len(labels)), densities[:, 0].argmax(axis=1)] = 0
        is_large = (labels[:, None] == np.arange(count)[:, None]).sum(axis=2) >= least
        penalty = count * _PARAMETERS / 2 * np.log(len(points))
        criterion = (weights * np.log(total)).sum(axis=1) - penalty
        is_better = (criterion > best) & (is_large.all(axis=1) | (count == 1))
        best[is_better] = criterion[is_better]
        scores[is_better] = np.log(total[is_better]).sum(axis=1) - penalty
        best_labels[is_better] = np.where(labels == count, STRAY, labels)[is_better]
        if count > 1:
            left = (total[:, None] - densities[:, :-1]) / (1 - mixtures.shares[:, :-1, None])
            likelihood_without = (np.log(left) @ weights[..., None])[..., 0]
            # A cloud that is too small to be an animal goes first.
            mixtures = mixtures.without(np.lexsort((-likelihood_without, is_large))[:, 0])
    return best_labels, scores


def _initial(points: Floats, picked: Mask, rng: Generator) -> _Mixtures:
    """First mixtures, by k-means++. It favours far-flung calls, so a rare caller gets a cloud."""
    count = int(np.clip(len(points) // 3, 1, MAX_CLOUDS))
    spread = _LEAST_SPREAD * [2, 1.5, 1.5, 1.5]
    nearest, centres = np.ones(picked.shape), np.empty((len(picked), count, _FEATURES))
    for index in range(count):
        odds = np.cumsum(nearest * picked, axis=1)
        drawn = odds > rng.random((len(picked), 1)) * odds[:, -1:]
        centres[:, index] = points[drawn.argmax(axis=1)]
        squared = (points - centres[:, index, None]) ** 2 @ spread**-2 + 1e-9
        nearest = np.minimum(nearest, squared) if index else squared
    shares = np.full((len(picked), count + 1), 1 / (count + 1))
    return _Mixtures(shares, centres, np.broadcast_to(spread, centres.shape))


def _fitted(powers: Floats, picked: Mask, mixtures: _Mixtures) -> tuple[_Mixtures, Floats]:
    """The mixtures after expectation maximisation, and their densities.

    `powers` holds each call's squared features, its features, and a 1.
    """
    before, calls = -np.inf, picked.sum(axis=1)
    for steps_left in range(_MOST_STEPS, -1, -1):
        closeness = mixtures.closeness(powers)
        densities = mixtures.densities(closeness)
        total = densities.sum(axis=1)
        likelihood = (picked * np.log(total)).sum() / len(picked)
        if likelihood - before < 0.1 + 1e-3 * len(powers) or not steps_left:
            break
        before, belonging = likelihood, densities * (picked / total)[:, None]
        sizes = belonging.sum(axis=2) + 1e-6
        moments = (belonging[:, :-1] * closeness) @ powers * (_TAILS + _FEATURES) / _TAILS
        squares, sums = moments[..., :_FEATURES], moments[..., _FEATURES:-1]
        centres = sums / (moments[..., -1:] + 1e-12)
        scatter = np.maximum(squares - sums * centres, 0)
        free = np.maximum(sizes[:, :-1, None] - 1, 1e-3)
        pooled = scatter.sum(axis=1, keepdims=True) / free.sum(axis=1, keepdims=True)
        spreads = np.sqrt((scatter + _POOLING * pooled) / (free + _POOLING))
        sizes[:, -1] = np.minimum(sizes[:, -1] + 0.5, 0.2 * calls)
        shares = sizes / sizes.sum(axis=1, keepdims=True)
        mixtures = _Mixtures(shares, centres, spreads.clip(_LEAST_SPREAD, _MOST_SPREAD))
    return mixtures, densities


class _Cluster(NamedTuple):
    """The calls of one cluster, and their median."""

    points: Floats
    centre: Floats


def _clusters(points: Floats, labels: Ints) -> dict[int, _Cluster]:
    members = {label: points[labels == label] for label in sorted({*labels.tolist()} - {STRAY})}
    return {label: _Cluster(calls, quantile(calls.T)) for label, calls in members.items()}


def _joined(points: Floats, labels: Ints, picked: Mask) -> Ints:
    """The labels, after joining the clusters whose picked calls leave no gap, most alike first."""
    labels, dips = labels.copy(), dict[tuple[int, int], float]()
    while True:
        clusters = _clusters(points[picked], labels[picked])
        for a, b in combinations(clusters, 2):
            if (a, b) not in dips:
                is_narrow = _fit_one_animal(clusters[a], clusters[b])
                dips[a, b] = _dip(clusters[a], clusters[b]) if is_narrow else 0
        if max(dips.values(), default=0) <= _GAP:
            return labels
        pair = max(dips, key=dips.__getitem__)
        labels[labels == pair[1]] = pair[0]
        dips = {other: dip for other, dip in dips.items() if not {*other} & {*pair}}


def _dip(one: _Cluster, other: _Cluster) -> float:
    """The least density on the way from one cluster to the other, over that at the sparser end."""
    deviations = np.abs(np.concatenate([one.points - one.centre, other.points - other.centre]))
    spread = np.maximum(quantile(deviations.T, 0.68), _LEAST_SPREAD)
    step = (other.centre - one.centre) / spread
    distance = np.linalg.norm(step) + 1e-9
    along = (np.concatenate([one.points, other.points]) - one.centre) / spread @ step / distance
    density = np.exp(-2 * (along[:, None] - distance * _WAY) ** 2).sum(axis=0)
    return float(density.min() / (min(density[0], density[-1]) + 1e-9))


def _fit_one_animal(one: _Cluster, other: _Cluster) -> bool:
    """Whether two clusters together are narrow enough in pitch to be one animal.

    A crowd of animals can leave no gaps, and must not pass for one with a very wide range.
    """
    pitches = np.concatenate([one.points[:, 0], other.points[:, 0]])
    return bool((quantile(pitches, 0.84) - quantile(pitches, 0.16)) / 2 < _WIDEST_ANIMAL)
