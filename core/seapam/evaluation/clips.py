"""The types given to marked calls, by a classifier or a detector, as predictions to measure."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from seapam.annotations.labelled import LabelledRecording
from seapam.base.arrays import Floats
from seapam.evaluation.predictions import LOWEST_KEPT_SCORE, Predictions
from seapam.evaluation.scoring import match
from seapam.spec.calls import Detection, Mark
from seapam.spec.task import ClipClassification


def as_clips(labelled: LabelledRecording, task: ClipClassification) -> LabelledRecording:
    """The recording with only the marks that are clips of the task."""
    return replace(labelled, marks=task.examples(labelled.marks), task=task)


def clip_predictions(
    recordings: Sequence[LabelledRecording], scores: Floats, task: ClipClassification
) -> Iterator[Predictions]:
    """A classifier's predictions, from its `scores`: (the recordings' clips in order, types)."""
    rows = iter(scores.tolist())
    for labelled in (as_clips(each, task) for each in recordings):
        detections = (
            _at_mark(mark, label, score)
            for mark in labelled.marks
            for label, score in zip(task.types, next(rows), strict=True)
        )
        yield Predictions(labelled, tuple(detections), labelled.reviewed)


def detected_types(
    predictions: Iterable[Predictions], task: ClipClassification
) -> Iterator[Predictions]:
    """A detector's predictions by clip. It must find each call, and scores only one type."""
    for each in predictions:
        labelled = as_clips(each.labelled, task)
        calls = [d for d in each.detections if d.score >= LOWEST_KEPT_SCORE]
        found = zip(calls, match(calls, labelled.marks).tolist(), strict=True)
        detections = (_at_mark(labelled.marks[i], d.label, d.score) for d, i in found if i >= 0)
        yield replace(each, labelled=labelled, detections=tuple(detections))


def _at_mark(mark: Mark, label: str, score: float) -> Detection:
    return Detection(mark.start_s, mark.end_s, 0, 0, label, score)
