"""The three tasks: detecting events, tagging windows and classifying clips.

A task says what a label means, and so how marks become examples, how recordings are split and
what is scored. The rest of the host asks the task, and has no branch for one study.
"""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import ClassVar

from seapam.base.errors import UsageError
from seapam.base.intervals import Interval, covered, spans, without
from seapam.spec.calls import OTHER, UNSURE, Detection, Mark
from seapam.spec.windows import as_windows, with_tail_joined

ALL_CALLS = "any"
"""In `Task.class_amounts`, the class of all calls together. The background's is OTHER."""

_LEAST_BACKGROUND_S = 0.2


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """What a model is asked to do. The defaults are those of labels that name single calls."""

    # What is scored: "call", "window", "file" or "clip". The first is what one mark stands for.
    units: ClassVar[tuple[str, ...]]
    concurrent_labels: ClassVar[bool] = False  # several labels can be right for one moment
    learns_any_class: ClassVar[bool] = False  # users may name classes that the study lacks
    verdict_margin_s: ClassVar[float] = 0.25  # whoever judged a call looked at its edges
    # Of a window, around a call: a person and a model never quite agree on where it ends.
    collar_share: ClassVar[float] = 0.1

    longest_mark_s: float = inf  # a longer mark is not one call
    long_marks_are_weak: bool = False  # such a mark has calls somewhere in it, and is no mistake
    background: str | None = None  # the label that a model writes where it finds nothing
    bands_hz: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # by label
    min_rates_hz: Mapping[str, int] = field(default_factory=dict)  # by label
    synonyms: Mapping[str, str] = field(default_factory=dict)  # users' words for the labels
    keywords: Mapping[str, str] = field(default_factory=dict)  # in file names, with their labels

    @property
    def unit(self) -> str:
        """What one mark stands for, and what the headline metrics count."""
        return self.units[0]

    def can_hear(self, label: str, rate_hz: float) -> bool:
        """Whether a recording at this sample rate can hold a label's sound."""
        return rate_hz >= self.min_rates_hz.get(label, 0)

    def classes(self, declared: Sequence[str], given: Sequence[str]) -> tuple[str, ...]:
        """A model's classes, from those that the study declares and those that a user gives."""
        return tuple(given if self.learns_any_class else declared)

    def examples(self, marks: Iterable[Mark], duration_s: float) -> tuple[Mark, ...]:
        """A recording's marks, as the task learns from them."""
        return tuple(marks)

    def learnable_parts(self, call: Interval, unreviewed: Sequence[Interval]) -> list[Interval]:
        """The parts of a confirmed call that can be learned, among unreviewed detections."""
        return [call]

    def as_scored(
        self, marks: tuple[Mark, ...], detections: tuple[Detection, ...], duration_s: float
    ) -> tuple[tuple[Mark, ...], tuple[Detection, ...]]:
        """A recording's marks and detections, as they are compared."""
        return marks, detections

    @abstractmethod
    def class_amounts(
        self, marks: Sequence[Mark], reviewed: Sequence[Interval]
    ) -> Mapping[str, float]:
        """How much of each class a recording holds. A split shares out every class evenly."""

    @abstractmethod
    def essential_classes(self, groups: Counter[str]) -> list[str]:
        """The classes that every part of a split must have, given how many groups have each.

        Raises UsageError if the labels hold too few classes to learn from.
        """


