"""Which of a run's recordings and detections each verdict is about."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from operator import eq

import numpy as np

from seapam.arrays import Floats, Ints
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


@dataclass(frozen=True)
class Judged:
    """Verdicts here have this run's names for their files."""

    by_row: dict[int, Verdict]  # of the detections: never `missed`, and with the row's own label
    placed: list[tuple[int, Verdict]]  # all that belong to a recording of the run, with its index


class Recordings:
    """Finds the recordings that a verdict is about."""

    def __init__(self, names: Sequence[str], checksums: Sequence[str]) -> None:
        self._names = names
        self._alike: dict[object, list[int]] = defaultdict(list)
        for file, (name, checksum) in enumerate(zip(names, checksums, strict=True)):
            self._alike[checksum].append(file)
            self._alike[checksum, name.rpartition("/")[2]].append(file)

    def of(self, verdict: Verdict) -> list[int]:
        """Of files with its checksum, those whose paths end most like the one that it names."""
        parts = verdict.file.split("/")[::-1]
        likeness = {
            file: sum(takewhile(bool, map(eq, parts, self._names[file].split("/")[::-1])))
            for file in self._alike.get((verdict.checksum, parts[0]), ())
        }
        if not likeness:  # a renamed file is known by its checksum, if no other has that
            files = self._alike.get(verdict.checksum, [])
            return files if len(files) == 1 else []
        return [file for file in likeness if likeness[file] == max(likeness.values())]


class Judge:
    """It remembers where each verdict fell, so that one more costs little."""

    def __init__(self, tracks: Tracks) -> None:
        self._tracks = tracks
        self._fallen: dict[Verdict, list[tuple[int, Verdict, list[tuple[int, int, Verdict]]]]] = {}

    def __call__(self, verdicts: Sequence[Verdict]) -> Judged:
        """On each row the closest fit holds, and of equal fits the last of `verdicts`."""
        placed, claims = [], []
        for verdict in verdicts:
            if (fallen := self._fallen.get(verdict)) is None:
                fallen = self._fallen[verdict] = list(self._fall(verdict))
            for file, named, own in fallen:
                placed.append((file, named))
                claims += own
        claims.sort(key=lambda claim: claim[0])
        return Judged({row: verdict for _, row, verdict in claims}, placed)

    def rows_in(self, file: int) -> Ints:
        order, edges = self._by_file
        return order[edges[file] : edges[file + 1]]

    def twins_of(self, row: int) -> Ints:
        """The rows of its call, itself among them."""
        order, bests = self._by_call
        best = self._tracks.best[row]
        return order[np.searchsorted(bests, best) : np.searchsorted(bests, best, "right")]

    def _fall(
        self, verdict: Verdict
    ) -> Iterator[tuple[int, Verdict, list[tuple[int, int, Verdict]]]]:
        """Each of its recordings, with the rows that it claims there and how well it fits them."""
        rows, labels = self._tracks.detections, self._tracks.finder.labels
        if len(labels) == 1:  # any call of the animal has this model's one label
            verdict = replace(verdict, label=labels[0], detected=verdict.detected and labels[0])
        for file in self._recordings.of(verdict):
            named = replace(verdict, file=self._tracks.files[file])
            matched, is_exact = self._matches(file, verdict)
            claims = [(1 + is_exact, row, self._on(row, named)) for row in matched]
            for row in matched:
                twins = self.twins_of(row)
                lengths_s = rows[twins, END_S] - rows[twins, START_S]
                seen = twins[lengths_s <= verdict.end_s - verdict.start_s + _UNSEEN_S]
                claims += [
                    (0, twin, self._on(twin, named)) for twin in seen.tolist() if twin != row
                ]
            yield file, named, claims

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
    def _recordings(self) -> Recordings:
        return Recordings(self._tracks.files, self._tracks.checksums)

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
