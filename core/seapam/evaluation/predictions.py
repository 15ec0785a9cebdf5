"""Running a model over labelled recordings, once, for scoring at any threshold."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import compress

from seapam.annotations.labelled import LabelledRecording
from seapam.audio.recording import Recording
from seapam.base.intervals import Interval, touching, union
from seapam.base.parallel import usable_cores
from seapam.base.progress import Progress, silent
from seapam.models.detector import Detector
from seapam.pipeline.chunks import Chunk, ChunkDetector, ChunkResult
from seapam.pipeline.executors import ThreadExecutor
from seapam.pipeline.jobs import ChunkProcessor
from seapam.pipeline.scheduling import analyse_recordings
from seapam.results.tables import ANALYSED, Effort
from seapam.spec.calls import Detection
from seapam.spec.reader import Reader
from seapam.spec.study import Study

_LOWEST_KEPT_SCORE = 0.02
"""The lowest score that is kept for curves. Below it, all scores tie at 0."""


_STAGE = "Listening to the labelled audio"


@dataclass(frozen=True)
class Predictions:
    """A model's detections in one channel of one labelled recording."""

    labelled: LabelledRecording
    detections: tuple[Detection, ...]  # not yet joined, and with low scores too
    analysed: tuple[Interval, ...]
    skipped: tuple[Effort, ...] = ()  # the rest of the time, and why


@dataclass(frozen=True)
class _ReviewedChunks(ChunkProcessor):
    """Passes over the chunks that hold no reviewed time, as most of a long file may not."""

    reviewed: Mapping[Recording, Sequence[Interval]]

    def jobs(self, recording: Recording) -> Iterator[list[Chunk]]:
        jobs = list(super().jobs(recording))
        spans_s = [(job[0].start_s, job[-1].stop_s) for job in jobs]
        return compress(jobs, touching(spans_s, self.reviewed[recording]))


def predict_recordings(
    detector: Detector,
    study: Study,
    recordings: Sequence[LabelledRecording],
    readers: Sequence[Reader],
    progress: Progress = silent,
) -> list[Predictions]:
    """Run the detector as `run` does, but keep low scores too. One result for each, in order.

    Only the chunks with reviewed time are analysed.
    """
    sensitive = replace(
        detector,
        labels=tuple(map(study.confirmed_label, detector.labels)),  # as people's marks have them
        threshold=min(_LOWEST_KEPT_SCORE, detector.threshold),
    )
    found: dict[int, dict[Recording, ChunkResult]] = defaultdict(dict)
    reviewed: dict[Recording, list[Interval]] = defaultdict(list)
    for labelled in recordings:
        found[labelled.channel][labelled.recording] = ChunkResult([], [])
        reviewed[labelled.recording] += labelled.reviewed
    executor = ThreadExecutor(usable_cores(), readers)
    for channel, files in found.items():
        detectors = (ChunkDetector(sensitive, study.min_rate_hz),)
        processor = _ReviewedChunks(detectors, channel, reviewed)
        with closing(
            analyse_recordings(list(files), processor, executor, _STAGE, progress)
        ) as chunks:
            for chunk, result in chunks:
                files[chunk.recording].detections.extend(result.detections)
                files[chunk.recording].effort.extend(result.effort)
    return [_as_predictions(each, found[each.channel][each.recording]) for each in recordings]


def _as_predictions(labelled: LabelledRecording, result: ChunkResult) -> Predictions:
    """A channel's detections, with its effort split into analysed and skipped time."""
    marks, detections = labelled.task.as_scored(
        labelled.marks,
        tuple(detection for _, detection in result.detections),
        labelled.recording.duration_s,
    )
    return Predictions(
        replace(labelled, marks=marks),
        detections,
        tuple(union((e.start_s, e.end_s) for e in result.effort if e.status == ANALYSED)),
        tuple(e for e in result.effort if e.status != ANALYSED),
    )
