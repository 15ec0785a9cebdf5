"""Matching verdicts to a run's recordings and detections, and applying them to its timelines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seapam.base.arrays import Floats, Ints
from seapam.base.intervals import touching
from seapam.results.detections import Calls, Detections
from seapam.results.identities import Identity, RecordingIndex
from seapam.results.timelines import SiteTimeline, StudyTimelines
from seapam.results.verdicts import CONFIRMED, REJECTED, RELABELLED, Verdict
from seapam.spec.calls import Mark

_LEAST_SHARE = 1 / 3  # intersection over union, in time, for a call to match a detection
_UNSEEN_S = 60  # of a detection, at most, that lay outside what the person judged

_Claim = tuple[int, int, Verdict]
"""How well a verdict fits a row of the detections, the row, and the verdict as it holds there."""


@dataclass(frozen=True)
class MatchedVerdicts:
    """Verdicts sorted by what they apply to in a run, and under that run's file names."""

    by_row: dict[int, Verdict]  # of the detections: never `missed`, and with the row's own label
    placed: list[tuple[int, Verdict]]  # all that belong to a recording of the run, with its index
    lapsed: list[
        Verdict
    ]  # those on recordings that the run lacks, under the names that they were given with


class VerdictMatcher:
    """Match verdicts to detections. Matches are cached, so adding a verdict is cheap."""

    def __init__(self, timelines: StudyTimelines) -> None:
        self._timelines = timelines
        self._matches_cache: dict[tuple[Verdict, int], tuple[Verdict, list[_Claim]]] = {}

    def __call__(self, verdicts: Sequence[Verdict]) -> MatchedVerdicts:
        """Match these verdicts. Each row gets its closest fit, and of equal fits the last."""
        files, lapsed = self._files_of(verdicts), []
        # A recording and its copy may each have a verdict on one detection.
        latest: dict[tuple[int, object], tuple[Verdict, list[_Claim]]] = {}
        for verdict in verdicts:
            if not files[verdict.recording]:
                lapsed.append(verdict)
            for file in files[verdict.recording]:
                if (verdict, file) not in self._matches_cache:
                    self._matches_cache[verdict, file] = self._match_in_file(verdict, file)
                key = file, verdict.extent
                latest.pop(key, None)
                latest[key] = self._matches_cache[verdict, file]
        placed = [(file, named) for (file, _), (named, _) in latest.items()]
        claims = [claim for _, its_claims in latest.values() for claim in its_claims]
        claims.sort(key=lambda claim: claim[0])
        return MatchedVerdicts({row: verdict for _, row, verdict in claims}, placed, lapsed)

    def has_namesake(self, verdict: Verdict) -> bool:
        """Whether the run has a recording of the name that the verdict gives."""
        return bool(self._recordings.named_like(verdict.recording))

    def rows_in(self, file: int) -> Ints:
        """The rows of the detections in one file."""
        order, edges = self._by_file
        return order[edges[file] : edges[file + 1]]

    def duplicates_of(self, row: int) -> Ints:
        """The rows that hold the same call as this one, in any channel or file, with itself."""
        order, bests = self._by_call
        best = self._timelines.best[row]
        return order[np.searchsorted(bests, best) : np.searchsorted(bests, best, "right")]

    def _files_of(self, verdicts: Sequence[Verdict]) -> dict[Identity, list[int]]:
        """The run's files for each recording that the verdicts name."""
        found = {each: self._recordings.find(each) for each in {v.recording for v in verdicts}}
        for verdict in verdicts:
            if not found[verdict.recording] and not verdict.audio_checksum:
                found[verdict.recording] = self._with_its_detection(verdict)
        originals = self._timelines.originals
        return {
            recording: sorted({originals.get(file, file) for file in files})
            for recording, files in found.items()
        }

    def _with_its_detection(self, verdict: Verdict) -> list[int]:
        """The files of the verdict's name that have its detection, with the very same score.

        That identifies a converted file when the verdict has no audio checksum.
        """
        files = []
        for file in self._recordings.named_like(verdict.recording):
            rows, is_exact = self._matching_rows(self._timelines.originals.get(file, file), verdict)
            if is_exact and verdict.score in self._timelines.detections.score[rows].tolist():
                files.append(file)
        return files

    def _match_in_file(self, verdict: Verdict, file: int) -> tuple[Verdict, list[_Claim]]:
        """The verdict under the file's name, and the rows that it claims there."""
        table, labels = self._timelines.detections, self._timelines.model.labels
        if len(labels) == 1:  # any call of the animal has this model's one label
            verdict = replace(verdict, label=labels[0], detected=verdict.detected and labels[0])
        named = replace(verdict, file=self._timelines.files[file])
        rows, is_exact = self._matching_rows(file, verdict)
        claims = [(1 + is_exact, row, self._for_row(row, named)) for row in rows]
        for row in rows:
            duplicates = self.duplicates_of(row)
            lengths_s = table.end_s[duplicates] - table.start_s[duplicates]
            seen = duplicates[lengths_s <= verdict.end_s - verdict.start_s + _UNSEEN_S]
            claims += [
                (0, duplicate, self._for_row(duplicate, named))
                for duplicate in seen.tolist()
                if duplicate != row
            ]
        return named, claims

    def _matching_rows(self, file: int, verdict: Verdict) -> tuple[list[int], bool]:
        """The rows of a file that a verdict applies to, and whether it was given on those."""
        timelines, rows = self._timelines, self.rows_in(file)
        table = timelines.detections
        shared_s = np.minimum(table.end_s[rows], verdict.end_s)
        shared_s -= np.maximum(table.start_s[rows], verdict.start_s)
        is_near = (shared_s >= 0) & (table.channel[rows] == verdict.channel)
        near, shared_s = table[rows[is_near]], shared_s[is_near]
        labels = np.array([timelines.labels[label] for label in near.label.tolist()], object)
        exact = (near.start_s == verdict.start_s) & (near.end_s == verdict.end_s)
        exact &= (near.low_hz == verdict.low_hz) & (near.high_hz == verdict.high_hz)
        exact &= labels == verdict.detected
        if exact.any():
            return near.row[exact].tolist(), True
        lengths_s = near.end_s - near.start_s
        shared_hz = np.minimum(near.high_hz, verdict.high_hz)
        shared_hz -= np.maximum(near.low_hz, verdict.low_hz)
        widths_hz = np.minimum(near.high_hz - near.low_hz, verdict.high_hz - verdict.low_hz)
        fits = (shared_hz >= widths_hz / 2) & (lengths_s - shared_s <= _UNSEEN_S)
        if verdict.model == timelines.model.fingerprint:
            # A stronger detection is another sound, and so is any beside a call that it missed.
            fits &= near.score <= (-1 if verdict.score is None else verdict.score)
        # To say that there is no call, or to name its type, holds whatever a model calls it.
        if timelines.model.concurrent or (verdict.is_call and verdict.verdict != RELABELLED):
            fits &= (labels == verdict.detected) | (labels == verdict.label)
        if not verdict.is_call:
            return near.row[fits & (shared_s >= lengths_s / 2)].tolist(), False
        shares = fits * _overlap_shares(shared_s, lengths_s, verdict.end_s - verdict.start_s)
        return ([int(near.row[shares.argmax()])] if (shares >= _LEAST_SHARE).any() else []), False

    def _for_row(self, row: int, verdict: Verdict) -> Verdict:
        """The verdict as it applies to a row, whose label may not be the one it was given on."""
        label = self._timelines.labels[self._timelines.detections.label[row]]
        if not verdict.is_call:
            return replace(verdict, detected=label, label=label)
        kind = CONFIRMED if verdict.label == label else RELABELLED
        return replace(verdict, detected=label, verdict=kind)

    @cached_property
    def _recordings(self) -> RecordingIndex:
        return RecordingIndex(self._timelines.identities)

    @cached_property
    def _by_file(self) -> tuple[Ints, Ints]:
        files = self._timelines.detections.file
        order = np.argsort(files, kind="stable")
        return order, np.searchsorted(files[order], np.arange(len(self._timelines.files) + 1))

    @cached_property
    def _by_call(self) -> tuple[Ints, Ints]:
        order = np.argsort(self._timelines.best, kind="stable")
        return order, self._timelines.best[order]


