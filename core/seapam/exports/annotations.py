"""Raven selection tables and Audacity label tracks, in folders that mirror the recordings'."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path, PurePosixPath

from seapam.exports.delivery import Delivery
from seapam.exports.selections import Selection, by_recording
from seapam.labels.own_tables import UNREVIEWED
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
