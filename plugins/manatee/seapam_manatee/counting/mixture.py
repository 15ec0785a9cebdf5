"""How many clusters the calls form.

Each animal is a heavy-tailed cloud of calls, over a thin, even scatter of false alarms. The
Bayesian information criterion picks the number of clouds. Given enough calls it would cut any
cloud that is not of the ideal shape, so clouds with no gap between them are then joined.
"""

from dataclasses import dataclass
from itertools import combinations
from math import lgamma

import numpy as np
from numpy.random import Generator

from seapam import Floats, Ints

STRAY = -1
MIN_CALLS = 4
_MIN_SHARE = 0.004  # among thousands of calls, a few false alarms are always alike
MAX_CLOUDS = 24

# By column: log pitch, log duration, arch and slope.
# Differences within the least spread are not evidence: echoes and noise make as much.
_LEAST_SPREAD = np.array([0.007, 0.12, 0.04, 0.08])
_MOST_SPREAD = np.array([0.045, 0.5, 0.2, 0.2])
_STRAY_DENSITY = 1 / np.prod([1.5, 2.5, 0.4, 0.5])
_WIDEST_ANIMAL = 0.07  # in log pitch
_TAILS = 6  # degrees of freedom
_POOLING = 12  # the spread of all clouds counts as this many calls towards that of each
_PARAMETERS = 4.5  # charged for each cloud's share and centre; set on simulated trials
_GAP = 0.5  # the density between two animals is under this share of the sparser one's


@dataclass(frozen=True)
class _Clouds:
    """A mixture of Student's t components, over a uniform one for strays."""

    shares: Floats  # (clouds + 1,), the last being the strays'
    centres: Floats  # (clouds, features)
    spreads: Floats  # (clouds, features)

    def without(self, index: int) -> "_Clouds":
        shares = np.delete(self.shares, index)
        centres, spreads = (np.delete(a, index, axis=0) for a in (self.centres, self.spreads))
        return _Clouds(shares / shares.sum(), centres, spreads)

    def squared_distances(self, points: Floats) -> Floats:
        """(calls, clouds), in spreads."""
        precision = self.spreads**-2
        cross = points @ (self.centres * precision).T
        return points**2 @ precision.T - 2 * cross + (self.centres**2 * precision).sum(axis=1)

    def densities(self, squared: Floats) -> Floats:
        """(calls, clouds + 1): Student's t for each cloud, and a constant for the strays."""
        half = self.centres.shape[1] / 2
        peak = np.exp(lgamma(_TAILS / 2 + half) - lgamma(_TAILS / 2)) / (_TAILS * np.pi) ** half
        clouds = peak / self.spreads.prod(axis=1) * (1 + squared / _TAILS) ** -(_TAILS / 2 + half)
        return np.column_stack([clouds, np.full(len(squared), _STRAY_DENSITY)]) * self.shares


def cluster(points: Floats, rng: Generator, starts: int) -> Ints:
    """A cluster's number for each row of (calls, 4) points, or `STRAY`."""
    fits = (_search(points, rng) for _ in range(starts))
    clouds = max(fits, key=lambda fit: fit[0])[1]
    densities = clouds.densities(clouds.squared_distances(points))
    labels = densities.argmax(axis=1)
    if labels.min() == len(clouds.centres):  # even calls that are all unalike had a caller
        labels[densities[:, 0].argmax()] = 0
    labels[labels == len(clouds.centres)] = STRAY
    dips: dict[tuple[int, int], float] = {}
    while True:
        pairs = _touching(points, labels, dips)
        if not (pair := next((p for p in pairs if _fit_one_animal(points, labels, p)), None)):
            return labels
        labels[labels == pair[1]] = pair[0]
        dips = {other: dip for other, dip in dips.items() if not {*other} & {*pair}}


def are_crowded(points: Floats, labels: Ints) -> bool:
    """Whether any two clusters have no gap between them."""
    return bool(_touching(points, labels, {}))


def _touching(
    points: Floats, labels: Ints, dips: dict[tuple[int, int], float]
) -> list[tuple[int, int]]:
    """The pairs of clusters with no gap between them, the most alike first. It fills in `dips`."""
    members = {int(label): points[labels == label] for label in np.unique(labels[labels != STRAY])}
    centres = {label: np.median(calls, axis=0) for label, calls in members.items()}
    pairs = list(combinations(members, 2))
    for a, b in set(pairs) - dips.keys():
        dips[a, b] = _dip(members[a], members[b], (centres[a], centres[b]))
    return sorted((pair for pair in pairs if dips[pair] > _GAP), key=lambda pair: -dips[pair])


