"""From a model's predictions on labelled recordings to its metrics and its best threshold."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from seapam.base.arrays import Floats, Ints, Mask
from seapam.base.errors import PamError
from seapam.base.intervals import covered, inside_s, spans, without
from seapam.base.phrases import counted, duration, some
from seapam.evaluation.bootstrap import ENOUGH_RECORDINGS, HEADLINE, Resampling, metrics_by_unit
from seapam.evaluation.cases import (
    NOT_ANALYSED,
    NOT_REVIEWED,
    UNDER_VAGUE_MARK,
    EvaluationCase,
    evaluation_cases,
)
from seapam.evaluation.predictions import Predictions
from seapam.evaluation.scoring import (
    match_calls,
    tally_calls,
    tally_clips,
    tally_file,
    tally_windows,
)
from seapam.evaluation.tallies import PooledTallies, Tally
from seapam.models.detector import Detector
from seapam.models.false_alarms import LOWEST_SCORE, noise_record
from seapam.spec.study import Study

_LEFT_OUT_PHRASES = {
    NOT_ANALYSED: "in time that could not be analysed",
    NOT_REVIEWED: "outside the reviewed time",
    UNDER_VAGUE_MARK: "under an unsure, whole-file or point label",
}

FORMAT_VERSION = 1
_THRESHOLD_RANGE = (0.1, 0.95)  # a small validation set is no evidence for anything more extreme
_MOST_SLACK = 0.1  # of the best F1


def coverage(cases: Sequence[EvaluationCase]) -> dict[str, Any]:
    """The `coverage` and `warnings` of `metrics.json`: what could be scored, and what not."""
    reasons = [why for case in cases for _, why in case.left_out]
    amounts = {
        "recordings": sum(bool(case.known_time) for case in cases),
        "reviewed_and_analysed_s": sum(covered(case.known_time) for case in cases),
        "unsure_s": sum(covered(case.unsure) for case in cases),
        "not_analysed_s": sum(map(_not_analysed_s, cases)),
        "calls": sum(len(case.calls) for case in cases),
        "loose_marks": sum(len(case.weak_labels) for case in cases),
        "calls_left_out": {why: reasons.count(why) for why in _LEFT_OUT_PHRASES},
    }
    return {"coverage": amounts, "warnings": list(_warnings(cases, amounts))}


def _not_analysed_s(case: EvaluationCase) -> float:
    """The seconds of a recording that were skipped, and analysed on no channel."""
    skipped = spans(row for channel in case.channels for row in channel.skipped)
    return covered(
        without(skipped, (span for channel in case.channels for span in channel.analysed))
    )


def _warnings(cases: Sequence[EvaluationCase], amounts: dict[str, Any]) -> Iterator[str]:
    """Sentences on what the metrics leave out or cannot show."""
    if incomplete := [case for case in cases if _not_analysed_s(case)]:
        reasons = {
            row.status
            for case in incomplete
            for channel in case.channels
            for row in channel.skipped
        }
        yield (
            f"{duration(amounts['not_analysed_s'])} could not be analysed"
            f" ({', '.join(sorted(reasons)).replace('_', ' ')}), in {_names(incomplete)}."
        )
    for reason, count in amounts["calls_left_out"].items():
        if affected := [case for case in cases if any(why == reason for _, why in case.left_out)]:
            calls = counted(count, "labelled call")
            yield f"Recall leaves out {calls} {_LEFT_OUT_PHRASES[reason]}, in {_names(affected)}."
    if amounts["calls"] and amounts["loose_marks"]:
        weak_labels = counted(amounts["loose_marks"], "label")
        yield f"Only the figures by file use the {weak_labels} of whole files or of points in time."
    if partly_reviewed := [case for case in cases if case.call_only_time and case.calls]:
        yield (
            f"Only the marked calls were reviewed in {_names(partly_reviewed)}. False alarms"
            " elsewhere cannot be counted, so rely on recall alone."
        )
    if 0 < amounts["recordings"] < ENOUGH_RECORDINGS:
        yield (
            f"With only {counted(amounts['recordings'], 'recording')}, the intervals cannot show"
            " how much results vary between recordings."
        )


def _names(cases: Sequence[EvaluationCase]) -> str:
    return some([case.recording.name for case in cases])


def measure(
    predictions: Sequence[Predictions],
    detector: Detector,
    study: Study,
    *,
    seed: int = 0,
    resamples: int = 1000,
) -> dict[str, Any]:
    """The content of `metrics.json` at the detector's threshold.

    It has a section for each unit of the labels' task. With 0 `resamples`, it has no intervals.
    """
    cases, labels = _checked_cases(predictions), _labels(detector, study)
    tallies = _tallies(cases, detector, labels, study.window_s)
    groups, resampling = [case.group for case in cases], Resampling(resamples, seed)
    sections = {
        f"by_{unit}": metrics_by_unit(unit, tallies(unit), groups, labels, resampling)
        for unit in cases[0].task.units
    }
    basis = _basis(cases)
    headline = sections[f"by_{basis}"]
    return {
        "format_version": FORMAT_VERSION,
        "study": study.name,
        "basis": basis,
        **{name: headline[name] for name in HEADLINE},
        "intervals": {name: headline["intervals"][name] for name in HEADLINE},
        "threshold": float(detector.threshold),
        "window_s": study.window_s,
        "resamples": resamples,
        "seed": seed,
        **coverage(cases),
        **sections,
    }


def counts_by_group(
    predictions: Sequence[Predictions], detector: Detector, study: Study
) -> dict[str, list[int]]:
    """Each group's hits, false alarms and misses, in the unit of the headline metrics."""
    cases, labels = _checked_cases(predictions), _labels(detector, study)
    tallies = _tallies(cases, detector, labels, study.window_s)(_basis(cases))
    counts: dict[str, Ints] = defaultdict(lambda: np.zeros(3, int))
    for case, tally in zip(cases, tallies, strict=True):
        counts[case.group] += tally.counts[:, :3].sum(axis=0)
    return {group: each.tolist() for group, each in counts.items()}


