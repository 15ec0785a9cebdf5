"""When one recorder was recording: its schedule, its gaps and its overlaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seapam.base.intervals import Interval, covered, union
from seapam.deployments.placing import PlacedRecording
from seapam.deployments.timing import AGREEMENT_S

_FEWEST_CYCLES = 3
_CONTINUOUS_SHARE = 0.75  # of the time from the first file to the last


class DutyCycle(NamedTuple):
    """A recorder's schedule: it records for `on_s` in every `every_s`."""

    on_s: float
    every_s: float

    @property
    def pause_range_s(self) -> tuple[float, float]:
        """The shortest and the longest pause that are on schedule."""
        pause_s, slack_s = self.every_s - self.on_s, _slack_s(self.every_s)
        return pause_s - slack_s, pause_s + slack_s


class Break(NamedTuple):
    """A gap or an overlap between two of a recorder's files."""

    kind: str  # "gap" or "overlap"
    start_s: float  # since 1970
    end_s: float
    before: str  # the files on either side
    after: str


@dataclass(frozen=True)
class Coverage:
    """The periods that one recorder covered at one site, with its duty cycle and its breaks."""

    site: str
    recorder: str
    is_utc: bool | None  # None if the files have no times
    placed: Sequence[PlacedRecording]
    spans: list[Interval]
    recorded_s: float
    cycle_s: DutyCycle | None  # None if it made no regular pauses
    breaks: list[Break]  # except the duty cycle's pauses

    @property
    def name(self) -> str:
        return self.site if self.site.endswith(self.recorder) else f"{self.site} ({self.recorder})"

    @property
    def rates_hz(self) -> list[int]:
        return sorted({p.recording.header.rate_hz for p in self.placed if p.recording.header})

    @property
    def channels(self) -> list[int]:
        return sorted({p.recording.header.channels for p in self.placed if p.recording.header})

    def of_kind(self, kind: str) -> list[Interval]:
        """The periods of the gaps, or of the overlaps."""
        return [(each.start_s, each.end_s) for each in self.breaks if each.kind == kind]


def coverages(placed: Sequence[PlacedRecording]) -> list[Coverage]:
    """The coverage of each recorder at each site."""
    groups: dict[tuple[str, str, bool | None], list[PlacedRecording]] = {}
    for each in placed:
        key = each.site, each.recorder, each.timing.is_utc if each.timing else None
        groups.setdefault(key, []).append(each)
    return [_coverage(*key, groups[key]) for key in sorted(groups, key=str)]


def _coverage(
    site: str, recorder: str, is_utc: bool | None, placed: Sequence[PlacedRecording]
) -> Coverage:
    """The coverage of one recorder's files."""
    parts = sorted(
        (*span, each.recording.name)
        for each in placed
        if each.timing and each.recording.header
        for span in each.timing.spans()
    )
    if not parts:
        recorded_s = sum(each.recording.duration_s for each in placed)
        return Coverage(site, recorder, is_utc, placed, [], recorded_s, None, [])
    breaks = []
    _, reached_s, last = parts[0]
    for start_s, end_s, name in parts[1:]:
        if start_s > reached_s + AGREEMENT_S:
            breaks.append(Break("gap", reached_s, start_s, last, name))
        elif start_s < reached_s - AGREEMENT_S or end_s <= reached_s:
            breaks.append(Break("overlap", start_s, min(end_s, reached_s), last, name))
        if end_s > reached_s:
            reached_s, last = end_s, name
    spans = union(part[:2] for part in parts)
    if cycle_s := duty_cycle(spans):
        _, pause_s = cycle_s.pause_range_s
        breaks = [b for b in breaks if b.kind == "overlap" or b.end_s - b.start_s > pause_s]
    return Coverage(site, recorder, is_utc, placed, spans, covered(spans), cycle_s, breaks)


def duty_cycle(recorded: Sequence[Interval]) -> DutyCycle | None:
    """The duty cycle of these times of recording, or None if they have no regular pauses.

    Files that follow each other without a pause are one spell of recording.
    """
    padded = union((start_s, end_s + AGREEMENT_S) for start_s, end_s in recorded)
    return _usual_cycle([(start_s, end_s - AGREEMENT_S) for start_s, end_s in padded])


def continuous_cycle(files: Sequence[Interval]) -> DutyCycle | None:
    """The length and interval of the files of a continuous recording, or None if it is not one."""
    cycle, spans = _usual_cycle(sorted(files)), union(files)
    if cycle is None or not spans or abs(cycle.every_s - cycle.on_s) > AGREEMENT_S:
        return None
    if covered(spans) < _CONTINUOUS_SHARE * (spans[-1][1] - spans[0][0]):
        return None
    return DutyCycle(min(cycle), cycle.every_s)


def _usual_cycle(spans: Sequence[Interval]) -> DutyCycle | None:
    """The length and interval that at least three, and half, of these sorted spans keep to."""
    if len(spans) <= _FEWEST_CYCLES:
        return None
    starts_s, ends_s = np.transpose(spans)
    on_s, every_s = (ends_s - starts_s)[:-1], np.diff(starts_s)
    usual_on_s, usual_every_s = np.quantile([on_s, every_s], 0.5, axis=1, method="lower")
    errors_s = np.maximum(np.abs(on_s - usual_on_s), np.abs(every_s - usual_every_s))
    regular = errors_s <= _slack_s(usual_every_s)
    if regular.sum() < max(_FEWEST_CYCLES, len(regular) / 2):
        return None
    return DutyCycle(*(round(float(np.median(each[regular])), 1) for each in (on_s, every_s)))


def _slack_s(every_s: float) -> float:
    """How far a cycle of this period may be off, and still be on schedule."""
    return AGREEMENT_S + 0.002 * every_s
