"""One channel's rows as marks, and the time in which the absence of a mark means something."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from seapam.audio.reader import Header
from seapam.calls import OTHER, UNSURE, Mark
from seapam.intervals import Interval, union
from seapam.labels.tables import Row
from seapam.labels.vocabulary import REVIEWED
from seapam.labels.windows import as_windows
from seapam.study import Study

_SLACK_S = 0.05  # rounding, and a selection dragged to the edge of the window
_WHOLE_SHARE = 0.95
_PADDING_S = 0.25  # whoever marked a call looked at its edges
_SAME_CALL_OVERLAP = 0.5


@dataclass
class Marker:
    """It gathers the faults of all recordings, so that one message can count them."""

    study: Study
    meanings: Mapping[str | None, str]
    only_marks: bool
    outside: list[str] = field(default_factory=list)
    overlong: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # beyond the end of a damaged file
    points: list[str] = field(default_factory=list)
    disputed: list[str] = field(default_factory=list)

    def mark(
        self, name: str, header: Header, rows: Sequence[Row]
    ) -> tuple[tuple[Mark, ...], tuple[Interval, ...]]:
        """The marks and the reviewed time."""
        whole = (0.0, header.duration_s)
        said = [row for row in rows if row.says_something]
        sourced: list[tuple[Mark, Path]] = []
        examined: list[Interval] = [whole] if rows and not said else []
        is_limited, is_negative = self.only_marks, False
        for row in said:
            label = self.meanings[row.label]
            is_limited |= label == REVIEWED
            if row.span is None and label in (OTHER, REVIEWED):
                examined.append(whole)
                is_negative |= label == OTHER
            elif mark := self._mark(name, header, row, label):
                if label == REVIEWED:
                    examined.append((mark.start_s, mark.end_s))
                else:
                    sourced.append((mark, row.source))
        marks = _distinct(sourced, whole)
        if self.study.soundscape:
            marks = as_windows(marks, header.duration_s, self.study.window_s)
        if is_negative and any(mark.label in self.study.labels for mark in marks):
            self.disputed.append(name)
        if not is_limited:
            return marks, (whole,)
        for mark in marks:
            pad_s = _PADDING_S if self.only_marks and mark.label != OTHER else 0
            if mark.label != UNSURE:
                examined.append((max(mark.start_s - pad_s, 0.0), min(mark.end_s + pad_s, whole[1])))
        return marks, tuple(union(examined))

    def _mark(self, name: str, header: Header, row: Row, label: str) -> Mark | None:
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
        if is_call and end_s - start_s >= _WHOLE_SHARE * duration_s:
            return Mark(0.0, duration_s, label, loose=True)
        is_long = round(end_s - start_s, 6) > self.study.longest_call_s
        if is_call and is_long and not self.study.soundscape:
            self.overlong.append(f'{row.place}: "{row.label or label}", {end_s - start_s:g} s')
        return Mark(start_s, end_s, label)


def _distinct(sourced: list[tuple[Mark, Path]], whole: Interval) -> tuple[Mark, ...]:
    """In time order, taking once a call that two tables mark, though with different edges."""
    sourced.sort(key=lambda pair: (pair[0].start_s, pair[0].end_s, pair[0].label))
    has_several = len({source for _, source in sourced}) > 1
    kept: dict[Mark, set[Path]] = {}
    recent: list[Mark] = []
    for mark, source in sourced:
        twin = mark
        if has_several and mark not in kept:
            recent = [other for other in recent if other.end_s > mark.start_s]
            twins = (other for other in recent if source not in kept[other] and _same(other, mark))
            twin = next(twins, mark)
            if twin is mark:
                recent.append(mark)
        kept.setdefault(twin, set()).add(source)
    # "Somewhere in this file" adds nothing where a table says where.
    placed = {mark.label for mark in kept if (mark.start_s, mark.end_s) != whole}
    return tuple(
        mark
        for mark in kept
        if not (mark.loose and (mark.start_s, mark.end_s) == whole and mark.label in placed)
    )


def _same(first: Mark, second: Mark) -> bool:
    shared_s = min(first.end_s, second.end_s) - second.start_s
    spanned_s = max(first.end_s, second.end_s) - first.start_s
    is_alike = (first.label, first.loose) == (second.label, second.loose)
    return is_alike and shared_s >= _SAME_CALL_OVERLAP * spanned_s