def is_rejected(verdict: Verdict | None) -> bool:
    return verdict is not None and verdict.verdict == REJECTED


def _overlap_shares(shared_s: Floats, lengths_s: Floats, length_s: float) -> Floats:
    """The intersection over union, in time, of each detection with one call."""
    return shared_s / np.maximum(lengths_s + length_s - shared_s, 1e-9)


@dataclass(frozen=True)
class ReviewedTimelines:
    """A study's timelines with the verdicts applied, and what became of each verdict."""

    timelines: StudyTimelines  # its calls lack the rejected, and have the labels that were given
    matched: MatchedVerdicts
    missed: list[Verdict]  # calls in analysed time that no detection stands for
    unanalysed: list[Verdict]  # calls in time that this run did not analyse
    changed: list[Verdict]  # of the lapsed, those whose file's name now has other audio

    def active_detections(self) -> Detections:
        """Every channel's detections, less the rejected, with the labels that a person gave."""
        verdicts, table = self.matched.by_row, self.timelines.detections
        labels, is_kept = table.label.copy(), np.ones(len(table), bool)
        for row, verdict in verdicts.items():
            labels[row] = self.timelines.labels.index(verdict.label)
            is_kept[row] = not is_rejected(verdict)
        return replace(table, label=labels)[is_kept]

    def by_channel(self) -> dict[tuple[str, int], list[Mark]]:
        """The active detections as marks, by file and channel."""
        calls, table = defaultdict(list), self.active_detections()
        columns = table.file, table.channel, table.label, table.start_s, table.end_s
        values = zip(*(column.tolist() for column in columns), strict=True)
        for file, channel, label, start_s, end_s in values:
            call = Mark(start_s, end_s, self.timelines.labels[label])
            calls[self.timelines.files[file], channel].append(call)
        return dict(calls)


