"""The default count: by pitch, duration and contour, which distance and recorder leave alone."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from seapam import Floats, Ints
from seapam_manatee.counting import mixture, pitch
from seapam_manatee.counting.calls import FIXED_SEED, CallDescription, Excerpt, Grouping, Method

_RESAMPLES, _MOST_ROUNDS = 40, 4  # the resamples are drawn in rounds
_RESAMPLED_SHARE = 0.85
_ALIKE = np.array([0.035, 0.25])  # in log pitch and log duration
_DOUBTFUL_WEIGHT = 0.2
_HIGHEST = np.log(pitch.PLAUSIBLE_HZ[1])
_SLIPS = np.log([(factor, 1) for factor in (1 / 3, 1 / 2, 2, 3)])
_SLIPPED_SHARE = 0.12
_CLEARLY_APART = 0.1  # in log pitch


def describe(excerpt: Excerpt) -> CallDescription | None:
    """A call's pitch, duration, arch and slope, or None if it has no clear pitch."""
    track = pitch.track(excerpt)
    if track is None:
        return None
    contour = np.log(track.pitch_hz)
    # The ends are the least sure part, and the first to be lost in noise.
    trimmed = len(contour) // 10
    f0_hz = np.exp(contour[trimmed : len(contour) - trimmed].mean())
    first, *middle, last = (part.mean() for part in np.array_split(contour, 5))
    arch = np.mean(middle) - (first + last) / 2
    slope = (last + middle[-1] - middle[0] - first) / 2
    return CallDescription((f0_hz, len(contour) * pitch.FRAME_S, arch, slope), track.rivals)


def group(calls: Sequence[CallDescription]) -> Grouping:
    """Cluster the calls. The answer depends on their descriptions alone, and not on their order."""
    order = sorted(range(len(calls)), key=calls.__getitem__)
    return _group_sorted([calls[index] for index in order]).take(np.argsort(order))


def _group_sorted(calls: Sequence[CallDescription]) -> Grouping:
    """Cluster many resamples of the calls, and take the count that most of them give.

    Where voices overlap, several counts fit almost equally well, and any one fit picks among them
    by chance.
    """
    values = np.array([call.values for call in calls])
    points = np.column_stack([np.log(values[:, :2]), values[:, 2:]])
    points[:, 0] = _settled(points[:, :2], [call.rivals for call in calls])
    values[:, 0] = np.exp(points[:, 0])
    if len(calls) < 2 * mixture.MIN_CALLS:
        most = _distinct_pitches(points[:, 0])
        return Grouping(values, np.zeros(len(calls), int), (1, most), ["too_few_calls"])

    clusterings = _resampled(points)
    counts = [_animals(each.labels) for each in clusterings]
    low, middle, high = np.quantile(counts, [0.05, 0.5, 0.95], method="nearest").tolist()
    tally = Counter(counts)
    animals = max(range(low, high + 1), key=lambda count: (tally[count], -abs(count - middle)))
    agreeing = (each for each, count in zip(clusterings, counts, strict=True) if count == animals)
    labels = max(agreeing, key=lambda each: each.score).labels

    cautions = []
    if tally[animals] <= len(counts) / 2:
        cautions.append("unstable")
    if (strays := labels == mixture.STRAY).mean() > 0.2:
        high = max(high, animals + _distinct_pitches(points[strays, 0]))
        cautions.append("many_strays")
    if animals > mixture.MAX_CLOUDS / 2 or mixture.are_crowded(points, labels):
        cautions.append("crowded")
    details = {"resampled_counts": {str(count): n for count, n in sorted(tally.items())}}
    return Grouping(values, labels, (low, high), cautions, details)


def _resampled(points: Floats) -> list[mixture.Clustering]:
    """A clustering from each resample. More are drawn while two counts are about as common."""
    rng = np.random.default_rng(FIXED_SEED)
    # Without replacement: copies of one call would look like an animal with a very steady voice.
    is_picked = np.arange(len(points)) < round(_RESAMPLED_SHARE * len(points))
    clusterings: list[mixture.Clustering] = []
    for _ in range(_MOST_ROUNDS):
        resamples = rng.permuted(np.tile(is_picked, (_RESAMPLES, 1)), axis=1)
        for labels, score in mixture.cluster(points, resamples, rng):
            clusterings.append(mixture.Clustering(_without_octave_errors(points, labels), score))
        tally = Counter(_animals(each.labels) for each in clusterings)
        first, second, *_rest = sorted([*tally.values(), 0], reverse=True)
        if first - second > 2 * np.sqrt(first + second):  # by two standard errors
            break
    return clusterings


def _without_octave_errors(points: Floats, labels: Ints) -> Ints:
    """The labels, less any small cluster at a multiple of a large one's pitch.

    Among hundreds of calls, the few octave errors that raised no doubt would form a cluster.
    """
    sizes, errors = Counter(labels[labels != mixture.STRAY].tolist()), []
    for pair in permutations(sizes, 2):
        if sizes[pair[0]] < _SLIPPED_SHARE * sizes[pair[1]]:
            small, large = (pitch.quantile(points[labels == label, :2].T) for label in pair)
            if (np.abs(small - large - _SLIPS) < _ALIKE).all(axis=1).any():
                errors.append(pair[0])
    return np.where(np.isin(labels, errors), mixture.STRAY, labels) if errors else labels


def _settled(points: Floats, rivals: Sequence[tuple[float, ...]]) -> Floats:
    """Log pitches, with each doubtful octave decided by where the other calls lie.

    Otherwise an animal's calls with subharmonics, or with one audible harmonic, would make a
    second animal. Calls whose harmonics leave no doubt never move.
    """
    points = points.copy()
    options = {}
    for index, factors in enumerate(rivals):
        pitches = points[index, 0] + np.log([1, *factors])
        if pitches[0] > _HIGHEST:  # a loud harmonic, tracked in place of the fundamental
            pitches = pitches[0] - np.log([2, 3, 4])
        if len(pitches := pitches[pitches <= _HIGHEST]) > 1:
            options[index] = pitches
    weights = np.array([_DOUBTFUL_WEIGHT if i in options else 1 for i in range(len(points))])
    for _ in range(2):
        for index, pitches in options.items():
            support = weights * np.exp(-(((points[:, 1] - points[index, 1]) / _ALIKE[1]) ** 2) / 2)
            near = np.exp(-(((points[:, 0] - pitches[:, None]) / _ALIKE[0]) ** 2) / 2)
            points[index, 0] = pitches[np.argmax(near @ support)]
    return points[:, 0]


def _animals(labels: Ints) -> int:
    return len(set(labels.tolist()) - {mixture.STRAY})


def _distinct_pitches(log_pitches: Floats) -> int:
    count, last = 0, -np.inf
    for value in np.sort(log_pitches):
        if value - last > _CLEARLY_APART:
            count, last = count + 1, value
    return count


METHOD = Method(
    name="default",
    summary="Calls are grouped by fundamental frequency, duration and contour.",
    descriptors=("f0_hz", "duration_s", "arch", "slope"),
    describe=describe,
    group=group,
)
