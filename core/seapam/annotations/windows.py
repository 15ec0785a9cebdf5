"""Recognising window labels in users' tables of calls.

A window's edges say nothing of where its call is. If they were used as a call's edges in training,
the network would learn to fire at whatever sounds there, which is mostly background.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from seapam.annotations.labelled import LabelledRecording
from seapam.spec.calls import OTHER, UNSURE, Mark

_SLACK_S = 0.011  # tables round their times
_FEWEST = 3
_SHORTEST_LONE_S = 2.9  # below it, even calls on a grid are as likely to be a playback


def window_lengths_s(recordings: Sequence[LabelledRecording]) -> set[float]:
    """The lengths that most marks of a recording, or of all, share as only windows would."""
    by_recording = [[m for m in r.marks if not m.loose and m.label != UNSURE] for r in recordings]
    lengths_s = set()
    for tables in [by_recording, *([marks] for marks in by_recording)]:
        counts = Counter(round(_length_s(mark), 2) for marks in tables for mark in marks)
        for length_s, _ in counts.most_common(1):
            alike = [[m for m in marks if _lasts(m, length_s)] for marks in tables]
            count = sum(map(len, alike))
            if count >= max(_FEWEST, counts.total() / 2) and _are_windows(alike):
                lengths_s.add(length_s)
    return lengths_s


def window_notes(lengths_s: set[float]) -> list[str]:
    """Notes that tell the user which marks were read as windows."""
    return [
        f"Marks of {length_s:g} s tile the time, so each was read as a window with a call"
        " somewhere in it, not as one call from edge to edge."
        for length_s in sorted(lengths_s)
    ]


def is_window(mark: Mark, lengths_s: set[float]) -> bool:
    """Whether a mark has one of the lengths from `window_lengths_s`."""
    return any(_lasts(mark, length_s) for length_s in lengths_s)


def with_weak_labels(labelled: LabelledRecording, lengths_s: set[float]) -> LabelledRecording:
    """The recording, with each window that holds a call as a weak label (`Mark.loose`).

    A window that overlaps the one before, or that training would cut in two, becomes unsure.
    """
    cuts_s = [start_s for start_s, _ in labelled.recording.chunk_spans_s()]

    def marks() -> Iterator[Mark]:
        taken_s: dict[str, float] = {}
        for mark in labelled.marks:
            is_call = mark.label not in (OTHER, UNSURE) and not mark.loose
            first_s, last_s = mark.start_s + _SLACK_S, mark.end_s - _SLACK_S
            if not is_call or not is_window(mark, lengths_s):
                yield mark
            elif first_s < taken_s.get(mark.label, 0) or any(
                mark.start_s < cut_s < mark.end_s for cut_s in cuts_s
            ):
                yield replace(mark, label=UNSURE)
            else:
                taken_s[mark.label] = last_s
                yield replace(mark, loose=True)

    return replace(labelled, marks=tuple(marks()))


def _are_windows(tables: Sequence[Sequence[Mark]]) -> bool:
    """Whether marks of one length often lie end to end, or are long and all on their own grid."""
    marks = [mark for table in tables for mark in table]
    length_s = sum(map(_length_s, marks)) / len(marks)
    off_s = (abs(m.start_s - length_s * round(m.start_s / length_s)) for m in marks)
    if length_s >= _SHORTEST_LONE_S and max(off_s) < 10 * _SLACK_S:
        return True
    touching = sum(
        len({round(m.start_s, 2) for m in table} & {round(m.end_s, 2) for m in table})
        for table in tables
    )
    return touching >= max(2, len(marks) / 10)


def _length_s(mark: Mark) -> float:
    return mark.end_s - mark.start_s


def _lasts(mark: Mark, length_s: float) -> bool:
    return abs(_length_s(mark) - length_s) < _SLACK_S
