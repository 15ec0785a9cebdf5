"""One study's detections as a run left them, held in memory while they are reviewed.

Each call draws a lot from what it is, not from where it stands in a table. So the order within a
band never changes, and whatever has been reviewed from its start is a simple random sample, also
for one site or label alone, and after a rerun with more files.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from seapam.base.arrays import Floats, Ints
from seapam.base.errors import UsageError
from seapam.base.instants import Instant
from seapam.base.intervals import Interval, touching
from seapam.base.phrases import some
from seapam.results.refreshing import study_timelines
from seapam.results.store import RunTables, audio_path
from seapam.results.timelines import (
    CHANNEL,
    END,
    END_S,
    FILE,
    HIGH_HZ,
    LABEL,
    LOW_HZ,
    ROW,
    SCORE,
    START,
    START_S,
    StudyTimelines,
    picked,
)
from seapam.results.verdict_matching import MatchedVerdicts, VerdictMatcher, on_timelines
from seapam.results.verdicts import Verdict
from seapam.spec.study import Listing

_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999)


@dataclass(frozen=True)
class Stratum:
    low: float
    high: float
    members: Ints  # indices into the rows that were given, in the order of their lots


def strata(tracks: StudyTimelines, rows: Ints, threshold: float) -> list[Stratum]:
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


def _lots(tracks: StudyTimelines, rows: Ints) -> Ints:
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


@dataclass(frozen=True)
class Candidate:
    """A detection before a person. It stays valid whatever happens to the tables."""

    file: str
    checksum: str
    channel: int
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    label: str
    score: float
    model: str
    site: str
    start_time: str
    path: Path
    audio_checksum: str = ""


class Snapshot:
    def __init__(self, folder: Path, study: str, settings: dict[str, Any]) -> None:
        self.settings, self.own = settings, settings["studies"][study]
        self.band_hz = self.own["band_hz"]
        self.tracks = study_timelines(RunTables(folder, settings).path, study, self.own)
        self.judge = VerdictMatcher(self.tracks)
        self.sites = list(dict.fromkeys(track.site for track in self.tracks.tracks))
        self._is_dated = np.array([track.is_utc is not None for track in self.tracks.tracks])
        self._files = {name: file for file, name in enumerate(self.tracks.files)}
        self._strata: dict[tuple[str | None, str | None], tuple[Ints, list[Stratum]]] = {}

    @property
    def labels(self) -> list[str]:
        return self.own["model"]["labels"]

    def rows(self, site: str | None, label: str | None) -> Ints:
        """One for each call, by site and time. The background only if it is asked for."""
        for what, chosen, known in (("site", site, self.sites), ("label", label, self.labels)):
            if chosen is not None and chosen not in known:
                raise UsageError(f"There is no {what} {chosen!r}. There is: {some(known, 10)}.")
        tracks = (track for track in self.tracks.tracks if site in (None, track.site))
        rows = np.concatenate([track.calls[:, ROW] for track in tracks]).astype(int)
        background = self.tracks.finder.background
        wanted = [name == label if label else name != background for name in self.tracks.labels]
        return rows[np.array(wanted, bool)[self.tracks.detections[rows, LABEL].astype(int)]]

    def strata(self, site: str | None, label: str | None) -> tuple[Ints, list[Stratum]]:
        if (site, label) not in self._strata:
            rows = self.rows(site, label)
            self._strata[site, label] = rows, strata(self.tracks, rows, self.own["threshold"])
        return self._strata[site, label]

    def listing(self, rows: Ints) -> Listing:
        return self._listing(picked(self.tracks.detections[:, : FILE + 1], rows))

    def heard(self, placed: Sequence[tuple[int, Verdict]], label: str | None) -> Listing:
        """The calls that a person confirmed or marked."""
        wanted = [label] if label else self.tracks.labels if self.tracks.finder.concurrent else None
        calls = [(f, v) for f, v in placed if v.is_call and (wanted is None or v.label in wanted)]
        return self._listing(on_timelines(self.tracks, calls))

    def candidate(self, row: int) -> Candidate:
        tracks, facts = self.tracks, self.tracks.detections[row].tolist()
        file = int(facts[FILE])
        track = tracks.tracks[tracks.track_of[file]]
        start = Instant(facts[START], bool(track.is_utc)).text("seconds")
        return Candidate(
            file=tracks.files[file],
            checksum=tracks.identities[file].checksum,
            channel=int(facts[CHANNEL]),
            start_s=facts[START_S],
            end_s=facts[END_S],
            low_hz=facts[LOW_HZ],
            high_hz=facts[HIGH_HZ],
            label=tracks.labels[int(facts[LABEL])],
            score=facts[SCORE],
            model=tracks.finder.fingerprint,
            site=track.site,
            start_time="" if track.is_utc is None else start,
            path=audio_path(self.settings, tracks.files[file]),
            audio_checksum=tracks.identities[file].audio_checksum,
        )

    def rows_beside(self, candidate: Candidate, start_s: float, end_s: float) -> Ints:
        """Those that reach into this time of its recording and channel, if this run has that."""
        file = self._files.get(candidate.file)
        if file is None or self.tracks.identities[file].checksum != candidate.checksum:
            return np.zeros(0, int)
        rows = self.judge.rows_in(file)
        wanted = [CHANNEL, START_S, END_S]
        channels, starts_s, ends_s = self.tracks.detections[rows][:, wanted].T
        return rows[(channels == candidate.channel) & (starts_s <= end_s) & (ends_s >= start_s)]

    def unreviewed_beside(self, verdict: Verdict, judged: MatchedVerdicts) -> list[Interval]:
        """The detections in its recording and channel that have no verdict, less background."""
        background, labels = self.tracks.finder.background, self.tracks.labels
        rows = [row for file, _ in self.judge([verdict]).placed for row in self.judge.rows_in(file)]
        wanted = [ROW, CHANNEL, LABEL, START_S, END_S]
        return [
            (start_s, end_s)
            for row, channel, label, start_s, end_s in self.tracks.detections[rows][
                :, wanted
            ].tolist()
            if channel == verdict.channel and labels[int(label)] != background
            if int(row) not in judged.by_row
        ]

    def was_analysed(self, verdict: Verdict) -> bool:
        """Whether any of its time was. So it is taken to be, if this run lacks its recording."""
        placed = self.judge([verdict]).placed[:1]
        tracks = [self.tracks.tracks[self.tracks.track_of[file]] for file, _ in placed]
        spans_s = on_timelines(self.tracks, placed)[:, :SCORE]
        return all(touching(spans_s, track.analysed)[0] for track in tracks)

    def row_of(self, candidate: Candidate) -> int | None:
        rows = self.rows_beside(candidate, candidate.start_s, candidate.start_s)
        return next((row for row in rows.tolist() if self.candidate(row) == candidate), None)

    def _listing(self, calls: Floats) -> Listing:
        site = self.tracks.track_of[calls[:, FILE].astype(int)]
        kind = calls[:, LABEL].astype(int) * self.tracks.finder.concurrent
        times_s = calls[:, START], calls[:, END]
        return Listing(site, self._is_dated[site], *times_s, calls[:, SCORE], kind)
