"""The places where the model and the labels disagree, for a person to check."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from seapam.analysis.planning import Recording
from seapam.calls import Detection, Mark
from seapam.evaluation.by_call import judge
from seapam.evaluation.by_file import best_detections
from seapam.evaluation.cases import Case, as_cases
from seapam.evaluation.hearing import Heard
from seapam.models.detector import Detector
from seapam.storage import write_table
from seapam.timeline import overlapping

MISS, FALSE_ALARM, MISSED_FILE, FALSE_FILE = "miss", "false_alarm", "missed_file", "false_file"
_COLUMNS = ("file", "channel", "start_s", "end_s", "label", "kind", "score")


class Mistake(NamedTuple):
    recording: Recording
    channel: int
    call: Mark | Detection
    kind: str  # one of the above, or the reason why a labelled call was left out
    score: float | None  # of a miss, the best that any detection of its label gave it


def find_mistakes(heard: Sequence[Heard], detector: Detector) -> list[Mistake]:
    """In order of file and time."""
    return [
        mistake
        for case in as_cases(heard)
        for mistake in sorted(_mistakes(case, detector), key=lambda m: m.call.start_s)
    ]


def write_mistakes(path: Path, mistakes: Sequence[Mistake]) -> None:
    write_table(path, _COLUMNS, map(_row, mistakes))


def _row(mistake: Mistake) -> tuple[object, ...]:
    recording, channel, call, kind, score = mistake
    times = round(call.start_s, 3), round(call.end_s, 3)
    return recording.name, channel, *times, call.label, kind, score and round(score, 4)


def _mistakes(case: Case, detector: Detector) -> Iterator[Mistake]:
    def of_mark(mark: Mark, kind: str, score: float | None) -> Mistake:
        return Mistake(case.recording, case.channel_of[mark], mark, kind, score)

    _, false_alarms, misses = judge(case, detector, detector.threshold)
    for channel, call in false_alarms:
        yield Mistake(case.recording, channel, call, FALSE_ALARM, call.score)
    doubtful = [detection for _, detection in case.detections()]
    for mark, near in zip(misses, overlapping(misses, doubtful), strict=True):
        scores = (doubtful[index].score for index in near if doubtful[index].label == mark.label)
        yield of_mark(mark, MISS, max(scores, default=0))
    yield from (of_mark(mark, why, None) for mark, why in case.left_out)
    if not case.loose:
        return
    best = best_detections(case)
    for label, mark in {mark.label: mark for mark in case.loose}.items():
        if (score := best[label][1].score if label in best else 0) < detector.threshold:
            yield of_mark(mark, MISSED_FILE, score)
    present = {mark.label for mark in (*case.calls, *case.loose)}
    listed = {call.label for _, call in false_alarms}
    for label, (channel, call) in best.items():
        if label not in present | listed and call.score >= detector.threshold:
            yield Mistake(case.recording, channel, call, FALSE_FILE, call.score)
