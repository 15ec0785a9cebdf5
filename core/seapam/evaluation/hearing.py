"""Running a model over labelled recordings, once, for scoring at any threshold."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from seapam.analysis.crews import Threads
from seapam.analysis.listening import listen_to
from seapam.analysis.party import Party
from seapam.analysis.planning import Recording
from seapam.analysis.stretches import Findings, Listener
from seapam.analysis.workers import usable_cores
from seapam.audio.reader import Reader
from seapam.calls import Detection
from seapam.intervals import Interval, union
from seapam.labels.labelled import Labelled
from seapam.models.detector import Detector
from seapam.progress import Progress, silent
from seapam.results.tables import ANALYSED, Effort
from seapam.study import Study

FLOOR = 0.02
"""The lowest score that is kept for curves. Below it, all scores tie at 0."""

_STAGE = "Listening to the labelled audio"


@dataclass(frozen=True)
class Heard:
    """What a model made of one channel of one recording."""

    labelled: Labelled
    detections: tuple[Detection, ...]  # not yet joined, and down to the floor
    analysed: tuple[Interval, ...]
    skipped: tuple[Effort, ...] = ()  # the rest of the time, and why


def hear(
    detector: Detector,
    study: Study,
    recordings: Sequence[Labelled],
    readers: Sequence[Reader],
    progress: Progress = silent,
) -> list[Heard]:
    """Listen as `run` does, but keep the doubtful detections too. The order is kept."""
    keen = replace(detector, threshold=min(FLOOR, detector.threshold))
    if study.unproven:  # its calls are judged as the study's own
        keen = replace(keen, labels=study.labels)
    found: dict[int, dict[Recording, Findings]] = defaultdict(dict)
    for labelled in recordings:
        found[labelled.channel][labelled.recording] = Findings([], [])
    crew = Threads(usable_cores(), readers)
    for channel, files in found.items():
        party = Party((Listener(keen, study.min_rate_hz),), channel)
        with closing(listen_to(list(files), party, crew, _STAGE, progress)) as stretches:
            for stretch, findings in stretches:
                files[stretch.recording].detections.extend(findings.detections)
                files[stretch.recording].effort.extend(findings.effort)
    return [_heard(each, found[each.channel][each.recording]) for each in recordings]


def _heard(labelled: Labelled, findings: Findings) -> Heard:
    return Heard(
        labelled,
        tuple(detection for _, detection in findings.detections),
        tuple(union((e.start_s, e.end_s) for e in findings.effort if e.status == ANALYSED)),
        tuple(e for e in findings.effort if e.status != ANALYSED),
    )
