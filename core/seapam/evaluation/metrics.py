"""From what a model heard in labelled recordings to its figures, and to its best threshold."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from seapam.base.errors import PamError
from seapam.base.intervals import covered, inside_s, spans, without
from seapam.base.phrases import counted, duration, some
from seapam.evaluation.bootstrap import ENOUGH_RECORDINGS, HEADLINE, Resampling, section
from seapam.evaluation.cases import NOT_ANALYSED, NOT_REVIEWED, UNDER_VAGUE_MARK, Case, as_cases
from seapam.evaluation.predictions import Predictions
from seapam.evaluation.scoring import judge, tally_calls, tally_file, tally_windows
from seapam.evaluation.tallies import Pool, Tally
from seapam.models.detector import Detector
from seapam.models.false_alarms import LOWEST_SCORE, noise_record
from seapam.spec.study import Study

_PLACES = {
    NOT_ANALYSED: "in time that could not be analysed",
    NOT_REVIEWED: "outside the reviewed time",
    UNDER_VAGUE_MARK: "under an unsure, whole-file or point label",
}

FORMAT_VERSION = 1
_THRESHOLD_RANGE = (0.1, 0.95)  # a small validation set is no evidence for anything more extreme
_MOST_SLACK = 0.1  # of the best F1


def coverage(cases: Sequence[Case]) -> dict[str, Any]:
    reasons = [why for case in cases for _, why in case.left_out]
    amounts = {
        "recordings": sum(bool(case.known_time) for case in cases),
        "reviewed_and_analysed_s": sum(covered(case.known_time) for case in cases),
        "unsure_s": sum(covered(case.unsure) for case in cases),
        "not_analysed_s": sum(map(_not_analysed_s, cases)),
        "calls": sum(len(case.calls) for case in cases),
        "loose_marks": sum(len(case.loose) for case in cases),
        "calls_left_out": {why: reasons.count(why) for why in _PLACES},
    }
    return {"coverage": amounts, "warnings": list(_warnings(cases, amounts))}


def _not_analysed_s(case: Case) -> float:
    skipped = spans(row for heard in case.channels for row in heard.skipped)
    return covered(without(skipped, (span for heard in case.channels for span in heard.analysed)))


def _warnings(cases: Sequence[Case], amounts: dict[str, Any]) -> Iterator[str]:
    if lacking := [case for case in cases if _not_analysed_s(case)]:
        reasons = {row.status for case in lacking for h in case.channels for row in h.skipped}
        yield (
            f"{duration(amounts['not_analysed_s'])} could not be analysed"
            f" ({', '.join(sorted(reasons)).replace('_', ' ')}), in {_names(lacking)}."
        )
    for reason, count in amounts["calls_left_out"].items():
        if holding := [case for case in cases if any(why == reason for _, why in case.left_out)]:
            calls = counted(count, "labelled call")
            yield f"Recall leaves out {calls} {_PLACES[reason]}, in {_names(holding)}."
    if amounts["calls"] and amounts["loose_marks"]:
        loose = counted(amounts["loose_marks"], "label")
        yield f"Only the figures by file use the {loose} of whole files or of points in time."
    if partly := [case for case in cases if case.islands and case.calls]:
        yield (
            f"Only the marked calls were reviewed in {_names(partly)}. False alarms elsewhere"
            " cannot be counted, so rely on recall alone."
        )
    if 0 < amounts["recordings"] < ENOUGH_RECORDINGS:
        yield (
            f"With only {counted(amounts['recordings'], 'recording')}, the intervals cannot show"
            " how much results vary between recordings."
        )


def _names(cases: Sequence[Case]) -> str:
    return some([case.recording.name for case in cases])


def measure(
    heard: Sequence[Predictions],
    detector: Detector,
    study: Study,
    *,
    seed: int = 0,
    resamples: int = 1000,
) -> dict[str, Any]:
    """The content of `metrics.json` at the detector's threshold. No resamples, no intervals."""
    cases, labels = _cases(heard), _labels(detector, study)
    tallies = _by_call_and_file(cases, detector, labels)
    tallies["window"] = [tally_windows(case, detector, labels, study.window_s) for case in cases]
    groups = [case.group for case in cases]
    sections = {
        f"by_{unit}": section(unit, tallies[unit], groups, labels, Resampling(resamples, seed))
        for unit in ("call", "window", "file")
    }
    basis = "window" if cases[0].by_window else _basis(cases)
    chief = sections[f"by_{basis}"]
    return {
        "format_version": FORMAT_VERSION,
        "study": study.name,
        "basis": basis,
        **{name: chief[name] for name in HEADLINE},
        "intervals": {name: chief["intervals"][name] for name in HEADLINE},
        "threshold": float(detector.threshold),
        "window_s": study.window_s,
        "resamples": resamples,
        "seed": seed,
        **coverage(cases),
        **sections,
    }