def choose_threshold(
    predictions: Sequence[Predictions],
    detector: Detector,
    study: Study,
    more_alarms: Sequence[float] | Floats = (),
    weight: float = 1,
) -> float:
    """The threshold in the middle, in logits, of the widest range that gives the best F1.

    A few calls leave a wide range, and either end of it is one unlucky call from being wrong.
    Where no threshold finds anything, the detector keeps its own. `more_alarms` are the scores of
    false alarms in other audio, each of which counts `weight` times.
    """
    cases, labels = _checked_cases(predictions), _labels(detector, study)
    tallies, unit = _tallies(cases, detector, labels, study.window_s), _basis(cases)
    if detector.recipe.training.threshold_by == "window":
        _, true_gains, _ = PooledTallies(tallies("window")).steps()
        if true_gains.any():  # labels on long files give no window a call
            unit = "window"
    first, *others = tallies(unit)
    more_steps = np.array([(0, score, 0, weight) for score in more_alarms]).reshape(-1, 4)
    pool = PooledTallies([replace(first, steps=np.vstack([first.steps, more_steps])), *others])
    scores, true_gains, false_gains = pool.steps()
    hits, alarms = np.cumsum(true_gains), np.cumsum(false_gains)
    expected = pool.totals["true_positives"] + pool.totals["false_negatives"]
    # Any threshold from a score down to just above the next one gives the same result.
    edges = np.clip(np.r_[scores, 0], *_THRESHOLD_RANGE)
    logits = np.log(edges / (1 - edges))
    possible = logits[:-1] > logits[1:]
    f1 = (2 * hits / np.maximum(hits + alarms + expected, 1))[possible]
    if not f1.any():
        return float(np.clip(detector.threshold, *_THRESHOLD_RANGE))
    tops, bottoms = logits[:-1][possible], logits[1:][possible]
    # An error costs about 1 / (2 × calls) of F1. Among few calls, one or two are luck.
    slack = min(detector.recipe.training.threshold_slack / (2 * expected), _MOST_SLACK * f1.max())
    return _middle_of_widest_range(f1 >= f1.max() - slack, bottoms, tops)


