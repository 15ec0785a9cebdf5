"""Scoring a recording by call, by window, by file and by clip."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from seapam.base.arrays import Ints, Mask
from seapam.base.intervals import (
    INSTANT_S,
    covered,
    inside_s,
    mostly_in,
    overlapping,
    shared_s,
    spans,
    touching,
    without,
)
from seapam.evaluation.cases import UNDER_VAGUE_MARK, EvaluationCase, group_across_channels
from seapam.evaluation.tallies import Tally, tally_units
from seapam.models.detector import Detector
from seapam.spec.calls import Detection, Mark
from seapam.spec.windows import scored_windows

_THRESHOLD_GRID = 1 / (1 + np.exp(-np.r_[-4:4:0.25, 4:14:1.0]))
"""The thresholds tried when each needs its own matching and a recording has many scores."""


_SLACK_S = 0.001  # tables round their times


def match(detections: Sequence[Detection], marks: Sequence[Mark]) -> Ints:
    """For each detection, the index of the mark that it found, or -1.

    Highest score first, each takes the free mark that it overlaps best. A mark is found once, so
    a second detection of one call is a false alarm, and the result holds at any threshold.
    """
    candidates = overlapping(detections, marks)
    taken: set[int] = set()
    found = np.full(len(detections), -1)
    for index in sorted(range(len(detections)), key=lambda i: -detections[i].score):
        ious = {
            i: _time_iou(detections[index], marks[i]) for i in candidates[index] if i not in taken
        }
        if ious:
            found[index] = best = max(ious, key=ious.__getitem__)
            taken.add(best)
    return found


def _time_iou(detection: Detection, mark: Mark) -> float:
    """The intersection over union, in time, of a detection and a mark that overlap."""
    either_s = max(detection.end_s, mark.end_s) - min(detection.start_s, mark.start_s)
    return shared_s(detection, mark) / either_s


class CallMatches(NamedTuple):
    """One recording's hits, false alarms and misses at one threshold."""

    hits: list[Detection]
    false_alarms: list[tuple[int, Detection]]  # each with its channel
    misses: list[Mark]


def _joins(case: EvaluationCase, detector: Detector) -> bool:
    """Whether the detector's windows are joined into calls before they meet the marks."""
    return detector.joins and case.task.unit == "call"


def match_calls(case: EvaluationCase, detector: Detector, threshold: float) -> CallMatches:
    """Match the detections that `run` would write at this threshold to the labelled calls."""
    join: Callable[[Iterable[Detection]], list[Detection]]
    join = detector.join if _joins(case, detector) else sorted
    written = {
        channel.labelled.channel: case.in_known_time(
            channel.labelled.channel,
            join(d for d in channel.detections if d.score >= threshold),
        )
        for channel in case.channels
    }
    detections_by_label: dict[str, list[tuple[int, Detection]]] = defaultdict(list)
    for same_call in group_across_channels(written):
        best_channel, best = max(same_call, key=lambda one: one[1].score)
        detections_by_label[best.label].append((best_channel, best))
    marks_by_label: dict[str, list[Mark]] = defaultdict(list)
    for mark in case.calls:
        marks_by_label[mark.label].append(mark)

    hits, unmatched, misses = [], [], []
    for label in dict.fromkeys([*detections_by_label, *marks_by_label]):
        placed, marks = detections_by_label[label], marks_by_label[label]
        found = match([detection for _, detection in placed], marks).tolist()
        hits += [one[1] for one, index in zip(placed, found, strict=True) if index >= 0]
        unmatched += [one for one, index in zip(placed, found, strict=True) if index < 0]
        misses += [marks[index] for index in sorted(set(range(len(marks))) - set(found))]
    wrong = _is_on_no_call([detection for _, detection in unmatched], case)
    return CallMatches(hits, [unmatched[index] for index in np.flatnonzero(wrong)], misses)


def _is_on_no_call(detections: Sequence[Detection], case: EvaluationCase) -> Mask:
    """Whether each detection is known to be false: it is in scored time, or on another sound.

    A rejected sound may be all that was reviewed, and a model does not escape by a longer box.
    Where only a call was reviewed, a second detection with its label may be an unmarked call.
    """
    extents, others = spans(detections), case.other_sounds
    is_false = mostly_in(extents, case.scored_time)
    for index, under in enumerate(overlapping(detections, others)):
        is_false[index] |= any(
            shared_s(detections[index], others[i]) >= (others[i].end_s - others[i].start_s) / 2
            for i in under
        )
    if case.call_only_time:
        pairs = zip(detections, overlapping(detections, case.calls), strict=True)
        is_beside = [any(case.calls[i].label == d.label for i in under) for d, under in pairs]
        is_false &= ~(np.array(is_beside, bool) & touching(extents, case.call_only_time))
    return is_false & ~touching(extents, case.ignored_time)


