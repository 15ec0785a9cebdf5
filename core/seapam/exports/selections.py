"""Detections that review has not rejected, as Raven selection tables and Audacity label tracks."""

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
    """A detection or a missed call as it is exported: a box in time and frequency."""

    file: str
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    channel: int
    label: str  # ends in a question mark if the person was unsure
    score: float | None  # None for a call that the model missed
    verdict: str


def by_recording(study: StudyResults, table: Detections) -> Iterator[list[Selection]]:
    """These detections and the missed calls, in time order, one recording at a time."""
    files, missed = study.timelines.files, dict[str, list[Selection]]()
    for call in study.missed:
        box = map(float, (call.start_s, call.end_s, call.low_hz, call.high_hz))
        said = _exported_label(study, call.label, verdicts.MISSED), None, verdicts.MISSED
        marked = Selection._make((call.file, *box, call.channel, *said))
        missed.setdefault(call.file, []).append(marked)
    order = np.argsort(table.file, kind="stable")
    edges = np.searchsorted(table.file[order], np.arange(1, len(files)))
    for file, indices in zip(files, np.split(order, edges), strict=True):
        found = list(_selections(study, file, table[indices])) if len(indices) else []
        if found := found + missed.get(file, []):
            yield sorted(found, key=itemgetter(slice(6)))


def _selections(study: StudyResults, file: str, table: Detections) -> Iterator[Selection]:
    """One recording's detections, each with its verdict."""
    place = table.start_s, table.end_s, table.low_hz, table.high_hz, table.channel
    places = zip(*(column.tolist() for column in place), strict=True)
    facts = table.row.tolist(), table.label.tolist(), table.score.tolist()
    for where, row, number, score in zip(places, *facts, strict=True):
        label, verdict = study.timelines.labels[number], UNREVIEWED
        if given := study.verdicts.get(row):
            label, verdict = _exported_label(study, label, given.verdict), given.verdict
        yield Selection._make((file, *where, label, score, verdict))


def _exported_label(study: StudyResults, label: str, verdict: str) -> str:
    """The label to export for a reviewed detection: `label?` if the reviewer was unsure."""
    return f"{label}?" if verdict == verdicts.UNSURE else study.confirmed_label(label)


def write_raven(study: StudyResults, delivery: Delivery) -> None:
    """Write a Raven selection table for each recording that has calls."""
    for selections in by_recording(study, study.active_detections):
        file = selections[0].file
        name = _safe_text(f"./{file}" if file.startswith('"') else file)
        lines = (
            f"{number}\tSpectrogram 1\t{channel}\t{start_s}\t{end_s}\t{low_hz}\t{high_hz}"
            f"\t{_safe_text(label)}\t{'' if score is None else score}\t{verdict}\t{name}\n"
            for number, (_, start_s, end_s, low_hz, high_hz, channel, label, score, verdict) in (
                enumerate(selections, start=1)
            )
        )
        path = delivery.place(study.name, *PurePosixPath(file).parts, suffix=".selections.txt")
        _write(path, ["\t".join(_RAVEN_COLUMNS) + "\n", *lines])


def write_audacity(study: StudyResults, delivery: Delivery) -> None:
    """Write Audacity label tracks for each recording that has calls.

    A label has no room for a channel or a verdict, so each of those gets a track.
    """
    recordings = study.results.rows(tables.RECORDINGS_FILE)
    mono = {row["file"] for row in recordings if row["channels"] == "1"}
    for selections in by_recording(study, study.active_detections):
        tracks: dict[str, list[Selection]] = defaultdict(list)
        for each in selections:
            is_unconfirmed = each.verdict in (UNREVIEWED, verdicts.UNSURE)
            channel = "" if each.file in mono else f".ch{each.channel}"
            verdict = each.verdict if is_unconfirmed else verdicts.CONFIRMED
            tracks[f"{channel}.{verdict}"].append(each)
        for track, labels in tracks.items():
            parts = PurePosixPath(selections[0].file).parts
            lines = (
                f"{each.start_s}\t{each.end_s}\t{_safe_text(each.label)}\n"
                f"\\\t{each.low_hz}\t{each.high_hz}\n"
                for each in labels
            )
            _write(delivery.place(study.name, *parts, suffix=f"{track}.labels.txt"), lines)


def _write(path: Path, lines: Iterable[str]) -> None:
    path.write_bytes("".join(lines).encode("utf-8", "backslashreplace"))


@lru_cache
def _safe_text(words: str) -> str:
    """Text that breaks no tab-separated line, and that no spreadsheet runs as a formula.

    Neither Raven nor Audacity knows quoting.
    """
    text = re.sub(r"[\t\n\r]", " ", words)
    return f"'{text}" if text.startswith((*FORMULA_STARTS, '"')) else text
