"""Raven selection tables and Audacity label tracks, in folders that mirror the recordings'."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from seapam.exports.delivery import Delivery
from seapam.exports.selections import UNREVIEWED, Selection, by_recording
from seapam.reports.subject import Subject
from seapam.results import tables, verdicts
from seapam.storage import FORMULA_STARTS

_RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Annotation", "Score", "Verdict", "Recording"),
)


def write_raven(subject: Subject, delivery: Delivery) -> None:
    for own in by_recording(subject, subject.standing):
        file = own[0].file
        name = f"./{file}" if file.startswith('"') else file
        rows = (
            (number, "Spectrogram 1", each.channel, *each[1:5], *each[6:], name)
            for number, each in enumerate(own, start=1)
        )
        path = delivery.place(subject.name, *PurePosixPath(file).parts, suffix=".selections.txt")
        _write(path, [_RAVEN_COLUMNS, *rows])


def write_audacity(subject: Subject, delivery: Delivery) -> None:
    """A label has no room for a channel or a verdict, so each of those gets a track."""
    recordings = subject.results.rows(tables.RECORDINGS_FILE)
    mono = {row["file"] for row in recordings if row["channels"] == "1"}
    for own in by_recording(subject, subject.standing):
        tracks: dict[str, list[Selection]] = defaultdict(list)
        for each in own:
            is_open = each.verdict in (UNREVIEWED, verdicts.UNSURE)
            channel = "" if each.file in mono else f".ch{each.channel}"
            tracks[f"{channel}.{each.verdict if is_open else verdicts.CONFIRMED}"].append(each)
        for track, labels in tracks.items():
            parts = PurePosixPath(own[0].file).parts
            pairs = (((*each[1:3], each.label), ("\\", *each[3:5])) for each in labels)
            path = delivery.place(subject.name, *parts, suffix=f"{track}.labels.txt")
            _write(path, (row for pair in pairs for row in pair))


def _write(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines("\t".join(map(_cell, row)) + "\n" for row in rows)


def _cell(value: object) -> str:
    """Neither program knows quoting, and people open these files in spreadsheets too."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = re.sub(r"[\t\n\r]", " ", value)
    return f"'{text}" if text.startswith((*FORMULA_STARTS, '"')) else text
