"""Which of a run's recordings and detections each verdict is about."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seapam.arrays import Floats, Ints
from seapam.results.identities import Identity, RecordingIndex
from seapam.results.tracks import (
    CHANNEL,
    END_S,
    FILE,
    HIGH_HZ,
    LABEL,
    LOW_HZ,
    SCORE,
    START_S,
    Tracks,
)
from seapam.results.verdicts import CONFIRMED, REJECTED, RELABELLED, Verdict

_LEAST_SHARE = 1 / 3  # of the time that a call and a detection cover together, that both do
_UNSEEN_S = 60  # of a detection, at most, that lay outside what the person judged

_Claim = tuple[int, int, Verdict]
"""How well a verdict fits a row of the detections, the row, and the verdict as it holds there."""


@dataclass(frozen=True)
class Judged:
    """Verdicts here have this run's names for their files."""

    by_row: dict[int, Verdict]  # of the detections: never `missed`, and with the row's own label
    placed: list[tuple[int, Verdict]]  # all that belong to a recording of the run, with its index
    lapsed: list[Verdict]  # the others, under the names that they were given with


class Judge:
    """It remembers where each verdict fell, so that one more costs little."""

    def __init__(self, tracks: Tracks) -> None:
        self._tracks = tracks
        self._fallen: dict[tuple[Verdict, int], tuple[Verdict, list[_Claim]]] = {}

    def __call__(self, verdicts: Sequence[Verdict]) -> Judged:
        """On each row the closest fit holds, and of equal fits the last of `verdicts`."""
        files, lapsed = self._files_of(verdicts), []
        # A recording and its copy may each have a verdict on one detection.
        latest: dict[tuple[int, object], tuple[Verdict, list[_Claim]]] = {}
        for verdict in verdicts:
            if not files[verdict.recording]:
                lapsed.append(verdict)
            for file in files[verdict.recording]:
                if (verdict, file) not in self._fallen:
                    self._fallen[verdict, file] = self._fall(verdict, file)
                key = file, verdict.extent
                latest.pop(key, None)
                latest[key] = self._fallen[verdict, file]
        placed = [(file, named) for (file, _), (named, _) in latest.items()]
        claims = [claim for _, own in latest.values() for claim in own]
        claims.sort(key=lambda claim: claim[0])
        return Judged({row: verdict for _, row, verdict in claims}, placed, lapsed)

    def has_namesake(self, verdict: Verdict) -> bool:
        """Whether the run has a recording of the name that the verdict gives."""
        return bool(self._recordings.named_like(verdict.recording))

    def rows_in(self, file: int) -> Ints:
        order, edges = self._by_file
        return order[edges[file] : edges[file + 1]]

    def twins_of(self, row: int) -> Ints:
        """The rows of its call, itself among them."""
        order, bests = self._by_call
        best = self._tracks.best[row]
        return order[np.searchsorted(bests, best) : np.searchsorted(bests, best, "right")]

    def _files_of(self, verdicts: Sequence[Verdict]) -> dict[Identity, list[int]]:
        """The run's files for each recording that the verdicts name."""
        found = {each: self._recordings.find(each) for each in {v.recording for v in verdicts}}
        for verdict in verdicts:
            if not found[verdict.recording] and not verdict.audio_checksum:
                found[verdict.recording] = self._with_its_detection(verdict)
        originals = self._tracks.originals
        return {
            recording: sorted({originals.get(file, file) for file in files})
            for recording, files in found.items()
        }

    def _with_its_detection(self, verdict: Verdict) -> list[int]:
        """A converted file is known, without an audio checksum, by giving the very same score."""
        files = []
        for file in self._recordings.named_like(verdict.recording):
            rows, is_exact = self._matches(self._tracks.originals.get(file, file), verdict)
            if is_exact and verdict.score in self._tracks.detections[rows, SCORE].tolist():
                files.append(file)
        return files

    def _fall(self, verdict: Verdict, file: int) -> tuple[Verdict, list[_Claim]]:
        """The verdict under the file's name, and the rows that it claims there."""
        rows, labels = self._tracks.detections, self._tracks.finder.labels
        if len(labels) == 1:  # any call of the animal has this model's one label
            verdict = replace(verdict, label=labels[0], detected=verdict.detected and labels[0])
        named = replace(verdict, file=self._tracks.files[file])
        matched, is_exact = self._matches(file, verdict)
        claims = [(1 + is_exact, row, self._on(row, named)) for row in matched]
        for row in matched:
            twins = self.twins_of(row)
            lengths_s = rows[twins, END_S] - rows[twins, START_S]
            seen = twins[lengths_s <= verdict.end_s - verdict.start_s + _UNSEEN_S]
            claims += [(0, twin, self._on(twin, named)) for twin in seen.tolist() if twin != row]
        return named, claims

    def _matches(self, file: int, verdict: Verdict) -> tuple[list[int], bool]:
        tracks, own = self._tracks, self.rows_in(file)
        rows = tracks.detections[own]
        shared_s = np.minimum(rows[:, END_S], verdict.end_s)
        shared_s -= np.maximum(rows[:, START_S], verdict.start_s)
        near = (shared_s >= 0) & (rows[:, CHANNEL] == verdict.channel)
        own, rows, shared_s = own[near], rows[near], shared_s[near]
        labels = np.array([tracks.labels[int(label)] for label in rows[:, LABEL]], object)
        extent = verdict.start_s, verdict.end_s, verdict.low_hz, verdict.high_hz
        exact = (rows[:, START_S : HIGH_HZ + 1] == extent).all(axis=1)
        if (exact := exact & (labels == verdict.detected)).any():
            return own[exact].tolist(), True
        lengths_s = rows[:, END_S] - rows[:, START_S]
        shared_hz = np.minimum(rows[:, HIGH_HZ], verdict.high_hz)
        shared_hz -= np.maximum(rows[:, LOW_HZ], verdict.low_hz)
        widths_hz = np.minimum(rows[:, HIGH_HZ] - rows[:, LOW_HZ], verdict.high_hz - verdict.low_hz)
        fits = (shared_hz >= widths_hz / 2) & (lengths_s - shared_s <= _UNSEEN_S)
        if verdict.model == tracks.finder.fingerprint:
            # A stronger detection is another sound, and so is any beside a call that it missed.
            fits &= rows[:, SCORE] <= (-1 if verdict.score is None else verdict.score)
        # To say that there is no call, or to name its type, holds whatever a model calls it.
        if tracks.finder.concurrent or (verdict.is_call and verdict.verdict != RELABELLED):
            fits &= (labels == verdict.detected) | (labels == verdict.label)
        if not verdict.is_call:
            return own[fits & (shared_s >= lengths_s / 2)].tolist(), False
        shares = fits * _shares(shared_s, lengths_s, verdict.end_s - verdict.start_s)
        return ([int(own[shares.argmax()])] if (shares >= _LEAST_SHARE).any() else []), False

    def _on(self, row: int, verdict: Verdict) -> Verdict:
        label = self._tracks.labels[int(self._tracks.detections[row, LABEL])]
        if not verdict.is_call:
            return replace(verdict, detected=label, label=label)
        kind = CONFIRMED if verdict.label == label else RELABELLED
        return replace(verdict, detected=label, verdict=kind)

    @cached_property
    def _recordings(self) -> RecordingIndex:
        return RecordingIndex(self._tracks.identities)

    @cached_property
    def _by_file(self) -> tuple[Ints, Ints]:
        files = self._tracks.detections[:, FILE].astype(int)
        order = np.argsort(files, kind="stable")
        return order, np.searchsorted(files[order], np.arange(len(self._tracks.files) + 1))

    @cached_property
    def _by_call(self) -> tuple[Ints, Ints]:
        order = np.argsort(self._tracks.best, kind="stable")
        return order, self._tracks.best[order]


def is_rejected(verdict: Verdict | None) -> bool:
    return verdict is not None and verdict.verdict == REJECTED


def _shares(shared_s: Floats, lengths_s: Floats, length_s: float) -> Floats:
    return shared_s / np.maximum(lengths_s + length_s - shared_s, 1e-9)
