"""A sample's pattern of units: which of them recur, in what order, and whether that is song."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, floor
from pathlib import Path
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from seapam import AudioFile, Floats, Ints, Progress, Results, Step, UnreadableAudio
from seapam.tools.matching import RunRecordings
from seapam.tools.recordings import in_order, read_blocks, usable_cores
from seapam.tools.results import with_audio
from seapam.tools.tables import storage
from seapam_bowhead.songs.sampling import FEWEST_UNITS, Sample
from seapam_bowhead.songs.units import RATE_HZ, SIZE, describe, share_above, sharpened, unit_length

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

_METHOD = 2  # raise it when a pattern would come out differently
_EXCERPT_S, _CONTEXT_S = 120, 3
_LONGEST_UNIT_S = 30
_FEWEST_COMPARED = 3  # these may still match a known song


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


class _SongExcerpt(NamedTuple):
    """The audio around a sample's units."""

    samples: Floats
    first_s: int
    units_s: Floats  # from the start of the file
    top_hz: float


def densest(units_s: Floats, length_s: float) -> Floats:
    """The units in the span of this length that has most."""
    stops = np.searchsorted(units_s[:, 0], units_s[:, 0] + length_s)
    first = int((stops - np.arange(len(stops))).argmax())
    return units_s[first : stops[first]]


def find_patterns(
    results: Results, recordings: RunRecordings, samples: Sequence[Sample], progress: Progress
) -> list[Pattern]:
    """Each sample's pattern of units. They are cached, so a rerun is quick and needs no drive."""
    cache = results.folder / ".cache" / "bowhead-songs"
    patterns: dict[Sample, Pattern] = {}
    wanted: dict[Sample, tuple[Floats, Path]] = {}
    for sample in samples:
        units_s = sample.units_s[np.diff(sample.units_s)[:, 0] <= _LONGEST_UNIT_S]
        if len(units_s) < _FEWEST_COMPARED:
            is_few = len(units_s) == len(sample.units_s)
            patterns[sample] = Pattern.without(FEW_UNITS if is_few else NO_UNITS)
            continue
        units_s = densest(units_s, _EXCERPT_S)
        key = [_METHOD, recordings.files[sample.file].checksum, sample.channel, units_s.tolist()]
        path = cache / storage.digest(key)
        if kept := storage.load(path):
            patterns[sample] = _unpacked(kept)
        else:
            wanted[sample] = units_s, path
    # Recordings are read here, one at a time, and the work on them is spread over the cores.
    excerpts = (
        _excerpt(audio, sample.channel, wanted[sample][0]) if audio else None
        for sample, audio in with_audio(results, list(wanted))
    )
    found = in_order(_pattern, excerpts, usable_cores())
    for done, (sample, pattern) in enumerate(zip(wanted, found, strict=True), 1):
        if pattern:
            storage.save(wanted[sample][1], _packed(pattern))
        patterns[sample] = _unpacked(_packed(pattern or Pattern.without(NO_AUDIO)))
        progress(Step("Comparing units", done, len(wanted)))
    return [patterns[sample] for sample in samples]


def _excerpt(audio: AudioFile, channel: int, units_s: Floats) -> _SongExcerpt | None:
    first_s, last_s = max(0, floor(units_s.min() - _CONTEXT_S)), ceil(units_s.max() + _CONTEXT_S)
    try:
        (block,) = read_blocks(audio, [channel], first_s, last_s, RATE_HZ)
    except (UnreadableAudio, OSError):
        return None
    return _SongExcerpt(block.samples, first_s, units_s, 0.46 * audio.header.rate_hz)


def _pattern(excerpt: _SongExcerpt | None) -> Pattern | None:
    if excerpt is None:
        return None
    samples, first_s, units_s, top_hz = excerpt
    described = describe(samples, units_s - first_s, top_hz)
    return pattern_of(described, units_s[:, 0])


def _packed(pattern: Pattern) -> list[object]:
    kinds = pattern.kinds.astype("<f2").tobytes().hex()
    return [
        pattern.finding,
        pattern.sequence,
        kinds,
        pattern.counts.tolist(),
        pattern.steps.tolist(),
    ]


def _unpacked(kept: list[Any]) -> Pattern:
    finding, sequence, text, counts, steps = kept
    kinds = np.frombuffer(bytes.fromhex(text), "<f2").reshape(-1, SIZE)
    return Pattern(finding, sequence, kinds, np.array(counts), np.array(steps))