def tally_calls(case: EvaluationCase, detector: Detector, labels: Sequence[str]) -> Tally:
    """One recording's tally by call, at the detector's threshold."""
    matches = match_calls(case, detector, detector.threshold)
    false_alarms = [detection for _, detection in matches.false_alarms]
    hit_counts = _count_by_label(matches.hits, labels)
    alarm_counts = _count_by_label(false_alarms, labels)
    miss_counts = _count_by_label(matches.misses, labels)
    true_negatives = [0] * len(labels)  # non-calls cannot be counted
    searched = without(case.scored_time, case.call_only_time)
    background_s = [
        covered(without(searched, spans(m for m in case.calls if m.label == label)))
        for label in labels
    ]
    return Tally(
        counts=np.array([hit_counts, alarm_counts, miss_counts, true_negatives]).T,
        negative_exposure=np.array(background_s),
        alarms=np.array(alarm_counts),
        hours=covered(case.scored_time) / 3600,
        steps=np.array(list(_curve_steps(case, detector, labels)), float).reshape(-1, 4),
        confusion=np.array(_confusion(matches.hits, false_alarms, matches.misses, labels)),
    )


def _count_by_label(calls: Sequence[Detection | Mark], labels: Sequence[str]) -> list[int]:
    counts = Counter(call.label for call in calls)
    return [counts[label] for label in labels]


def _curve_steps(
    case: EvaluationCase, detector: Detector, labels: Sequence[str]
) -> Iterator[Sequence[float]]:
    """The rows of `Tally.steps`: the hits and false alarms gained as the threshold falls."""
    if len(case.channels) == 1 and not _joins(case, detector):
        # Nothing merges, so one matching holds at every threshold.
        hits, false_alarms, _ = match_calls(case, detector, 0)
        yield from ((labels.index(d.label), d.score, 1, 0) for d in hits)
        yield from ((labels.index(d.label), d.score, 0, 1) for _, d in false_alarms)
        return
    levels = np.unique([d.score for channel in case.channels for d in channel.detections])
    if len(levels) > len(_THRESHOLD_GRID):
        kept = np.searchsorted(levels, [0, detector.threshold, *_THRESHOLD_GRID])
        levels = levels[np.unique(kept[kept < len(levels)])]
    before = np.zeros((len(labels), 2))
    for level in levels[::-1].tolist():
        hits, false_alarms, _ = match_calls(case, detector, level)
        wrong = [detection for _, detection in false_alarms]
        now = np.column_stack([_count_by_label(hits, labels), _count_by_label(wrong, labels)])
        yield from ((i, level, *gain) for i, gain in enumerate(now - before) if gain.any())
        before = now


def _confusion(
    hits: list[Detection], false_alarms: list[Detection], misses: list[Mark], labels: Sequence[str]
) -> list[list[int]]:
    """The confusion matrix by call: (true, predicted) over the labels and then "none".

    A false alarm on a missed call counts as that call under the wrong label.
    """
    found = match(false_alarms, misses).tolist()
    pairs: Counter[tuple[str | None, str | None]] = Counter((d.label, d.label) for d in hits)
    for detection, index in zip(false_alarms, found, strict=True):
        pairs[misses[index].label if index >= 0 else None, detection.label] += 1
    pairs.update((misses[index].label, None) for index in set(range(len(misses))) - set(found))
    return [[pairs[truth, predicted] for predicted in (*labels, None)] for truth in (*labels, None)]


def best_detections(case: EvaluationCase) -> dict[str, tuple[int, Detection]]:
    """Each label's highest-scoring detection in time that can be scored, with its channel."""
    placed = case.detections()
    extents = spans(detection for _, detection in placed)
    uncertain_time = [
        *case.unsure,
        *spans(mark for mark, why in case.left_out if why != UNDER_VAGUE_MARK),
    ]
    is_scorable = mostly_in(extents, case.known_time) & ~touching(extents, uncertain_time)
    is_scorable |= touching(extents, spans(case.calls))
    ranked = sorted(
        (placed[index] for index in np.flatnonzero(is_scorable)), key=lambda p: p[1].score
    )
    return {detection.label: (channel, detection) for channel, detection in ranked}