def _search(points: Floats, rng: Generator) -> tuple[float, _Clouds]:
    """The best mixture and its score. It starts with too many clouds, and drops one at a time."""
    clouds, fits = _seeded(points, rng), []
    least = max(MIN_CALLS, _MIN_SHARE * len(points))
    while True:
        clouds = _fitted(points, clouds)
        densities = clouds.densities(clouds.squared_distances(points))
        total, count = densities.sum(axis=1), len(clouds.centres)
        sizes = np.bincount(densities.argmax(axis=1), minlength=count + 1)[:count]
        if sizes.min() >= least or count == 1:
            penalty = count * _PARAMETERS / 2 * np.log(len(points))
            fits.append((float(np.log(total).sum() - penalty), clouds))
        if count == 1:
            return max(fits, key=lambda fit: fit[0])
        left = (total[:, None] - densities[:, :count]) / (1 - clouds.shares[:count])
        # A cloud that is too small to be an animal goes first.
        order = np.lexsort((-np.log(left).sum(axis=0), sizes >= least))
        clouds = clouds.without(int(order[0]))


def _seeded(points: Floats, rng: Generator) -> _Clouds:
    """A first mixture. Far-flung calls are likelier seeds, so that a rare caller gets one."""
    count = int(np.clip(len(points) // 3, 1, MAX_CLOUDS))
    spread = _LEAST_SPREAD * [2, 1.5, 1.5, 1.5]
    nearest, seeds = np.ones(len(points)), []
    for index in range(count):
        seeds.append(points[rng.choice(len(points), p=nearest / nearest.sum())])
        squared = (((points - seeds[-1]) / spread) ** 2).sum(axis=1) + 1e-9
        nearest = np.minimum(nearest, squared) if index else squared
    return _Clouds(
        np.full(count + 1, 1 / (count + 1)), np.array(seeds), np.tile(spread, (count, 1))
    )


def _fitted(points: Floats, clouds: _Clouds) -> _Clouds:
    """Expectation maximisation, until the likelihood has all but stopped rising."""
    before = -np.inf
    for _ in range(30):
        squared = clouds.squared_distances(points)
        densities = clouds.densities(squared)
        total = densities.sum(axis=1, keepdims=True)
        likelihood = np.log(total).sum()
        if likelihood - before < 0.1 + 1e-3 * len(points):
            break
        before, belonging = likelihood, densities / total
        sizes = belonging.sum(axis=0) + 1e-6
        pull = belonging[:, :-1] * (_TAILS + points.shape[1]) / (_TAILS + squared)
        weights = pull.sum(axis=0)[:, None] + 1e-12
        centres = pull.T @ points / weights
        scatter = (pull.T @ points**2 - weights * centres**2).clip(0)
        free = (sizes[:-1, None] - 1).clip(1e-3)
        pooled = scatter.sum(axis=0) / free.sum()
        spreads = np.sqrt((scatter + _POOLING * pooled) / (free + _POOLING))
        sizes[-1] = min(sizes[-1] + 0.5, 0.2 * len(points))
        clouds = _Clouds(sizes / sizes.sum(), centres, spreads.clip(_LEAST_SPREAD, _MOST_SPREAD))
    return clouds


def _dip(one: Floats, other: Floats, centres: tuple[Floats, Floats]) -> float:
    """The least density on the way from one cluster to the other, over that at the sparser end."""
    deviations = np.abs(np.concatenate([one - centres[0], other - centres[1]]))
    spread = np.maximum(np.quantile(deviations, 0.68, axis=0), _LEAST_SPREAD)
    step = (centres[1] - centres[0]) / spread
    distance = np.linalg.norm(step) + 1e-9
    along = (np.concatenate([one, other]) - centres[0]) / spread @ step / distance
    density = np.exp(-2 * (along[:, None] - np.linspace(0, distance, 15)) ** 2).sum(axis=0)
    return float(density.min() / (min(density[0], density[-1]) + 1e-9))


def _fit_one_animal(points: Floats, labels: Ints, pair: tuple[int, int]) -> bool:
    """Whether two clusters together are narrow enough in pitch to be one animal.

    A crowd of animals can leave no gaps, and must not pass for one with a very wide range.
    """
    low, high = np.quantile(points[np.isin(labels, pair), 0], [0.16, 0.84])
    return bool((high - low) / 2 < _WIDEST_ANIMAL)
