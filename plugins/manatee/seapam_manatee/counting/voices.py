"""The default count: by pitch, duration and contour, which distance and recorder leave alone."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

import numpy as np
from numpy.random import Generator

from seapam import Floats, Ints
from seapam_manatee.counting import mixture, pitch
from seapam_manatee.counting.calls import CallDescription, Excerpt, Grouping, Method

_RESAMPLES = 40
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


def group(calls: Sequence[CallDescription], seed: int) -> Grouping:
    """Cluster the calls, and resample them to get a range for the count."""
    values = np.array([call.values for call in calls])
    points = np.column_stack([np.log(values[:, :2]), values[:, 2:]])
    points[:, 0] = _settled(points[:, :2], [call.rivals for call in calls])
    values[:, 0] = np.exp(points[:, 0])
    if len(calls) < 2 * mixture.MIN_CALLS:
        warning = (
            f"Telling animals apart takes at least {2 * mixture.MIN_CALLS} calls, so these are"
            " given as one animal. The range allows one for each clearly different pitch."
        )
        most = _distinct_pitches(points[:, 0])
        return Grouping(values, np.zeros(len(calls), int), (1, most), [warning])

    rng = np.random.default_rng(seed)
    labels = _cluster(points, rng, starts=8)
    # Without replacement: copies of one call would look like an animal with a very steady voice.
    size = round(_RESAMPLED_SHARE * len(points))
    counts = [
        _animals(_cluster(rng.permutation(points)[:size], rng, starts=1)) for _ in range(_RESAMPLES)
    ]
    low, high = np.quantile(counts, [0.05, 0.95], method="nearest").tolist()
    animals = _animals(labels)
    warnings = []
    if (strays := labels == mixture.STRAY).mean() > 0.2:
        high = max(high, animals + _distinct_pitches(points[strays, 0]))
        warnings.append(
            "Many calls fit no cluster. They may be false alarms, or animals that called too"
            " seldom to form one; the range allows for the latter."
        )
    if mixture.are_crowded(points, labels) or animals > mixture.MAX_CLOUDS / 2:
        warnings.append(
            "The voices crowd together, so the count is unsure and probably too low."
            " Count a shorter period or a single site."
        )
    details = {"resampled_counts": {str(k): n for k, n in sorted(Counter(counts).items())}}
    return Grouping(values, labels, (min(low, animals), max(high, animals)), warnings, details)


def _cluster(points: Floats, rng: Generator, starts: int) -> Ints:
    """Each call's cluster. A small one at a multiple of a large one's pitch is taken for errors.

    Among hundreds of calls, the few octave errors that raised no doubt would form a cluster.
    """
    labels = mixture.cluster(points, rng, starts)
    sizes = Counter(labels[labels != mixture.STRAY].tolist())
    centres = {label: np.median(points[labels == label, :2], axis=0) for label in sizes}
    for small, large in permutations(sizes, 2):
        is_shadow = (np.abs(centres[small] - centres[large] - _SLIPS) < _ALIKE).all(axis=1).any()
        if is_shadow and sizes[small] < _SLIPPED_SHARE * sizes[large]:
            labels[labels == small] = mixture.STRAY
    return labels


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
