"""A recording as a test: which of its calls, and which of its time, a model can be judged on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeVar

from seapam.analysis.planning import Recording
from seapam.calls import OTHER, UNSURE, Detection, Mark
from seapam.evaluation.hearing import Heard
from seapam.evaluation.timeline import intersection, mostly_in, spans, touching, without
from seapam.intervals import Interval, union

_Call = TypeVar("_Call", Mark, Detection)
_SHORTEST_MARK_S = 0.001  # a point label needs some length to overlap anything


@dataclass(frozen=True)
class Case:
    """One recording with its channels pooled, so that a moment or a call counts once."""

    channels: tuple[Heard, ...]
    known: dict[int, list[Interval]]  # by channel: analysed, and reviewed or marked
    judged: list[Interval]  # known, and under no unsure or loose mark
    unsure: list[Interval]
    excused: list[Interval]  # a call may be here, so a detection is not a false alarm
    calls: list[Mark]  # to be found one by one
    loose: list[Mark]  # to be found by file
    unanalysed: list[Mark]
    shadowed: list[Mark]  # calls under an unsure or a loose mark
    channel_of: dict[Mark, int]

    @property
    def recording(self) -> Recording:
        return self.channels[0].labelled.recording

    @property
    def group(self) -> str:
        return self.channels[0].labelled.group

    @property
    def known_time(self) -> list[Interval]:
        return union(span for known in self.known.values() for span in known)

    def detections(self) -> list[tuple[int, Detection]]:
        """Those of every channel that touch its known time, not yet joined."""
        return [
            (heard.labelled.channel, detection)
            for heard in self.channels
            for detection in self.in_known_time(heard.labelled.channel, heard.detections)
        ]

    def in_known_time(self, channel: int, detections: Sequence[Detection]) -> list[Detection]:
        return list(compress(detections, touching(spans(detections), self.known[channel])))


def as_cases(heard: Iterable[Heard]) -> list[Case]:
    by_recording: dict[Recording, list[Heard]] = defaultdict(list)
    for channel in heard:
        by_recording[channel.labelled.recording].append(channel)
    return [_case(channels) for channels in by_recording.values()]


def _case(channels: Sequence[Heard]) -> Case:
    marks = {h.labelled.channel: list(map(_widened, h.labelled.marks)) for h in channels}
    known = {
        h.labelled.channel: intersection(
            [*h.labelled.reviewed, *spans(marks[h.labelled.channel])], h.analysed
        )
        for h in channels
    }
    known_time = [span for each in known.values() for span in each]
    channel_of = {mark: channel for channel in reversed(marks) for mark in marks[channel]}
    unsure = union(spans(mark for mark in channel_of if mark.label == UNSURE))
    positive = [
        same[0][1] for same in across_channels(marks) if same[0][1].label not in (OTHER, UNSURE)
    ]
    vague = [*unsure, *spans(mark for mark in positive if mark.loose)]
    judged = without(known_time, vague)
    calls, loose, unanalysed, shadowed = [], [], [], []
    is_known, is_judged = (mostly_in(spans(positive), region) for region in (known_time, judged))
    for index, mark in enumerate(positive):
        if not is_known[index]:
            unanalysed.append(mark)
        elif mark.loose:
            loose.append(mark)
        elif is_judged[index]:
            calls.append(mark)
        else:
            shadowed.append(mark)
    excused = union([*vague, *spans(unanalysed), *spans(shadowed)])
    return Case(
        tuple(channels),
        known,
        judged,
        unsure,
        excused,
        calls,
        loose,
        unanalysed,
        shadowed,
        channel_of,
    )


def _widened(mark: Mark) -> Mark:
    return mark if mark.end_s > mark.start_s else replace(mark, end_s=mark.end_s + _SHORTEST_MARK_S)


def across_channels(calls: Mapping[int, Sequence[_Call]]) -> list[list[tuple[int, _Call]]]:
    """Each call with the channels that have it, by the rule of `count_calls`, label by label."""
    placed = [(channel, call) for channel, each in calls.items() for call in each]
    if len(calls) == 1:
        return [[one] for one in placed]
    groups: list[list[tuple[int, _Call]]] = []
    still_open: list[list[tuple[int, _Call]]] = []
    for channel, call in sorted(placed, key=lambda one: (one[1].start_s, one[1].end_s)):
        still_open = [group for group in still_open if group[0][1].end_s > call.start_s]
        joinable = [
            group
            for group in still_open
            if _kind(group[0][1]) == _kind(call) and all(channel != c for c, _ in group)
        ]
        if joinable:
            best = max(joinable, key=lambda group: min(group[0][1].end_s, call.end_s))
            best.append((channel, call))
        else:
            groups.append([(channel, call)])
            still_open.append(groups[-1])
    return groups


def _kind(call: Mark | Detection) -> tuple[str, bool]:
    return call.label, isinstance(call, Mark) and call.loose
