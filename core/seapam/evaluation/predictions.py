"""Running a model over labelled recordings, once, for scoring at any threshold."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from seapam.annotations.labelled import LabelledRecording
from seapam.annotations.windows import scored_windows
from seapam.audio.recording import Recording
from seapam.base.intervals import INSTANT_S, Interval, union
from seapam.base.parallel import usable_cores
from seapam.base.progress import Progress, silent
from seapam.models.detector import Detector
from seapam.pipeline.chunks import ChunkDetector, ChunkResult
from seapam.pipeline.executors import ThreadExecutor
from seapam.pipeline.jobs import ChunkProcessor
from seapam.pipeline.scheduling import analyse_recordings
from seapam.results.tables import ANALYSED, Effort
from seapam.spec.calls import OTHER, UNSURE, Detection
from seapam.spec.reader import Reader
from seapam.spec.study import Study

FLOOR = 0.02
"""The lowest score that is kept for curves. Below it, all scores tie at 0."""


_STAGE = "Listening to the labelled audio"


@dataclass(frozen=True)
class Predictions:
    """What a model made of one channel of one recording."""

    labelled: LabelledRecording
    detections: tuple[Detection, ...]  # not yet joined, and down to the floor
    analysed: tuple[Interval, ...]
    skipped: tuple[Effort, ...] = ()  # the rest of the time, and why


def predict_recordings(
    detector: Detector,
    study: Study,
    recordings: Sequence[LabelledRecording],
    readers: Sequence[Reader],
    progress: Progress = silent,
) -> list[Predictions]:
    """Listen as `run` does, but keep the doubtful detections too. The order is kept."""
    keen = replace(detector, threshold=min(FLOOR, detector.threshold))
    if study.unproven:  # its calls are judged as the study's own
        keen = replace(keen, labels=study.labels)
    found: dict[int, dict[Recording, ChunkResult]] = defaultdict(dict)
    for labelled in recordings:
        found[labelled.channel][labelled.recording] = ChunkResult([], [])
    crew = ThreadExecutor(usable_cores(), readers)
    for channel, files in found.items():
        party = ChunkProcessor((ChunkDetector(keen, study.min_rate_hz),), channel)
        with closing(analyse_recordings(list(files), party, crew, _STAGE, progress)) as stretches:
            for stretch, findings in stretches:
                files[stretch.recording].detections.extend(findings.detections)
                files[stretch.recording].effort.extend(findings.effort)
    heard = [_heard(each, found[each.channel][each.recording]) for each in recordings]
    return [_with_tail_joined(h, study.window_s) if h.labelled.by_window else h for h in heard]


def _heard(labelled: LabelledRecording, findings: ChunkResult) -> Predictions:
    return Predictions(
        labelled,
        tuple(detection for _, detection in findings.detections),
        tuple(union((e.start_s, e.end_s) for e in findings.effort if e.status == ANALYSED)),
        tuple(e for e in findings.effort if e.status != ANALYSED),
    )


def _with_tail_joined(heard: Predictions, window_s: float) -> Predictions:
    """Make a short tail and the window before it one window, which holds what either does."""
    end_s = heard.labelled.recording.duration_s
    last_s = window_s * (scored_windows(end_s, window_s) - 1)
    if end_s - last_s <= window_s + INSTANT_S:
        return heard
    marks = []
    for mark in heard.labelled.marks:
        is_last = mark.start_s >= last_s - INSTANT_S and mark.label not in (OTHER, UNSURE)
        marks.append(replace(mark, start_s=last_s, end_s=end_s) if is_last else mark)
    earlier, best_by_label = [], {}
    for detection in sorted(heard.detections, key=lambda detection: detection.score):
        if detection.start_s >= last_s - INSTANT_S:
            best_by_label[detection.label] = detection._replace(start_s=last_s, end_s=end_s)
        else:
            earlier.append(detection)
    in_order = sorted(set(marks), key=lambda mark: (mark.start_s, mark.end_s, mark.label))
    return replace(
        heard,
        labelled=replace(heard.labelled, marks=tuple(in_order)),
        detections=tuple(sorted([*earlier, *best_by_label.values()])),
    )
