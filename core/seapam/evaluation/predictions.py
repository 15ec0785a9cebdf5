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
from seapam.models.call_types import CallTypeDetector
from seapam.models.detector import Detector
from seapam.pipeline.chunks import Chunk, ChunkDetector, ChunkResult
from seapam.pipeline.executors import ThreadExecutor
from seapam.pipeline.jobs import ChunkProcessor
from seapam.pipeline.scheduling import analyse_recordings
from seapam.results.tables import ANALYSED, Effort
from seapam.spec.calls import Detection
from seapam.spec.reader import Reader
from seapam.spec.study import Study

LOWEST_KEPT_SCORE = 0.02
"""The lowest score at which every detection is kept for curves. What is not kept scores 0."""

# Many short clips have nothing above that, and would tie. So they keep their best weaker ones.
_SHORT_RECORDING_S = 65
_LOWEST_WEAK_SCORE = 1e-4
_MOST_WEAK_DETECTIONS = 60  # in a channel of a recording, to bound the memory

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
    labels = tuple(map(study.confirmed_label, detector.labels))  # as people's marks have them
    all_kept_from = min(LOWEST_KEPT_SCORE, detector.threshold)
    found: dict[tuple[int, Recording], ChunkResult] = {}
    passes: dict[tuple[int, float], list[Recording]] = defaultdict(list)
    reviewed: dict[Recording, list[Interval]] = defaultdict(list)
    for labelled in recordings:
        channel, recording = labelled.channel, labelled.recording
        if (channel, recording) not in found:
            found[channel, recording] = ChunkResult([], [])
            passes[channel, _lowest_score(detector, recording)].append(recording)
        reviewed[recording] += labelled.reviewed
    executor = ThreadExecutor(usable_cores(), readers)
    for (channel, lowest), files in passes.items():
        sensitive = replace(detector, labels=labels, threshold=lowest)
        detectors = (ChunkDetector(sensitive, study.min_rate_hz),)
        processor = _ReviewedChunks(detectors, channel, reviewed)
        with closing(analyse_recordings(files, processor, executor, _STAGE, progress)) as chunks:
            for chunk, result in chunks:
                so_far = found[channel, chunk.recording]
                so_far.detections.extend(result.detections)
                so_far.effort.extend(result.effort)
                if lowest < all_kept_from:
                    _drop_weakest(so_far, all_kept_from)
    return [_as_predictions(each, found[each.channel, each.recording]) for each in recordings]


def _lowest_score(detector: Detector, recording: Recording) -> float:
    """The threshold to run at. A call-type classifier is too slow to give it weak detections."""
    if recording.duration_s > _SHORT_RECORDING_S or isinstance(detector, CallTypeDetector):
        return min(LOWEST_KEPT_SCORE, detector.threshold)
    return min(_LOWEST_WEAK_SCORE, detector.threshold)


def _drop_weakest(result: ChunkResult, all_kept_from: float) -> None:
    """Remove all but the best of the detections that score under `all_kept_from`."""
    weak = sorted((d.score for _, d in result.detections if d.score < all_kept_from), reverse=True)
    if len(weak) > _MOST_WEAK_DETECTIONS:
        too_low = weak[_MOST_WEAK_DETECTIONS]
        result.detections[:] = [each for each in result.detections if each[1].score > too_low]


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
