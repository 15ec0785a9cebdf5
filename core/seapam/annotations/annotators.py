"""One mark for each sound, from the marks of several annotators or tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from seapam.base.intervals import shared_s
from seapam.spec.calls import OTHER, UNSURE, Mark

_SAME_CALL = 0.25  # of the shorter mark; one person boxes tightly, and another generously
_SAME_SOUND = 0.5  # of both marks' joint span, before two labels are taken to disagree


class Author(NamedTuple):
    """Who made a mark: a table, and the annotator that it names."""

    table: Path
    annotator: str  # empty where the table names none


class AuthoredMark(NamedTuple):
    """A mark together with who made it."""

    mark: Mark
    author: Author


class Consensus(NamedTuple):
    """The merged marks, and those of them that the user should be told about."""

    marks: list[Mark]
    shared: list[Mark]  # the calls that more than one author marked
    undecided: list[Mark]  # unsure, as no label had a majority


def consensus(authored: Iterable[AuthoredMark]) -> Consensus:
    """Merge the marks of each sound into one, with the label that most of their authors gave.

    One author's marks are never merged, however much they overlap.
    """
    agreed = Consensus([], [], [])
    for sound in _group_by_sound(_without_repeats(authored)):
        marks = [each.mark for each in sound]
        [(label, votes)] = Counter(mark.label for mark in marks).most_common(1)
        if 2 * votes <= len(marks):
            mark = _spanning(marks, UNSURE)
            agreed.undecided.append(mark)
        elif _is_call(label):
            mark = _most_typical([mark for mark in marks if mark.label == label])
            if votes > 1:
                agreed.shared.append(mark)
        else:
            mark = _spanning(marks, label)
        agreed.marks.append(mark)
    return agreed


def _without_repeats(authored: Iterable[AuthoredMark]) -> list[AuthoredMark]:
    """The marks in time order, without copies of a table, which would vote twice."""
    by_author: dict[Author, set[Mark]] = defaultdict(set)
    for mark, author in authored:
        by_author[author].add(mark)
    distinct = {(a.annotator, frozenset(marks)): a for a, marks in by_author.items()}
    kept = [
        AuthoredMark(mark, author) for author in distinct.values() for mark in by_author[author]
    ]
    return sorted(kept, key=lambda o: (o.mark.start_s, o.mark.end_s, o.mark.label, o.author))


def _group_by_sound(authored: Sequence[AuthoredMark]) -> list[list[AuthoredMark]]:
    """The marks grouped by sound, with at most one by each author. Best fits are joined first."""
    groups = {index: [index] for index in range(len(authored))}
    group_of = list(range(len(authored)))
    for *_, first, second in sorted(_pairs(authored)):
        kept, other = group_of[first], group_of[second]
        authors = [authored[index].author for index in (*groups[kept], *groups[other])]
        if len(set(authors)) == len(authors):
            for index in groups[other]:
                group_of[index] = kept
            groups[kept] += groups.pop(other)
    return [[authored[index] for index in sorted(group)] for group in groups.values()]


def _pairs(authored: Sequence[AuthoredMark]) -> Iterator[tuple[bool, float, int, int]]:
    """The pairs of marks that could be of one sound, as tuples that sort the best first.

    Each has whether the labels differ, 1 - IoU, and the indices of the two marks.
    """
    if len({each.author for each in authored}) < 2:
        return
    still_open: list[int] = []
    for index, each in enumerate(authored):
        still_open = [i for i in still_open if authored[i].mark.end_s > each.mark.start_s]
        for earlier in still_open:
            if _could_be_one_sound(authored[earlier], each):
                first, second = authored[earlier].mark, each.mark
                yield first.label != second.label, 1 - _iou(first, second), earlier, index
        still_open.append(index)


def _could_be_one_sound(one: AuthoredMark, other: AuthoredMark) -> bool:
    """Whether two authors' marks overlap enough to be of the same sound."""
    first, second = one.mark, other.mark
    if one.author == other.author or first.loose != second.loose:
        return False
    if first.label == second.label and _is_call(first.label):
        return shared_s(first, second) >= _SAME_CALL * min(_length_s(first), _length_s(second))
    if first.label != second.label:
        is_one_person = one.author.annotator and one.author.annotator == other.author.annotator
        both_can_hold = first.loose and _is_call(first.label) and _is_call(second.label)
        if is_one_person or both_can_hold:
            return False
    return _iou(first, second) >= _SAME_SOUND


def _most_typical(marks: Sequence[Mark]) -> Mark:
    """The mark that fits the others best, and of two, the tighter."""

    def misfit(mark: Mark) -> tuple[float, float]:
        return -round(sum(_iou(mark, other) for other in marks), 6), round(_length_s(mark), 6)

    return min(marks, key=misfit)


def _spanning(marks: Sequence[Mark], label: str) -> Mark:
    """One mark with this label, from the first start to the last end."""
    start_s, end_s = min(mark.start_s for mark in marks), max(mark.end_s for mark in marks)
    return Mark(start_s, end_s, label, loose=marks[0].loose and label == OTHER)


def _iou(first: Mark, second: Mark) -> float:
    """The intersection over union of two marks, in time."""
    joint_s = max(first.end_s, second.end_s) - min(first.start_s, second.start_s)
    return max(0.0, shared_s(first, second)) / joint_s


def _length_s(mark: Mark) -> float:
    return mark.end_s - mark.start_s


def _is_call(label: str) -> bool:
    return label not in (OTHER, UNSURE)