def apply_verdicts(timelines: StudyTimelines, verdicts: Sequence[Verdict]) -> ReviewedTimelines:
    """New timelines without the rejected calls, and with a person's labels and marked calls."""
    matcher = VerdictMatcher(timelines)
    matched = matcher(verdicts)
    changed = list(filter(matcher.has_namesake, matched.lapsed))
    if not matched.placed:
        return ReviewedTimelines(timelines, matched, [], [], changed)
    labels = list(dict.fromkeys([*timelines.labels, *(v.label for _, v in matched.placed)]))
    timelines = replace(timelines, sites=list(timelines.sites), labels=labels)
    bests_by_site, calls_by_site = defaultdict(set), defaultdict(list)
    for row in matched.by_row:
        bests_by_site[timelines.site_of[timelines.detections.file[row]]].add(
            int(timelines.best[row])
        )
    for file, verdict in matched.placed:
        if verdict.is_call:
            calls_by_site[timelines.site_of[file]].append((file, verdict))
    found, missed, unanalysed = {verdict.id for verdict in matched.by_row.values()}, [], []
    for number in sorted(bests_by_site.keys() | calls_by_site.keys()):
        timeline = timelines.sites[number] = _reviewed_timeline(
            timelines, number, bests_by_site[number], matcher, matched
        )
        confirmed = _confirm(timelines, timeline, calls_by_site[number])
        missed += [verdict for verdict in confirmed if verdict.id not in found]
        counted = {verdict.id for verdict in confirmed}
        unanalysed += [verdict for _, verdict in calls_by_site[number] if verdict.id not in counted]
    return ReviewedTimelines(timelines, matched, missed, unanalysed, changed)


def on_timelines(timelines: StudyTimelines, placed: Sequence[tuple[int, Verdict]]) -> Calls:
    """Verdicts, each with its file's index, as calls. A label that the timelines lack is -1."""
    numbers = {label: number for number, label in enumerate(timelines.labels)}
    files = np.array([file for file, _ in placed], int)
    starts_s = np.array([verdict.start_s for _, verdict in placed], float)
    ends_s = np.array([verdict.end_s for _, verdict in placed], float)
    shifts_s = timelines.shifts_s(files, starts_s)
    return Calls(
        file=files,
        label=np.array([numbers.get(verdict.label, -1) for _, verdict in placed], int),
        score=np.ones(len(placed)),
        timeline_start_s=starts_s + shifts_s,
        timeline_end_s=ends_s + shifts_s,
    )


def _reviewed_timeline(
    timelines: StudyTimelines,
    number: int,
    bests: set[int],
    matcher: VerdictMatcher,
    matched: MatchedVerdicts,
) -> SiteTimeline:
    """A site's timeline after the verdicts on the calls whose best rows are `bests`."""
    timeline, table = timelines.sites[number], timelines.detections
    kept, dismissed = list[int](), list[int]()
    relabelled: dict[int, int] = {}
    for best in sorted(bests):
        verdicts = {
            duplicate: matched.by_row.get(duplicate)
            for duplicate in matcher.duplicates_of(best).tolist()
        }
        left = [duplicate for duplicate, verdict in verdicts.items() if not is_rejected(verdict)]
        if left:
            row = best if best in left else max(left, key=lambda duplicate: table.score[duplicate])
            kept.append(row)
            if (verdict := verdicts[row]) and verdict.verdict == RELABELLED:
                relabelled[row] = timelines.labels.index(verdict.label)
        if not left or relabelled.get(row, table.label[row]) != table.label[best]:
            dismissed.append(best)
    unreviewed = timeline.calls.row[~np.isin(timeline.calls.row, list(bests))]
    rows = np.r_[unreviewed, np.array(kept, int)]
    rows = rows[np.argsort(table.timeline_start_s[rows], kind="stable")]
    calls = table[rows]  # the only copy, of what may be millions, so it is ours to change
    changed = np.flatnonzero(np.isin(rows, list(relabelled)))
    calls.label[changed] = [relabelled[row] for row in rows[changed].tolist()]
    newly_dismissed = table.as_calls()[np.array(dismissed, int)]
    return replace(
        timeline, calls=calls, dismissed=timeline.dismissed.followed_by([newly_dismissed])
    )


def _confirm(
    timelines: StudyTimelines, timeline: SiteTimeline, placed: Sequence[tuple[int, Verdict]]
) -> list[Verdict]:
    """Put on the timeline those of the calls that lie in analysed time, and return them."""
    calls = on_timelines(timelines, placed)
    counted = touching(calls.timeline_spans_s(), timeline.analysed)
    timeline.confirmed = calls[counted]
    return [verdict for (_, verdict), counts in zip(placed, counted, strict=True) if counts]