def tally_file(
    case: EvaluationCase, calls: Tally, labels: Sequence[str], threshold: float
) -> Tally:
    """One recording's tally by file: does it hold each label?

    `calls` is its tally by call, which gives the false alarms of a file without calls.
    """
    present = {mark.label for mark in (*case.calls, *case.weak_labels)}
    best = best_detections(case)
    truth = np.array([[label in present for label in labels]])
    scores = np.array([[best[label][1].score if label in best else 0 for label in labels]], float)
    units = 1 if present or case.scored_time else 0  # 0 leaves the file out
    hours, alarms = (0, np.zeros_like(calls.alarms)) if present else (calls.hours, calls.alarms)
    return tally_units(truth[:units], scores[:units], scores[:units] >= threshold, hours, alarms)


def tally_windows(
    case: EvaluationCase, detector: Detector, labels: Sequence[str], window_s: float
) -> Tally:
    """One recording's tally by window of `window_s`.

    A window holds a call if it has half of it, or is half filled by it.

    One that a call only grazes is left out: either answer is defensible there. Of a model's
    overlapping windows only those that lie end to end count, so that each is judged on its own.
    """
    end_s = max((span[1] for channel in case.channels for span in channel.analysed), default=0)
    starts_s = window_s * np.arange(scored_windows(end_s, window_s))
    windows = np.column_stack([starts_s, starts_s + window_s]).astype(float)
    windows[-1:, 1] = end_s
    lengths_s = windows[:, 1] - windows[:, 0]

    def windows_under(start_s: float, stop_s: float) -> range:
        first = max(0, min(len(windows) - 1, int((start_s + INSTANT_S) / window_s)))
        return range(first, min(len(windows), ceil((stop_s - INSTANT_S) / window_s)))

    scores = np.zeros((len(windows), len(labels)))
    frame_s, span = detector.recipe.featuriser.frame_s, detector.recipe.span
    for _, detection in sorted(case.detections(), key=lambda one: one[1].score):
        if int((detection.start_s + INSTANT_S) / frame_s) % span:
            continue
        reached = windows_under(detection.start_s, detection.end_s)
        scores[reached.start : reached.stop, labels.index(detection.label)] = detection.score

    holds, near = np.zeros((2, *scores.shape), bool)
    collar_s = case.task.collar_share * window_s
    for call, (first_s, last_s) in zip(case.calls, spans(case.calls), strict=True):
        label, last_s = labels.index(call.label), min(last_s, end_s)
        for index in windows_under(first_s - collar_s, last_s + collar_s):
            part_s = min(last_s, windows[index, 1]) - max(first_s, index * window_s)
            holds[index, label] |= part_s >= min(last_s - first_s, window_s) / 2 - INSTANT_S
            near[index, label] = True

    for mark in case.weak_labels:  # such as the label of a clip that is no longer than a window
        if len(only := windows_under(mark.start_s, min(mark.end_s, end_s))) == 1:
            holds[only.start, labels.index(mark.label)] = True

    scored_s = inside_s(windows, case.scored_time)
    clear = (scored_s > np.maximum(lengths_s - _SLACK_S, 0)) & ~touching(windows, case.ignored_time)
    kept = (holds | (clear[:, None] & ~near)).all(axis=1)
    hours = float(lengths_s[kept].sum()) / 3600
    return tally_units(holds[kept], scores[kept], scores[kept] >= detector.threshold, hours)


def tally_clips(case: EvaluationCase, labels: Sequence[str]) -> Tally:
    """One recording's tally by clip: was each marked call given its type?

    A clip's scores are those of the detections with its mark's times, as `clip_predictions` makes
    them. Its type is the one that scores highest. If all score 0, it was given none.
    """
    marked, scored = [], []
    for channel in case.channels:
        score_of = {(d.start_s, d.end_s, d.label): d.score for d in channel.detections}
        for mark in channel.labelled.marks:
            marked.append([label == mark.label for label in labels])
            scored.append([score_of.get((mark.start_s, mark.end_s, label), 0) for label in labels])
    truth = np.array(marked, bool).reshape(-1, len(labels))
    scores = np.array(scored, float).reshape(truth.shape)
    is_best = np.arange(len(labels)) == scores.argmax(axis=1, keepdims=True)
    return tally_units(truth, scores, is_best & (scores > 0), hours=0)
