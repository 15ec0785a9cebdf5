"""Turning one channel's label rows into marks, and the time in which no mark means no call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

from seapam.annotations.annotators import Author, AuthoredMark, consensus
from seapam.annotations.recognition import UNREVIEWED
from seapam.annotations.tables import LabelRow
from seapam.annotations.vocabulary import REVIEWED
from seapam.base.intervals import Interval, spans, touching, union, without
from seapam.spec.calls import OTHER, UNSURE, Mark
from seapam.spec.reader import Header
from seapam.spec.study import Study

_SLACK_S = 0.05  # rounding, and a selection dragged to the edge of the window
_WHOLE_SHARE = 0.95
_PADDING_S = 0.25  # whoever marked a call looked at its edges


@dataclass
class MarkBuilder:
    """Builds marks from label rows, and collects all recordings' faults for one message."""

    study: Study
    meanings: Mapping[str | None, str]
    only_marks: bool
    outside: list[str] = field(default_factory=list)
    overlong: list[str] = field(default_factory=list)
    weakened: list[str] = field(default_factory=list)  # overlong, and taken as weak labels
    lost: list[str] = field(default_factory=list)  # beyond the end of a damaged file
    points: list[str] = field(default_factory=list)
    disputed: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)  # calls that several annotators marked
    undecided: list[str] = field(default_factory=list)

    def mark(
        self, name: str, header: Header, rows: Sequence[LabelRow]
    ) -> tuple[tuple[Mark, ...], tuple[Interval, ...]]:
        """One channel's marks, and its reviewed time, in which unmarked audio is background."""
        whole = (0.0, header.duration_s)
        labelled = [row for row in rows if row.is_label]
        persons_rows = [row for row in rows if not row.verdict]
        only_exports = bool(rows) and not persons_rows
        is_only_named = persons_rows and not any(row.is_label for row in persons_rows)
        authored: list[AuthoredMark] = []
        examined: list[Interval] = [whole] if is_only_named else []
        is_limited = self.only_marks or only_exports
        for row in labelled:
            label, author = self.meanings[row.label], Author(row.source, row.annotator)
            is_limited |= label == REVIEWED and not row.verdict
            if row.span is None and label in (OTHER, REVIEWED):
                examined.append(whole)
                if label == OTHER:
                    authored.append(AuthoredMark(Mark(*whole, OTHER, loose=True), author))
            elif mark := self._row_mark(name, header, row, label):
                if label == REVIEWED:
                    examined.append((mark.start_s, mark.end_s))
                else:
                    authored.append(AuthoredMark(mark, author))
        marks = self._merged(name, authored, whole)
        if not is_limited:
            return marks, (whole,)

        # Where a person's own table covers the time, the model's detections do not matter.
        unknown = [r.span for r in rows if only_exports and r.verdict == UNREVIEWED and r.span]
        task = self.study.task
        if task.concurrent_labels:  # a moment is judged with all its labels, so all must be known
            marks = tuple(compress(marks, ~touching(spans(marks), unknown)))
        margin_s = task.verdict_margin_s if only_exports else 0
        if self.only_marks:
            margin_s = _PADDING_S
        for mark in marks:
            pad_s = 0 if mark.label == OTHER else margin_s
            if mark.label != UNSURE:
                examined.append((max(mark.start_s - pad_s, 0.0), min(mark.end_s + pad_s, whole[1])))
        calls = spans(mark for mark in marks if mark.label not in (OTHER, UNSURE))
        return marks, tuple(union([*without(examined, unknown), *calls]))

    def _merged(
        self, name: str, authored: Sequence[AuthoredMark], whole: Interval
    ) -> tuple[Mark, ...]:
        """The marks in time order, with each sound once however many annotators marked it."""
        # "Somewhere in this file" adds nothing where a table says where.
        placed = {m.label for m, _ in authored if (m.start_s, m.end_s) != whole} - {OTHER}
        vague = {Mark(*whole, label, loose=True) for label in placed}
        authored = [each for each in authored if each.mark not in vague]
        found = [each.mark for each in authored]
        if not self.study.task.concurrent_labels:  # or else two labels do not disagree
            found, shared, undecided = consensus(authored)
            self.shared += [f"{name} at {mark.start_s:g} s" for mark in shared]
            self.undecided += [f"{name} at {mark.start_s:g} s" for mark in undecided]
        negatives = {mark for mark in found if mark.loose and mark.label == OTHER}
        in_order = sorted({*found} - negatives, key=lambda m: (m.start_s, m.end_s, m.label))
        marks = self.study.task.examples(in_order, whole[1])
        if negatives and any(mark.label in self.study.labels for mark in marks):
            self.disputed.append(name)
        return marks

    def _row_mark(self, name: str, header: Header, row: LabelRow, label: str) -> Mark | None:
        """A row's mark, cut to the recording, or None. Faults are recorded, not raised."""
        duration_s, is_call = header.duration_s, label in self.study.labels
        start_s, end_s = row.span or (0.0, duration_s)
        # "To the end" is often typed as a round number, which does no harm unless it is a call.
        may_overrun = row.may_run_on or bool(header.damage) or not is_call
        # Detectors mark whole windows, of which the last can hang over the end.
        is_short = end_s - start_s <= self.study.longest_call_s
        may_overrun |= is_short and (start_s + end_s) / 2 <= duration_s
        is_after = start_s > duration_s or (start_s == duration_s and end_s > start_s)
        if is_after and header.damage:
            self.lost.append(row.place)
            return None
        if start_s < -_SLACK_S or is_after or (end_s > duration_s + _SLACK_S and not may_overrun):
            self.outside.append(
                f"{row.place}: {start_s:g} to {end_s:g} s, but {name} lasts {duration_s:g} s"
            )
            return None
        is_point = start_s == end_s
        if is_point and label in (OTHER, REVIEWED):
            return None
        if is_point:
            self.points.append(row.place)
            start_s -= self.study.longest_call_s / 10
            end_s += self.study.longest_call_s / 10
        start_s, end_s = max(start_s, 0.0), min(end_s, duration_s)
        if end_s <= start_s:
            return None
        if is_call and row.is_fragment and self.study.task.unit == "call":
            return Mark(start_s, end_s, UNSURE)  # the call counts in the file that has most of it
        if is_call and end_s - start_s >= _WHOLE_SHARE * duration_s:
            return Mark(0.0, duration_s, label, loose=True)
        if is_call and round(end_s - start_s, 6) > self.study.task.longest_mark_s:
            is_weak = self.study.task.long_marks_are_weak
            faults = self.weakened if is_weak else self.overlong
            faults.append(f'{row.place}: "{row.label or label}", {end_s - start_s:g} s')
            return Mark(start_s, end_s, label, loose=is_weak)
        return Mark(start_s, end_s, label)