def _middle_of_widest_range(is_best: Mask, bottoms: Floats, tops: Floats) -> float:
    """The threshold in the middle of the widest unbroken run of the best steps.

    Each step spans the logits from its bottom to its top, and the steps go from the highest down.
    """
    changes = np.flatnonzero(np.diff(np.r_[False, is_best, False]))
    firsts, lasts = changes[::2], changes[1::2] - 1
    ranges = np.column_stack([bottoms[lasts], tops[firsts]])
    widest = ranges[np.diff(ranges).argmax()]
    logits = np.array([widest[0], widest.mean(), widest[1]])
    low, middle, high = (1 / (1 + np.exp(-logits))).tolist()
    return round(middle, 3) if low < round(middle, 3) < high else middle


def _checked_cases(predictions: Sequence[Predictions]) -> list[EvaluationCase]:
    if not predictions:
        raise PamError("There are no labelled recordings to measure the model on.")
    return evaluation_cases(predictions)


def _labels(detector: Detector, study: Study) -> list[str]:
    """The labels to score: the study's, and any more that the detector gives."""
    return list(dict.fromkeys((*study.labels, *map(study.confirmed_label, detector.labels))))


def _basis(cases: Sequence[EvaluationCase]) -> str:
    """The unit of the headline metrics: the task's, or `file` if calls have only weak labels."""
    task = cases[0].task
    has_weak_labels = any(case.weak_labels for case in cases)
    has_calls = any(case.calls for case in cases)
    return "file" if has_weak_labels and not has_calls and "file" in task.units else task.unit


def _tallies(
    cases: Sequence[EvaluationCase], detector: Detector, labels: Sequence[str], window_s: float
) -> Callable[[str], list[Tally]]:
    """A function from a unit to each recording's tally in it. Each unit is tallied only once."""

    @cache
    def by(unit: str) -> list[Tally]:
        match unit:
            case "call":
                return [tally_calls(case, detector, labels) for case in cases]
            case "window":
                return [tally_windows(case, detector, labels, window_s) for case in cases]
            case "file":
                with_calls = zip(cases, by("call"), strict=True)
                return [tally_file(*each, labels, detector.threshold) for each in with_calls]
            case _:
                return [tally_clips(case, labels) for case in cases]

    return by


def noise_records(
    predictions: Sequence[Predictions], detector: Detector
) -> Iterator[dict[str, Any]]:
    """For the false-alarm model, each recording's time without calls and the alarms in it.

    The pieces of that time are put end to end, and each alarm is timed within the result. A
    model that tags windows has a record for each source, of the time without that one.
    """
    for case in evaluation_cases(predictions):
        # At a low threshold, windows that join could hide several alarms in one.
        strong, weak = (
            [alarm for _, alarm in match_calls(case, detector, threshold).false_alarms]
            for threshold in (detector.threshold, LOWEST_SCORE)
        )
        alarms = strong + [alarm for alarm in weak if alarm.score < detector.threshold]
        for label in _noise_labels(case, detector):
            calls = spans(call for call in case.calls if label in (None, call.label))
            if background := without(case.scored_time, [*case.call_only_time, *calls]):
                found = [alarm for alarm in alarms if label in (None, alarm.label)]
                times_s = inside_s([(0, alarm.start_s) for alarm in found], background).tolist()
                timed = zip(times_s, (alarm.score for alarm in found), strict=True)
                yield noise_record(case.group, covered(background), timed, label)


def _noise_labels(case: EvaluationCase, detector: Detector) -> Sequence[str | None]:
    """The sources that a recording could hold, or None alone if all labels are counted together."""
    task, header = case.task, case.recording.header
    if not task.concurrent_labels:
        return [None]
    sources = (label for label in detector.labels if label != task.background)
    return [label for label in sources if header and task.can_hear(label, header.rate_hz)]
