"""The sounds that stand after review, as boxes in their recordings."""

from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from seapam.arrays import Floats
from seapam.labels.own_tables import UNREVIEWED
from seapam.reports.subject import Subject
from seapam.results import verdicts
from seapam.results.tracks import CHANNEL, FILE, LABEL, ROW, SCORE, START_S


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
    order = np.argsort(rows[:, FILE], kind="stable")
    edges = np.searchsorted(rows[order, FILE], np.arange(1, len(files)))
    for file, own in zip(files, np.split(order, edges), strict=True):
        found = [_selection(subject, file, row) for row in rows[own].tolist()]
        if found := found + missed.get(file, []):
            yield sorted(found, key=itemgetter(slice(6)))


def _selection(subject: Subject, file: str, row: list[float]) -> Selection:
    label, verdict = subject.tracks.labels[int(row[LABEL])], UNREVIEWED
    if given := subject.verdicts.get(int(row[ROW])):
        label, verdict = _named(subject, label, given.verdict), given.verdict
    return Selection._make((file, *row[START_S:], int(row[CHANNEL]), label, row[SCORE], verdict))


def _named(subject: Subject, label: str, verdict: str) -> str:
    study = subject.declared
    if verdict == verdicts.UNSURE:
        return f"{label}?"
    if study and study.unproven and label == study.unproven.label:
        return study.labels[0]
    return label
