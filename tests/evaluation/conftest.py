from pathlib import Path
from types import SimpleNamespace

import pytest

from seapam import Detection, Mark
from seapam.annotations.labelled import LabelledRecording
from seapam.audio.recording import Recording
from seapam.evaluation.metrics import measure
from seapam.evaluation.predictions import Predictions
from seapam.models.detector import Detector


@pytest.fixture
def heard():
    """Marks are (start, end[, label[, loose]]) and detections (start, end, score[, label])."""

    def make(marks=(), found=(), name="a", length_s=60, channel=1, group=None, **spans):
        whole = [(0, length_s)]
        labelled = LabelledRecording(
            Recording(name, Path(name), None, ""),
            channel,
            group or name,
            tuple(Mark(*mark, *["call"][len(mark) - 2 :]) for mark in marks),
            tuple(spans.get("reviewed", whole)),
            name,
        )
        detections = (Detection(*d[:2], 1, 2, (*d, "call")[3], d[2]) for d in found)
        return Predictions(labelled, tuple(detections), tuple(spans.get("analysed", whole)))

    return make


@pytest.fixture
def model():
    """A detector and its study, with no more than scoring needs."""

    def make(labels=("call",), threshold=0.5, joins=False, span=1, threshold_by="call", slack=0):
        recipe = SimpleNamespace(
            featuriser=SimpleNamespace(frame_s=1 / span),
            network=SimpleNamespace(joins=joins),
            training=SimpleNamespace(threshold_by=threshold_by, threshold_slack=slack),
            span=span,
        )
        study = SimpleNamespace(name="test", labels=labels, window_s=1, confirmed_label=str)
        return Detector(recipe, labels, None, threshold), study

    return make


@pytest.fixture
def score(model):
    def call(*heard, resamples=0, seed=0, **settings):
        return measure(heard, *model(**settings), resamples=resamples, seed=seed)

    return call
