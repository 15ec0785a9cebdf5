"""The sounds that stand after review, as boxes in their recordings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seapam.arrays import Floats
from seapam.reports.subject import Subject
from seapam.results import verdicts
from seapam.results.tracks import CHANNEL, FILE, LABEL, ROW, SCORE, START_S

UNREVIEWED = "unreviewed"


class Selection(NamedTuple):
    file: str
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    channel: int
    label: str  # ends in a question mark if the person was unsure
    score: float | None  # None for a call that the model missed
    verdict: str


def by_recording(subject: Subject, rows: Floats) -> Iterator[list[Selection]]:
    """These detections and the missed calls, in time order, one recording at a time."""
    files, missed = subject.tracks.files, dict[str, list[Selection]]()
    for call in subject.missed:
        box = map(float, (call.start_s, call.end_s, call.low_hz, call.high_hz))
        said = _named(subject, call.label, verdicts.MISSED), None, verdicts.MISSED
        marked = Selection._make((call.file, *box, call.channel, *said))
        missed.setdefault(call.file, []).append(marked)
    rows = rows[np.argsort(rows[:, FILE], kind="stable")]
    edges = np.searchsorted(rows[:, FILE], np.arange(1, len(files)))
    for file, own in zip(files, np.split(rows, edges), strict=True):
        found = [_selection(subject, file, row) for row in own.tolist()] + missed.get(file, [])
        if found:
            yield sorted(found, key=lambda selection: selection[:6])


def _selection(subject: Subject, file: str, row: list[float]) -> Selection:
    given = subject.verdicts.get(int(row[ROW]))
    verdict = given.verdict if given else UNREVIEWED
    label = _named(subject, subject.tracks.labels[int(row[LABEL])], verdict)
    return Selection._make((file, *row[START_S:], int(row[CHANNEL]), label, row[SCORE], verdict))


def _named(subject: Subject, label: str, verdict: str) -> str:
    study = subject.declared
    if verdict == verdicts.UNSURE:
        return f"{label}?"
    if verdict != UNREVIEWED and study and study.unproven and label == study.unproven.label:
        return study.labels[0]
    return label
