"""The sounds that stand after review, as Raven selection tables and Audacity label tracks."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from seapam.annotations.recognition import UNREVIEWED
from seapam.base.storage import FORMULA_STARTS
from seapam.exports.delivery import Delivery
from seapam.results import tables, verdicts
from seapam.results.detections import Detections
from seapam.results.study_results import StudyResults

_RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Annotation", "Score", "Verdict", "Recording"),
)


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


def by_recording(subject: StudyResults, table: Detections) -> Iterator[list[Selection]]:
    """These detections and the missed calls, in time order, one recording at a time."""
    files, missed = subject.timelines.files, dict[str, list[Selection]]()
    for call in subject.missed:
        box = map(float, (call.start_s, call.end_s, call.low_hz, call.high_hz))
        said = _named(subject, call.label, verdicts.MISSED), None, verdicts.MISSED
        marked = Selection._make((call.file, *box, call.channel, *said))
        missed.setdefault(call.file, []).append(marked)
    order = np.argsort(table.file, kind="stable")
    edges = np.searchsorted(table.file[order], np.arange(1, len(files)))
    for file, own in zip(files, np.split(order, edges), strict=True):
        found = list(_selections(subject, file, table[own])) if len(own) else []
        if found := found + missed.get(file, []):
            yield sorted(found, key=itemgetter(slice(6)))


def _selections(subject: StudyResults, file: str, table: Detections) -> Iterator[Selection]:
    """One recording's detections, each with its verdict."""
    place = table.start_s, table.end_s, table.low_hz, table.high_hz, table.channel
    places = zip(*(column.tolist() for column in place), strict=True)
    facts = table.row.tolist(), table.label.tolist(), table.score.tolist()
    for where, row, number, score in zip(places, *facts, strict=True):
        label, verdict = subject.timelines.labels[number], UNREVIEWED
        if given := subject.verdicts.get(row):
            label, verdict = _named(subject, label, given.verdict), given.verdict
        yield Selection._make((file, *where, label, score, verdict))


def _named(subject: StudyResults, label: str, verdict: str) -> str:
    study = subject.declared
    if verdict == verdicts.UNSURE:
        return f"{label}?"
    if study and study.unproven and label == study.unproven.label:
        return study.labels[0]
    return label


def write_raven(subject: StudyResults, delivery: Delivery) -> None:
    for own in by_recording(subject, subject.active_detections):
        file = own[0].file
        name = _text(f"./{file}" if file.startswith('"') else file)
        lines = (
            f"{number}\tSpectrogram 1\t{channel}\t{start_s}\t{end_s}\t{low_hz}\t{high_hz}"
            f"\t{_text(label)}\t{'' if score is None else score}\t{verdict}\t{name}\n"
            for number, (_, start_s, end_s, low_hz, high_hz, channel, label, score, verdict) in (
                enumerate(own, start=1)
            )
        )
        path = delivery.place(subject.name, *PurePosixPath(file).parts, suffix=".selections.txt")
        _write(path, ["\t".join(_RAVEN_COLUMNS) + "\n", *lines])


def write_audacity(subject: StudyResults, delivery: Delivery) -> None:
    """A label has no room for a channel or a verdict, so each of those gets a track."""
    recordings = subject.results.rows(tables.RECORDINGS_FILE)
    mono = {row["file"] for row in recordings if row["channels"] == "1"}
    for own in by_recording(subject, subject.active_detections):
        tracks: dict[str, list[Selection]] = defaultdict(list)
        for each in own:
            is_open = each.verdict in (UNREVIEWED, verdicts.UNSURE)
            channel = "" if each.file in mono else f".ch{each.channel}"
            tracks[f"{channel}.{each.verdict if is_open else verdicts.CONFIRMED}"].append(each)
        for track, labels in tracks.items():
            parts = PurePosixPath(own[0].file).parts
            lines = (
                f"{each.start_s}\t{each.end_s}\t{_text(each.label)}\n"
                f"\\\t{each.low_hz}\t{each.high_hz}\n"
                for each in labels
            )
            _write(delivery.place(subject.name, *parts, suffix=f"{track}.labels.txt"), lines)


def _write(path: Path, lines: Iterable[str]) -> None:
    path.write_bytes("".join(lines).encode("utf-8", "backslashreplace"))


@lru_cache
def _text(words: str) -> str:
    """Neither program knows quoting, and people open these files in spreadsheets too."""
    text = re.sub(r"[\t\n\r]", " ", words)
    return f"'{text}" if text.startswith((*FORMULA_STARTS, '"')) else text