@dataclass(frozen=True, kw_only=True)
class EventDetection(Task):
    """Finding calls, each with a start and an end, in audio that is mostly background."""

    units = ("call", "window", "file")

    needs_background: bool = True  # or else the classes may be each other's only negatives

    def class_amounts(
        self, marks: Sequence[Mark], reviewed: Sequence[Interval]
    ) -> Mapping[str, float]:
        """The number of calls, and the seconds of background."""
        calls = [mark for mark in marks if mark.label not in (OTHER, UNSURE)]
        return {**_call_counts(calls), OTHER: _background_s(marks, reviewed)}

    def essential_classes(self, groups: Counter[str]) -> list[str]:
        if not groups[ALL_CALLS]:
            raise UsageError(
                "The labels hold only one class: no calls are marked. If your calls have another"
                " name, give it with --map."
            )
        if not groups[OTHER]:
            if not self.needs_background and len(groups.keys() - {ALL_CALLS}) > 1:
                return [ALL_CALLS]
            raise UsageError(
                "The labels hold only one class: all the labelled audio is calls. Add recordings or"
                " spans without calls, such as a folder named noise."
            )
        return [ALL_CALLS, OTHER]


@dataclass(frozen=True, kw_only=True)
class WindowTagging(Task):
    """Labelling every window with its sound sources, of which several can be present at once."""

    units = ("window", "call", "file")
    concurrent_labels = True
    learns_any_class = True
    verdict_margin_s = 0
    collar_share = 0

    background: str = field()
    window_s: float

    def examples(self, marks: Iterable[Mark], duration_s: float) -> tuple[Mark, ...]:
        """One mark for each window and source."""
        return as_windows(marks, duration_s, self.window_s)

    def learnable_parts(self, call: Interval, unreviewed: Sequence[Interval]) -> list[Interval]:
        """A window is learned with all its sources, so all of them must be known."""
        return without([call], unreviewed)

    def as_scored(
        self, marks: tuple[Mark, ...], detections: tuple[Detection, ...], duration_s: float
    ) -> tuple[tuple[Mark, ...], tuple[Detection, ...]]:
        return with_tail_joined(marks, detections, duration_s, self.window_s)

    def class_amounts(
        self, marks: Sequence[Mark], reviewed: Sequence[Interval]
    ) -> Mapping[str, float]:
        """The seconds of each source, and of background."""
        seconds: dict[str, float] = defaultdict(float)
        for mark in marks:
            if mark.label not in (OTHER, UNSURE):
                seconds[mark.label] += mark.end_s - mark.start_s
        return {**seconds, OTHER: _background_s(marks, reviewed)}

    def essential_classes(self, groups: Counter[str]) -> list[str]:
        """The two commonest classes. Neither need be the background."""
        if len(groups) < 2:
            only = next(iter(groups), UNSURE)
            raise UsageError(
                f"The labels hold only one class: {self.background if only == OTHER else only}. Add"
                " recordings or spans of another, such as a folder named ambient or vessel."
            )
        return [name for name, _ in groups.most_common(2)]


@dataclass(frozen=True, kw_only=True)
class ClipClassification(Task):
    """Saying which type a call is, from a clip that is centred on it. It needs no background."""

    units = ("clip",)

    types: tuple[str, ...]

    def examples(self, marks: Iterable[Mark], duration_s: float = inf) -> tuple[Mark, ...]:
        """The marks of single calls of these types.

        A label on a whole file places a call only if the file is no longer than one.
        """
        return tuple(
            mark
            for mark in marks
            if mark.label in self.types
            and not (mark.loose and mark.end_s - mark.start_s > self.longest_mark_s)
        )

    def class_amounts(
        self, marks: Sequence[Mark], reviewed: Sequence[Interval]
    ) -> Mapping[str, float]:
        """The number of calls of each type."""
        return _call_counts(self.examples(marks))

    def essential_classes(self, groups: Counter[str]) -> list[str]:
        return [ALL_CALLS]


def _call_counts(calls: Sequence[Mark]) -> dict[str, float]:
    return {**Counter(call.label for call in calls), ALL_CALLS: len(calls)}


def _background_s(marks: Sequence[Mark], reviewed: Sequence[Interval]) -> float:
    """The reviewed time that is known to hold no call, or 0 if it is too short to be of use."""
    seconds = covered(without(reviewed, spans(mark for mark in marks if mark.label != OTHER)))
    return seconds if seconds >= _LEAST_BACKGROUND_S else 0
