"""One study's detections as a run left them, held in memory while they are reviewed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seapam.arrays import Floats, Ints
from seapam.errors import UsageError
from seapam.instants import Instant
from seapam.intervals import Interval
from seapam.phrases import some
from seapam.results import tracks as columns
from seapam.results.judging import Judge, Judged
from seapam.results.refreshing import study_tracks
from seapam.results.reviewed import on_timelines
from seapam.results.run_file import audio_path
from seapam.results.store import RunTables
from seapam.results.tracks import END, FILE, LABEL, SCORE, START, picked
from seapam.results.verdicts import Verdict
from seapam.review.queue import Listing
from seapam.review.sampling import Stratum, strata
from seapam.timeline import touching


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
        self.tracks = study_tracks(RunTables(folder, settings).path, study, self.own)
        self.judge = Judge(self.tracks)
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
        rows = np.concatenate([track.calls[:, columns.ROW] for track in tracks]).astype(int)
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
            channel=int(facts[columns.CHANNEL]),
            start_s=facts[columns.START_S],
            end_s=facts[columns.END_S],
            low_hz=facts[columns.LOW_HZ],
            high_hz=facts[columns.HIGH_HZ],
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
        wanted = [columns.CHANNEL, columns.START_S, columns.END_S]
        channels, starts_s, ends_s = self.tracks.detections[rows][:, wanted].T
        return rows[(channels == candidate.channel) & (starts_s <= end_s) & (ends_s >= start_s)]

    def unreviewed_beside(self, verdict: Verdict, judged: Judged) -> list[Interval]:
        """The detections in its recording and channel that have no verdict, less background."""
        background, labels = self.tracks.finder.background, self.tracks.labels
        rows = [row for file, _ in self.judge([verdict]).placed for row in self.judge.rows_in(file)]
        wanted = [columns.ROW, columns.CHANNEL, LABEL, columns.START_S, columns.END_S]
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
