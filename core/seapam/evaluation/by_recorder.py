"""Scoring each recorder's files and clock hours: is there any call in it?"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from seapam.audio.files import Input
from seapam.evaluation.by_file import best_detections
from seapam.evaluation.cases import Case, as_cases
from seapam.evaluation.hearing import Heard
from seapam.field.placing import FieldNotes, place
from seapam.labels.vocabulary import Vocabulary
from seapam.study import Study

_HOUR_S = 3600


class Counts(NamedTuple):
    recorder: str
    unit: str  # "file" or "hour"
    with_calls: int
    found: int
    without_calls: int
    false_positives: int


def recorder_counts(heard: Sequence[Heard], threshold: float, study: Study) -> list[Counts]:
    """A file belongs to the hour in which it starts, if that is known and it is no longer."""
    cases = [case for case in as_cases(heard) if case.calls or case.loose or case.judged]
    recordings = [case.recording for case in cases]
    folders = [Input(folder, "") for folder in sorted({r.path.parent for r in recordings})]
    names, words = {each.labelled.recording.name for each in heard}, Vocabulary(study, {})
    units: dict[tuple[str, str], dict[object, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case, placed in zip(cases, place(recordings, folders, FieldNotes()).placed, strict=True):
        parts = PurePosixPath(case.group).parts
        if case.group in names:  # nobody gave groups
            parts = (*PurePosixPath(case.recording.name).parent.parts, placed.recorder)
        recorder = "/".join(part for part in parts if part and not words.known(part)) or "unnamed"
        units[recorder, "file"][case.recording].append(case)
        if placed.timing and case.recording.duration_s < _HOUR_S + 1:
            units[recorder, "hour"][placed.timing.at(0).epoch_s // _HOUR_S].append(case)

    counts = []
    for key, own in sorted(units.items()):
        said: dict[bool, list[bool]] = {True: [], False: []}
        for members in own.values():
            scores = (d.score for case in members for _, d in best_detections(case).values())
            has_calls = any(case.calls or case.loose for case in members)
            said[has_calls].append(max(scores, default=0) >= threshold)
        counts.append(
            Counts(*key, len(said[True]), sum(said[True]), len(said[False]), sum(said[False]))
        )
    return counts
