"""From what a model heard in labelled recordings to its figures, and to its best threshold."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seapam.errors import PamError
from seapam.evaluation.by_call import tally_calls
from seapam.evaluation.by_file import tally_file
from seapam.evaluation.by_window import tally_windows
from seapam.evaluation.cases import Case, as_cases
from seapam.evaluation.coverage import coverage
from seapam.evaluation.hearing import Heard
from seapam.evaluation.pooling import Pool
from seapam.evaluation.sections import HEADLINE, Resampling, section
from seapam.evaluation.tally import Tally
from seapam.models.detector import Detector
from seapam.study import Study

FORMAT_VERSION = 1
_THRESHOLD_RANGE = (0.1, 0.95)  # a small validation set is no evidence for anything more extreme
_MOST_SLACK = 0.1  # of the best F1


def measure(
    heard: Sequence[Heard],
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


def choose_threshold(heard: Sequence[Heard], detector: Detector, study: Study) -> float:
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


def _cases(heard: Sequence[Heard]) -> list[Case]:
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
