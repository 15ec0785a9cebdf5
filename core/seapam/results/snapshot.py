"""One study's detections as a run left them, held in memory while they are reviewed.

Each call gets a pseudo-random sort key from what it is, not from its place in a table. So the order
within a band of scores never changes, and whatever has been reviewed from its start is a simple
random sample, also for one site or label alone, and after a rerun with more files.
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
from seapam.results.detections import Calls
from seapam.results.refreshing import study_timelines
from seapam.results.store import RunTables, audio_path
from seapam.results.timelines import StudyTimelines
from seapam.results.verdict_matching import MatchedVerdicts, VerdictMatcher, on_timelines
from seapam.results.verdicts import Verdict
from seapam.spec.study import Listing

_SCORE_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999)


@dataclass(frozen=True)
class Stratum:
    """The calls in one band of scores, for stratified sampling."""

    low: float
    high: float
    members: Ints  # indices into the rows that were given, in the order of review


def strata(timelines: StudyTimelines, rows: Ints, threshold: float) -> list[Stratum]:
    """The bands of scores that hold any of these rows, from the lowest."""
    lowest = timelines.detections.score[rows].min(initial=threshold)
    edges = [float(lowest), *(edge for edge in _SCORE_EDGES if edge > threshold), 1]
    order = np.argsort(_sort_keys(timelines, rows), kind="stable")
    bands = np.searchsorted(edges[1:-1], timelines.detections.score[rows], "right")[order]
    found = (Stratum(low, high, order[bands == n]) for n, (low, high) in enumerate(pairwise(edges)))
    return [stratum for stratum in found if len(stratum.members)]


def interleaved(bands: list[Stratum]) -> Ints:
    """The order of review: one from each band, and then each by the square root of its size."""
    if not bands:
        return np.zeros(0, int)
    turns: list[Floats] = [np.arange(len(b.members)) / len(b.members) ** 0.5 for b in bands]
    members = np.concatenate([band.members for band in bands])
    return members[np.argsort(np.concatenate(turns), kind="stable")]


def _sort_keys(timelines: StudyTimelines, rows: Ints) -> Ints:
    """A pseudo-random sort key for each row, from its recording, channel, start and pitch."""
    table = timelines.detections

    def hashed(by_file: list[str]) -> Ints:
        codes = np.array([crc32(text.encode()) for text in by_file], np.int64)
        return codes[table.file[rows]]

    checksums = [identity.checksum for identity in timelines.identities]
    place = (1000 * column[rows] for column in (table.channel, table.start_s, table.low_hz))
    keys = np.zeros(len(rows), np.uint64)
    for part in (hashed(checksums), hashed(timelines.first_names), *place):
        keys += part.round().astype(np.uint64) + np.uint64(1)
        # SplitMix64's finaliser.
        keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
        keys ^= keys >> 31
    return keys


@dataclass(frozen=True)
class Candidate:
    """A detection shown to a reviewer. It stays valid whatever happens to the tables."""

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
    """A study's detections, with the look-ups that a review needs."""

    def __init__(self, folder: Path, study: str, settings: dict[str, Any]) -> None:
        self.settings, self.study_settings = settings, settings["studies"][study]
        self.band_hz = self.study_settings["band_hz"]
        self.timelines = study_timelines(
            RunTables(folder, settings).path, study, self.study_settings
        )
        self.matcher = VerdictMatcher(self.timelines)
        self.sites = list(dict.fromkeys(timeline.site for timeline in self.timelines.sites))
        self._is_dated = np.array(
            [timeline.is_utc is not None for timeline in self.timelines.sites]
        )
        self._files = {name: file for file, name in enumerate(self.timelines.files)}
        self._strata: dict[tuple[str | None, str | None], tuple[Ints, list[Stratum]]] = {}

    @property
    def labels(self) -> list[str]:
        return self.study_settings["model"]["labels"]

    def rows(self, site: str | None, label: str | None) -> Ints:
        """The row of each call, by site and time. The background is left out unless asked for."""
        for what, chosen, known in (("site", site, self.sites), ("label", label, self.labels)):
            if chosen is not None and chosen not in known:
                raise UsageError(f"There is no {what} {chosen!r}. There is: {some(known, 10)}.")
        chosen_sites = (each for each in self.timelines.sites if site in (None, each.site))
        rows = np.concatenate([each.calls.row for each in chosen_sites])
        background = self.timelines.model.background
        wanted = [name == label if label else name != background for name in self.timelines.labels]
        return rows[np.array(wanted, bool)[self.timelines.detections.label[rows]]]

    def strata(self, site: str | None, label: str | None) -> tuple[Ints, list[Stratum]]:
        """The `rows` of a site and label, and their bands of scores."""
        if (site, label) not in self._strata:
            rows = self.rows(site, label)
            self._strata[site, label] = (
                rows,
                strata(self.timelines, rows, self.study_settings["threshold"]),
            )
        return self._strata[site, label]

    def listing(self, rows: Ints) -> Listing:
        """These rows in the form that a review queue plans from."""
        return self._listing(self.timelines.detections.as_calls().take(rows))

    def confirmed_listing(
        self, placed: Sequence[tuple[int, Verdict]], label: str | None
    ) -> Listing:
        """The calls that a person confirmed or marked."""
        wanted = (
            [label] if label else self.timelines.labels if self.timelines.model.concurrent else None
        )
        calls = [(f, v) for f, v in placed if v.is_call and (wanted is None or v.label in wanted)]
        return self._listing(on_timelines(self.timelines, calls))

    def candidate(self, row: int) -> Candidate:
        """One row of the detections, ready to be shown."""
        timelines, table = self.timelines, self.timelines.detections
        file = int(table.file[row])
        timeline = timelines.sites[timelines.site_of[file]]
        start = Instant(float(table.timeline_start_s[row]), bool(timeline.is_utc)).text("seconds")
        return Candidate(
            file=timelines.files[file],
            checksum=timelines.identities[file].checksum,
            channel=int(table.channel[row]),
            start_s=float(table.start_s[row]),
            end_s=float(table.end_s[row]),
            low_hz=float(table.low_hz[row]),
            high_hz=float(table.high_hz[row]),
            label=timelines.labels[int(table.label[row])],
            score=float(table.score[row]),
            model=timelines.model.fingerprint,
            site=timeline.site,
            start_time="" if timeline.is_utc is None else start,
            path=audio_path(self.settings, timelines.files[file]),
            audio_checksum=timelines.identities[file].audio_checksum,
        )

    def rows_beside(self, candidate: Candidate, start_s: float, end_s: float) -> Ints:
        """The rows that reach into this time of the candidate's recording and channel."""
        file = self._files.get(candidate.file)
        if file is None or self.timelines.identities[file].checksum != candidate.checksum:
            return np.zeros(0, int)
        rows, table = self.matcher.rows_in(file), self.timelines.detections
        reaches = (table.start_s[rows] <= end_s) & (table.end_s[rows] >= start_s)
        return rows[reaches & (table.channel[rows] == candidate.channel)]

    def unreviewed_beside(self, verdict: Verdict, matched: MatchedVerdicts) -> list[Interval]:
        """The times of unreviewed calls in the verdict's recording and channel."""
        background, labels = self.timelines.model.background, self.timelines.labels
        rows = [
            row for file, _ in self.matcher([verdict]).placed for row in self.matcher.rows_in(file)
        ]
        table = self.timelines.detections[np.array(rows, int)]
        table = table[table.channel == verdict.channel]
        columns = table.row, table.label, table.start_s, table.end_s
        return [
            (start_s, end_s)
            for row, label, start_s, end_s in zip(*(c.tolist() for c in columns), strict=True)
            if labels[label] != background and row not in matched.by_row
        ]

    def was_analysed(self, verdict: Verdict) -> bool:
        """Whether any of the verdict's time was analysed. True if the run lacks its file."""
        placed = self.matcher([verdict]).placed[:1]
        sites = [self.timelines.sites[self.timelines.site_of[file]] for file, _ in placed]
        spans_s = on_timelines(self.timelines, placed).timeline_spans_s()
        return all(touching(spans_s, site.analysed)[0] for site in sites)

    def row_of(self, candidate: Candidate) -> int | None:
        """The candidate's row, or None if this run does not have that very detection."""
        rows = self.rows_beside(candidate, candidate.start_s, candidate.start_s)
        return next((row for row in rows.tolist() if self.candidate(row) == candidate), None)

    def _listing(self, calls: Calls) -> Listing:
        site = self.timelines.site_of[calls.file]
        is_concurrent = self.timelines.model.concurrent
        return Listing(
            site=site,
            is_dated=self._is_dated[site],
            start_s=calls.timeline_start_s,
            end_s=calls.timeline_end_s,
            score=calls.score,
            kind=calls.label.astype(int) if is_concurrent else np.zeros(len(calls), int),
        )
