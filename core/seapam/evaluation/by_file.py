"""Scoring files: does each hold a call of each label?"""

from collections.abc import Sequence

import numpy as np

from seapam.calls import Detection
from seapam.evaluation.cases import UNDER_VAGUE_MARK, Case
from seapam.evaluation.tally import Tally, tally_units
from seapam.timeline import mostly_in, spans, touching


def best_detections(case: Case) -> dict[str, tuple[int, Detection]]:
    """By label, the detection that speaks for the file, with its channel."""
    placed = case.detections()
    stretches = spans(detection for _, detection in placed)
    doubtful = [
        *case.unsure,
        *spans(mark for mark, why in case.left_out if why != UNDER_VAGUE_MARK),
    ]
    fair = mostly_in(stretches, case.known_time) & ~touching(stretches, doubtful)
    fair |= touching(stretches, spans(case.calls))
    ranked = sorted((placed[index] for index in np.flatnonzero(fair)), key=lambda p: p[1].score)
    return {detection.label: (channel, detection) for channel, detection in ranked}


def tally_file(case: Case, calls: Tally, labels: Sequence[str], threshold: float) -> Tally:
    """`calls` is its tally by call, which gives the false alarms of a file without calls."""
    present = {mark.label for mark in (*case.calls, *case.loose)}
    best = best_detections(case)
    truth = np.array([[label in present for label in labels]])
    scores = np.array([[best[label][1].score if label in best else 0 for label in labels]], float)
    units = 1 if present or case.judged else 0
    hours, alarms = (0, 0 * calls.alarms) if present else (calls.hours, calls.alarms)
    return tally_units(truth[:units], scores[:units], threshold, hours, alarms)
