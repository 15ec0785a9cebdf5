"""A random sample of the calls in each band of scores.

Each call draws a lot from what it is, not from where it stands in a table. So the order within a
band never changes, and whatever has been reviewed from its start is a simple random sample, also
for one site or label alone, and after a rerun with more files.
"""

from dataclasses import dataclass
from itertools import pairwise
from zlib import crc32

import numpy as np

from seapam.arrays import Floats, Ints
from seapam.results.tracks import CHANNEL, FILE, LOW_HZ, SCORE, START_S, Tracks

_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999)


@dataclass(frozen=True)
class Stratum:
    low: float
    high: float
    members: Ints  # indices into the rows that were given, in the order of their lots


def strata(tracks: Tracks, rows: Ints, threshold: float) -> list[Stratum]:
    """The bands that hold any of these rows, from the lowest."""
    lowest = tracks.detections[rows, SCORE].min(initial=threshold)
    edges = [float(lowest), *(edge for edge in _EDGES if edge > threshold), 1]
    order = np.argsort(_lots(tracks, rows), kind="stable")
    bands = np.searchsorted(edges[1:-1], tracks.detections[rows, SCORE], "right")[order]
    found = (Stratum(low, high, order[bands == n]) for n, (low, high) in enumerate(pairwise(edges)))
    return [stratum for stratum in found if len(stratum.members)]


def interleaved(bands: list[Stratum]) -> Ints:
    """One from each band first, and then from each by the square root of its size."""
    if not bands:
        return np.zeros(0, int)
    turns: list[Floats] = [np.arange(len(b.members)) / len(b.members) ** 0.5 for b in bands]
    members = np.concatenate([band.members for band in bands])
    return members[np.argsort(np.concatenate(turns), kind="stable")]


def _lots(tracks: Tracks, rows: Ints) -> Ints:
    def of(names: list[str], column: int) -> Ints:
        codes = np.array([crc32(name.encode()) for name in names], np.int64)
        return codes[tracks.detections[rows, column].astype(int)]

    extents = (1000 * tracks.detections[rows, column] for column in (CHANNEL, START_S, LOW_HZ))
    checksums = [each.checksum for each in tracks.identities]
    lots = np.zeros(len(rows), np.uint64)
    for part in (of(checksums, FILE), of(tracks.first_names, FILE), *extents):
        lots += part.round().astype(np.uint64) + np.uint64(1)
        # SplitMix64's finaliser.
        lots = (lots ^ lots >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        lots = (lots ^ lots >> 27) * np.uint64(0x94D049BB133111EB)
        lots ^= lots >> 31
    return lots
