"""Scoring calls: each detection finds one, is a false alarm, or cannot be judged."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seapam.calls import Detection, Mark
from seapam.evaluation.cases import Case, across_channels
from seapam.evaluation.matching import match
from seapam.evaluation.tally import Tally
from seapam.intervals import covered
from seapam.models.detector import Detector
from seapam.timeline import mostly_in, spans, touching, without

_GRID = 1 / (1 + np.exp(-np.r_[-4:4:0.25, 4:14:1.0]))
"""The thresholds tried when each needs its own matching and a recording has many scores."""


class Verdicts(NamedTuple):
    hits: list[Detection]
    false_alarms: list[tuple[int, Detection]]  # each with its channel
    misses: list[Mark]


def judge(case: Case, detector: Detector, threshold: float) -> Verdicts:
    """The fate of the calls that `run` would write at this threshold."""
    join: Callable[[Iterable[Detection]], list[Detection]]
    join = sorted if case.by_window else detector.join
    written = {
        heard.labelled.channel: case.in_known_time(
            heard.labelled.channel,
            join(d for d in heard.detections if d.score >= threshold),
        )
        for heard in case.channels
    }
    by_label: dict[str, tuple[list[tuple[int, Detection]], list[Mark]]]
    by_label = defaultdict(lambda: ([], []))
    for same in across_channels(written):
        by_label[same[0][1].label][0].append(max(same, key=lambda one: one[1].score))
    for mark in case.calls:
        by_label[mark.label][1].append(mark)

    hits, spare, misses = [], [], []
    for placed, marks in by_label.values():
        found = match([detection for _, detection in placed], marks).tolist()
        hits += [one[1] for one, index in zip(placed, found, strict=True) if index >= 0]
        spare += [one for one, index in zip(placed, found, strict=True) if index < 0]
        misses += [marks[index] for index in sorted(set(range(len(marks))) - set(found))]
    stretches = spans(detection for _, detection in spare)
    wrong = mostly_in(stretches, case.judged) & ~touching(stretches, case.excused)
    return Verdicts(hits, [spare[index] for index in np.flatnonzero(wrong)], misses)


def tally_calls(case: Case, detector: Detector, labels: Sequence[str]) -> Tally:
    verdicts = judge(case, detector, detector.threshold)
    false_alarms = [detection for _, detection in verdicts.false_alarms]
    kinds = [_by_label(k, labels) for k in (verdicts.hits, false_alarms, verdicts.misses, [])]
    searched = without(case.judged, case.islands)
    background_s = [
        covered(without(searched, spans(m for m in case.calls if m.label == label)))
        for label in labels
    ]
    return Tally(
        counts=np.array(kinds).T,
        chances=np.array(background_s),
        alarms=np.array(kinds[1]),
        hours=covered(case.judged) / 3600,
        steps=np.array(list(_steps(case, detector, labels)), float).reshape(-1, 4),
        confusion=np.array(_confusion(verdicts.hits, false_alarms, verdicts.misses, labels)),
    )


def _by_label(calls: Sequence[Detection | Mark], labels: Sequence[str]) -> list[int]:
    counts = Counter(call.label for call in calls)
    return [counts[label] for label in labels]


def _steps(case: Case, detector: Detector, labels: Sequence[str]) -> Iterator[Sequence[float]]:
    if len(case.channels) == 1 and (case.by_window or not detector.recipe.network.joins):
        # Nothing merges, so one matching holds at every threshold.
        hits, false_alarms, _ = judge(case, detector, 0)
        yield from ((labels.index(d.label), d.score, 1, 0) for d in hits)
        yield from ((labels.index(d.label), d.score, 0, 1) for _, d in false_alarms)
        return
    levels = np.unique([d.score for heard in case.channels for d in heard.detections])
    if len(levels) > len(_GRID):
        kept = np.searchsorted(levels, [0, detector.threshold, *_GRID])
        levels = levels[np.unique(kept[kept < len(levels)])]
    before = np.zeros((len(labels), 2))
    for level in levels[::-1].tolist():
        hits, false_alarms, _ = judge(case, detector, level)
        wrong = [detection for _, detection in false_alarms]
        now = np.column_stack([_by_label(hits, labels), _by_label(wrong, labels)])
        yield from ((i, level, *gain) for i, gain in enumerate(now - before) if gain.any())
        before = now


def _confusion(
    hits: list[Detection], false_alarms: list[Detection], misses: list[Mark], labels: Sequence[str]
) -> list[list[int]]:
    """A false alarm on a missed call is that call under the wrong label."""
    found = match(false_alarms, misses).tolist()
    pairs: Counter[tuple[str | None, str | None]] = Counter((d.label, d.label) for d in hits)
    for detection, index in zip(false_alarms, found, strict=True):
        pairs[misses[index].label if index >= 0 else None, detection.label] += 1
    pairs.update((misses[index].label, None) for index in set(range(len(misses))) - set(found))
    return [[pairs[truth, said] for said in (*labels, None)] for truth in (*labels, None)]