def choose_threshold(heard: Sequence[Predictions], detector: Detector, study: Study) -> float:
    """The middle, in logits, of the widest range of thresholds that give the best F1.

    A few calls leave a wide range, and either end of it is one unlucky call from being wrong.
    Where no threshold finds anything, the detector keeps its own.
    """
    cases, labels = _cases(heard), _labels(detector, study)
    pool = None
    if detector.recipe.training.threshold_by == "window":
        pool = Pool([tally_windows(case, detector, labels, study.window_s) for case in cases])
    if pool is None or not pool.steps()[1].any():  # labels on long files give no window a call
        pool = Pool(_by_call_and_file(cases, detector, labels)[_basis(cases)])
    scores, true, false = pool.steps()
    hits, alarms = np.cumsum(true), np.cumsum(false)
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
    changes = np.flatnonzero(np.diff(np.r_[False, f1 >= f1.max() - slack, False]))
    plateaus = np.column_stack([bottoms[changes[1::2] - 1], tops[changes[::2]]])
    widest = plateaus[np.diff(plateaus).argmax()]
    low, middle, high = (
        1 / (1 + np.exp(-np.array([widest[0], widest.mean(), widest[1]])))
    ).tolist()
    return round(middle, 3) if low < round(middle, 3) < high else middle


def _cases(heard: Sequence[Predictions]) -> list[Case]:
    if not heard:
        raise PamError("There are no labelled recordings to measure the model on.")
    return as_cases(heard)


def _labels(detector: Detector, study: Study) -> list[str]:
    return list(dict.fromkeys((*study.labels, *(() if study.unproven else detector.labels))))


def _basis(cases: Sequence[Case]) -> str:
    only_loose = any(case.loose for case in cases) and not any(case.calls for case in cases)
    return "file" if only_loose else "call"


def _by_call_and_file(
    cases: Sequence[Case], detector: Detector, labels: Sequence[str]
) -> dict[str, list[Tally]]:
    calls = [tally_calls(case, detector, labels) for case in cases]
    files = [
        tally_file(case, tally, labels, detector.threshold)
        for case, tally in zip(cases, calls, strict=True)
    ]
    return {"call": calls, "file": files}


def noise_records(heard: Sequence[Predictions], detector: Detector) -> Iterator[dict[str, Any]]:
    """Each recording's time without calls, as if it were one stretch."""
    for case in as_cases(heard):
        empty = without(case.judged, [*case.islands, *spans(case.calls)])
        # At a low threshold, windows that join could hide several alarms in one.
        strong, weak = (
            [alarm for _, alarm in judge(case, detector, threshold).false_alarms]
            for threshold in (detector.threshold, LOWEST_SCORE)
        )
        alarms = strong + [alarm for alarm in weak if alarm.score < detector.threshold]
        times_s = inside_s([(0, alarm.start_s) for alarm in alarms], empty).tolist()
        if empty:
            scores = (alarm.score for alarm in alarms)
            timed = zip(times_s, scores, strict=True)
            yield noise_record(case.group, covered(empty), timed, case.by_window)
