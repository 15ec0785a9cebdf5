"""A recording as a test: which of its calls, and which of its time, a model can be judged on."""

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

_Call = TypeVar("_Call", Mark, Detection)
_RIM_S = 0.3  # whoever marks a call looks about this far beyond it

NOT_ANALYSED, NOT_REVIEWED, UNDER_VAGUE_MARK = "not_analysed", "not_reviewed", "under_vague_mark"


@dataclass(frozen=True)
class Case:
    """One recording with its channels pooled, so that a moment or a call counts once."""

    channels: tuple[Predictions, ...]
    known: dict[int, list[Interval]]  # by channel: both reviewed and analysed
    known_time: list[Interval]  # known on any channel
    judged: list[Interval]  # known, and under no unsure or loose mark
    islands: list[Interval]  # reviewed only because a call is there, so no test of false alarms
    unsure: list[Interval]
    excused: list[Interval]  # a call may be here, so a detection is not a false alarm
    calls: list[Mark]  # to be found one by one
    loose: list[Mark]  # to be found by file
    left_out: list[tuple[Mark, str]]  # the other calls, each with the reason
    channel_of: dict[Mark, int]

    @property
    def recording(self) -> Recording:
        return self.channels[0].labelled.recording

    @property
    def group(self) -> str:
        return self.channels[0].labelled.group

    @property
    def by_window(self) -> bool:
        """Whether its calls are windows, so that detections are judged before they are joined."""
        return self.channels[0].labelled.by_window

    def detections(self) -> list[tuple[int, Detection]]:
        """Those of every channel that touch its known time, not yet joined."""
        return [
            (heard.labelled.channel, detection)
            for heard in self.channels
            for detection in self.in_known_time(heard.labelled.channel, heard.detections)
        ]

    def in_known_time(self, channel: int, detections: Sequence[Detection]) -> list[Detection]:
        return list(compress(detections, touching(spans(detections), self.known[channel])))


def as_cases(heard: Iterable[Predictions]) -> list[Case]:
    """One for each recording."""
    by_recording: dict[Recording, list[Predictions]] = defaultdict(list)
    for channel in heard:
        by_recording[channel.labelled.recording].append(channel)
    labelled = [channel.labelled for channels in by_recording.values() for channel in channels]
    windows_s = window_lengths_s([each for each in labelled if not each.by_window])
    return [_case(channels, windows_s) for channels in by_recording.values()]


def _case(channels: Sequence[Predictions], windows_s: set[float]) -> Case:
    marks = {h.labelled.channel: h.labelled.marks for h in channels}
    known = {h.labelled.channel: intersection(h.labelled.reviewed, h.analysed) for h in channels}
    known_time = union(span for each in known.values() for span in each)
    reviewed = union(span for heard in channels for span in heard.labelled.reviewed)
    channel_of = {mark: channel for channel in reversed(marks) for mark in marks[channel]}
    unsure = union(spans(mark for mark in channel_of if mark.label == UNSURE))
    distinct = (same[0][1] for same in across_channels(marks))
    positive = [mark for mark in distinct if mark.label not in (OTHER, UNSURE)]
    vague = [*unsure, *spans(mark for mark in positive if mark.loose)]
    judged = without(known_time, vague)

    calls, loose, left_out = [], [], []
    is_reviewed, is_known, is_judged = (
        mostly_in(spans(positive), region) for region in (reviewed, known_time, judged)
    )
    for index, mark in enumerate(positive):
        if not is_known[index]:
            left_out.append((mark, NOT_ANALYSED if is_reviewed[index] else NOT_REVIEWED))
        elif mark.loose:
            loose.append(mark)
        elif is_judged[index]:
            calls.append(mark)
        else:
            left_out.append((mark, UNDER_VAGUE_MARK))
    # A labelled window is found once, but may hold several calls.
    windows = spans(mark for mark in calls if is_window(mark, windows_s))
    excused = union([*vague, *windows, *spans(mark for mark, _ in left_out)])

    analysed = [span for heard in channels for span in heard.analysed]
    rims = [(mark.start_s - _RIM_S, mark.end_s + _RIM_S) for mark in positive]
    is_island = ~touching(reviewed, without(reviewed, rims)) & bool(without(analysed, reviewed))
    return Case(
        channels=tuple(channels),
        known=known,
        known_time=known_time,
        judged=judged,
        islands=list(compress(reviewed, is_island)),
        unsure=unsure,
        excused=excused,
        calls=calls,
        loose=loose,
        left_out=left_out,
        channel_of=channel_of,
    )


def across_channels(calls: Mapping[int, Sequence[_Call]]) -> list[list[tuple[int, _Call]]]:
    """Each call with the channels that have it, label by label."""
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
    return call.label, isinstance(call, Mark) and call.loose
