"""Matching verdicts to a run's recordings and detections, and applying them to its timelines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seapam.base.arrays import Floats, Ints
from seapam.base.intervals import touching
from seapam.results.identities import Identity, RecordingIndex
from seapam.results.timelines import (
    CHANNEL,
    END_S,
    FILE,
    HIGH_HZ,
    LABEL,
    LOW_HZ,
    ROW,
    SCORE,
    START,
    START_S,
    SiteTimeline,
    StudyTimelines,
)
from seapam.results.verdicts import CONFIRMED, REJECTED, RELABELLED, Verdict
from seapam.spec.calls import Mark

_LEAST_SHARE = 1 / 3  # of the time that a call and a detection cover together, that both do
_UNSEEN_S = 60  # of a detection, at most, that lay outside what the person judged

_Claim = tuple[int, int, Verdict]
"""How well a verdict fits a row of the detections, the row, and the verdict as it holds there."""


@dataclass(frozen=True)
class MatchedVerdicts:
    """Verdicts here have this run's names for their files."""

    by_row: dict[int, Verdict]  # of the detections: never `missed`, and with the row's own label
    placed: list[tuple[int, Verdict]]  # all that belong to a recording of the run, with its index
    lapsed: list[Verdict]  # the others, under the names that they were given with


class VerdictMatcher:
    """It remembers where each verdict fell, so that one more costs little."""

    def __init__(self, tracks: StudyTimelines) -> None:
        self._tracks = tracks
        self._fallen: dict[tuple[Verdict, int], tuple[Verdict, list[_Claim]]] = {}

    def __call__(self, verdicts: Sequence[Verdict]) -> MatchedVerdicts:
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
        return MatchedVerdicts({row: verdict for _, row, verdict in claims}, placed, lapsed)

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


@dataclass(frozen=True)
class ReviewedTimelines:
    tracks: (
        StudyTimelines  # their calls lack the rejected, and have the labels that the person gave
    )
    judged: MatchedVerdicts
    missed: list[Verdict]  # calls in analysed time that no detection stands for
    unanalysed: list[Verdict]  # calls in time that this run did not analyse
    changed: list[Verdict]  # of the lapsed, those whose file's name now has other audio

    def standing(self) -> Floats:
        """Every channel's detections, less the rejected, with the labels that a person gave."""
        verdicts, labels = self.judged.by_row, self.tracks.detections[:, LABEL].copy()
        for row, verdict in verdicts.items():
            labels[row] = self.tracks.labels.index(verdict.label)
        rejected = [row for row in verdicts if is_rejected(verdicts[row])]
        rows = np.delete(self.tracks.detections, rejected, axis=0)
        rows[:, LABEL] = np.delete(labels, rejected)
        return rows

    def by_channel(self) -> dict[tuple[str, int], list[Mark]]:
        """The same, by file and channel."""
        calls, tracks = defaultdict(list), self.tracks
        columns = [FILE, CHANNEL, LABEL, START_S, END_S]
        for file, channel, label, start_s, end_s in self.standing()[:, columns].tolist():
            call = Mark(start_s, end_s, tracks.labels[int(label)])
            calls[tracks.files[int(file)], int(channel)].append(call)
        return dict(calls)


def apply_verdicts(tracks: StudyTimelines, verdicts: Sequence[Verdict]) -> ReviewedTimelines:
    judge = VerdictMatcher(tracks)
    judged = judge(verdicts)
    changed = list(filter(judge.has_namesake, judged.lapsed))
    if not judged.placed:
        return ReviewedTimelines(tracks, judged, [], [], changed)
    labels = list(dict.fromkeys([*tracks.labels, *(v.label for _, v in judged.placed)]))
    tracks = replace(tracks, tracks=list(tracks.tracks), labels=labels)
    rows, heard = defaultdict(set), defaultdict(list)
    for row in judged.by_row:
        rows[tracks.track_of[int(tracks.detections[row, FILE])]].add(int(tracks.best[row]))
    for file, verdict in judged.placed:
        if verdict.is_call:
            heard[tracks.track_of[file]].append((file, verdict))
    found, missed, unanalysed = {verdict.id for verdict in judged.by_row.values()}, [], []
    for number in sorted(rows.keys() | heard.keys()):
        track = tracks.tracks[number] = _amended(tracks, number, rows[number], judge, judged)
        confirmed = _confirm(tracks, track, heard[number])
        missed += [verdict for verdict in confirmed if verdict.id not in found]
        counted = {verdict.id for verdict in confirmed}
        unanalysed += [verdict for _, verdict in heard[number] if verdict.id not in counted]
    return ReviewedTimelines(tracks, judged, missed, unanalysed, changed)


def on_timelines(tracks: StudyTimelines, placed: Sequence[tuple[int, Verdict]]) -> Floats:
    """As calls, with the columns up to FILE. A label that the tracks lack is -1."""
    numbers = {label: number for number, label in enumerate(tracks.labels)}
    facts = [(v.start_s, v.end_s, 1, numbers.get(v.label, -1), file) for file, v in placed]
    calls = np.array(facts, float).reshape(-1, FILE + 1)
    calls[:, :SCORE] += tracks.shift_s(calls[:, FILE], calls[:, START])[:, None]
    return calls


def _amended(
    tracks: StudyTimelines,
    number: int,
    bests: set[int],
    judge: VerdictMatcher,
    judged: MatchedVerdicts,
) -> SiteTimeline:
    track, rows = tracks.tracks[number], tracks.detections
    kept, dismissed = list[int](), [track.dismissed]
    relabelled: dict[int, int] = {}
    for best in sorted(bests):
        verdicts = {twin: judged.by_row.get(twin) for twin in judge.twins_of(best).tolist()}
        left = [twin for twin, verdict in verdicts.items() if not is_rejected(verdict)]
        if left:
            row = best if best in left else max(left, key=lambda twin: rows[twin, SCORE])
            kept.append(row)
            if (verdict := verdicts[row]) and verdict.verdict == RELABELLED:
                relabelled[row] = tracks.labels.index(verdict.label)
        if not left or relabelled.get(row, rows[row, LABEL]) != rows[best, LABEL]:
            dismissed.append(rows[[best], : LABEL + 1])
    places = track.calls[:, ROW].astype(int)
    places = np.r_[places[~np.isin(places, list(bests))], np.array(kept, int)]
    places = places[np.argsort(rows[places, START], kind="stable")]
    calls = rows[places]  # the only copy, of what may be millions
    changed = np.flatnonzero(np.isin(places, list(relabelled)))
    calls[changed, LABEL] = [relabelled[row] for row in places[changed].tolist()]
    return replace(track, calls=calls, dismissed=np.concatenate(dismissed))


def _confirm(
    tracks: StudyTimelines, track: SiteTimeline, heard: Sequence[tuple[int, Verdict]]
) -> list[Verdict]:
    """Put on the track those of the calls that lie in analysed time, and return them."""
    calls = on_timelines(tracks, heard)
    counted = touching(calls[:, :SCORE], track.analysed)
    track.confirmed = calls[counted, : LABEL + 1]
    return [verdict for (_, verdict), counts in zip(heard, counted, strict=True) if counts]
