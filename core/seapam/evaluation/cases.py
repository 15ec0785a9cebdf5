"""A labelled recording as a test: which of its calls, and which of its time, can be scored."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TypeVar

from seapam.annotations.windows import is_window, window_lengths_s
from seapam.audio.recording import Recording
from seapam.base.intervals import (
    Interval,
    intersection,
    mostly_in,
    same_calls,
    spans,
    touching,
    union,
    without,
)
from seapam.evaluation.predictions import Predictions
from seapam.spec.calls import OTHER, UNSURE, Detection, Mark
from seapam.spec.task import Task

_Call = TypeVar("_Call", Mark, Detection)
_MARK_MARGIN_S = 0.3  # whoever marks a call looks about this far beyond it

NOT_ANALYSED, NOT_REVIEWED, UNDER_VAGUE_MARK = "not_analysed", "not_reviewed", "under_vague_mark"


@dataclass(frozen=True)
class EvaluationCase:
    """A recording's labels and predictions, with channels pooled so that a call counts once."""

    channels: tuple[Predictions, ...]
    known: dict[int, list[Interval]]  # by channel: time that was both reviewed and analysed
    known_time: list[Interval]  # known on any channel
    scored_time: list[Interval]  # known, and under no unsure mark or weak label
    # Reviewed only because a call is there, so no test of false alarms.
    call_only_time: list[Interval]
    unsure: list[Interval]
    ignored_time: list[Interval]  # a call may be here, so a detection is not a false alarm
    calls: list[Mark]  # to be found one by one
    other_sounds: list[Mark]  # in scored time, and marked as no call
    weak_labels: list[Mark]  # of a whole file or a point in time, and so scored by file
    left_out: list[tuple[Mark, str]]  # the other calls, each with the reason
    channel_of: dict[Mark, int]

    @property
    def recording(self) -> Recording:
        return self.channels[0].labelled.recording

    @property
    def group(self) -> str:
        return self.channels[0].labelled.group

    @property
    def task(self) -> Task:
        return self.channels[0].labelled.task

    def detections(self) -> list[tuple[int, Detection]]:
        """Every channel's detections in known time, not yet joined, as (channel, detection)."""
        return [
            (channel.labelled.channel, detection)
            for channel in self.channels
            for detection in self.in_known_time(channel.labelled.channel, channel.detections)
        ]

    def in_known_time(self, channel: int, detections: Sequence[Detection]) -> list[Detection]:
        """The detections that touch time that was both reviewed and analysed on this channel."""
        return list(compress(detections, touching(spans(detections), self.known[channel])))


def evaluation_cases(predictions: Iterable[Predictions]) -> list[EvaluationCase]:
    """Pool the predictions of each recording's channels into one `EvaluationCase`."""
    by_recording: dict[Recording, list[Predictions]] = defaultdict(list)
    for channel in predictions:
        by_recording[channel.labelled.recording].append(channel)
    labelled = [channel.labelled for channels in by_recording.values() for channel in channels]
    windows_s = window_lengths_s([each for each in labelled if each.task.unit == "call"])
    return [_evaluation_case(channels, windows_s) for channels in by_recording.values()]


def _evaluation_case(channels: Sequence[Predictions], windows_s: set[float]) -> EvaluationCase:
    """Sort one recording's marks into calls, weak labels and those that cannot be scored.

    `windows_s` holds the lengths of marks that label a window rather than one call.
    """
    marks = {channel.labelled.channel: channel.labelled.marks for channel in channels}
    known = {
        channel.labelled.channel: intersection(channel.labelled.reviewed, channel.analysed)
        for channel in channels
    }
    known_time = union(span for each in known.values() for span in each)
    reviewed = union(span for channel in channels for span in channel.labelled.reviewed)
    channel_of = {mark: channel for channel in reversed(marks) for mark in marks[channel]}
    unsure = union(spans(mark for mark in channel_of if mark.label == UNSURE))
    distinct = (same[0][1] for same in group_across_channels(marks))
    positive = [mark for mark in distinct if mark.label not in (OTHER, UNSURE)]
    vague = [*unsure, *spans(mark for mark in positive if mark.loose)]
    scored_time = without(known_time, vague)

    others = [mark for mark in channel_of if mark.label == OTHER]
    calls, weak_labels, left_out = [], [], []
    is_reviewed, is_known, is_scored = (
        mostly_in(spans(positive), region) for region in (reviewed, known_time, scored_time)
    )
    for index, mark in enumerate(positive):
        if not is_known[index]:
            left_out.append((mark, NOT_ANALYSED if is_reviewed[index] else NOT_REVIEWED))
        elif mark.loose:
            weak_labels.append(mark)
        elif is_scored[index]:
            calls.append(mark)
        else:
            left_out.append((mark, UNDER_VAGUE_MARK))
    # A labelled window is found once, but may hold several calls.
    windows = spans(mark for mark in calls if is_window(mark, windows_s))
    ignored_time = union([*vague, *windows, *spans(mark for mark, _ in left_out)])

    analysed = [span for channel in channels for span in channel.analysed]
    around_marks = [
        (mark.start_s - _MARK_MARGIN_S, mark.end_s + _MARK_MARGIN_S) for mark in positive
    ]
    is_partly_reviewed = bool(without(analysed, reviewed))
    has_background = touching(reviewed, without(reviewed, around_marks))
    is_call_only = ~has_background & is_partly_reviewed
    return EvaluationCase(
        channels=tuple(channels),
        known=known,
        known_time=known_time,
        scored_time=scored_time,
        call_only_time=list(compress(reviewed, is_call_only)),
        unsure=unsure,
        ignored_time=ignored_time,
        calls=calls,
        other_sounds=list(compress(others, mostly_in(spans(others), scored_time))),
        weak_labels=weak_labels,
        left_out=left_out,
        channel_of=channel_of,
    )


def group_across_channels(calls: Mapping[int, Sequence[_Call]]) -> list[list[tuple[int, _Call]]]:
    """Group the calls of one label that are the same sound on several channels.

    Each group is a list of (channel, call). The groups are in time order.
    """
    kinds: dict[object, list[tuple[int, _Call]]] = defaultdict(list)
    for channel, each in calls.items():
        for call in each:
            kinds[_kind(call)].append((channel, call))
    groups = [
        [placed[index] for index in same]
        for placed in kinds.values()
        for same in same_calls([(call.start_s, call.end_s, channel) for channel, call in placed])
    ]
    return sorted(groups, key=lambda group: group[0][1].start_s)


def _kind(call: Mark | Detection) -> tuple[str, bool]:
    """What two calls must share to be the same: the label, and whether it is a weak one."""
    return call.label, isinstance(call, Mark) and call.loose
