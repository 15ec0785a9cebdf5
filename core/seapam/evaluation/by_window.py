"""Scoring windows of one length, laid end to end from the start of each file."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from seapam.evaluation.cases import Case
from seapam.evaluation.tally import Tally, tally_units
from seapam.labels.windows import scored_windows
from seapam.models.detector import Detector
from seapam.timeline import INSTANT_S, inside_s, spans, touching

_COLLAR = 0.1  # of a window; a person and a model never quite agree on where a call ends
_SLACK_S = 0.001  # tables round their times


def tally_windows(case: Case, detector: Detector, labels: Sequence[str], window_s: float) -> Tally:
    """A window holds a call if it has half of it, or is half filled by it.

    One that a call only grazes is left out: either answer is defensible there. Of a model's
    overlapping windows only those that lie end to end count, so that each is judged on its own.
    """
    end_s = max((span[1] for heard in case.channels for span in heard.analysed), default=0)
    starts_s = window_s * np.arange(scored_windows(end_s, window_s))
    windows = np.column_stack([starts_s, starts_s + window_s]).astype(float)
    windows[-1:, 1] = end_s
    lengths_s = windows[:, 1] - windows[:, 0]

    def under(start_s: float, stop_s: float) -> range:
        first = max(0, min(len(windows) - 1, int((start_s + INSTANT_S) / window_s)))
        return range(first, min(len(windows), ceil((stop_s - INSTANT_S) / window_s)))

    scores = np.zeros((len(windows), len(labels)))
    frame_s, span = detector.recipe.featuriser.frame_s, detector.recipe.span
    for _, detection in sorted(case.detections(), key=lambda one: one[1].score):
        if int((detection.start_s + INSTANT_S) / frame_s) % span:
            continue
        reached = under(detection.start_s, detection.end_s)
        scores[reached.start : reached.stop, labels.index(detection.label)] = detection.score

    holds, near = np.zeros((2, *scores.shape), bool)
    collar_s = 0 if case.by_window else _COLLAR * window_s
    for call, (first_s, last_s) in zip(case.calls, spans(case.calls), strict=True):
        label, last_s = labels.index(call.label), min(last_s, end_s)
        for index in under(first_s - collar_s, last_s + collar_s):
            part_s = min(last_s, windows[index, 1]) - max(first_s, index * window_s)
            holds[index, label] |= part_s >= min(last_s - first_s, window_s) / 2 - INSTANT_S
            near[index, label] = True

    for mark in case.loose:  # such as the label of a clip that is no longer than a window
        if len(only := under(mark.start_s, min(mark.end_s, end_s))) == 1:
            holds[only.start, labels.index(mark.label)] = True

    judged_s = inside_s(windows, case.judged)
    clear = (judged_s > np.maximum(lengths_s - _SLACK_S, 0)) & ~touching(windows, case.excused)
    kept = (holds | (clear[:, None] & ~near)).all(axis=1)
    hours = float(lengths_s[kept].sum()) / 3600
    return tally_units(holds[kept], scores[kept], detector.threshold, hours)
