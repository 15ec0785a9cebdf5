"""When one recorder was recording: its schedule, its gaps and its overlaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seapam.base.intervals import Interval, covered, union
from seapam.deployments.placing import PlacedRecording
from seapam.deployments.timing import AGREEMENT_S

_FEWEST_CYCLES = 3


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
    cycle_s: tuple[float, float] | None  # so long on in every so long; None without a schedule
    breaks: list[Break]  # but for the schedule's own pauses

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
    first_s, reached_s, last = parts[0]
    for start_s, end_s, name in parts[1:]:
        if start_s > reached_s + AGREEMENT_S:
            breaks.append(Break("gap", reached_s, start_s, last, name))
        elif start_s < reached_s - AGREEMENT_S or end_s <= reached_s:
            breaks.append(Break("overlap", start_s, min(end_s, reached_s), last, name))
        if end_s > reached_s:
            reached_s, last = end_s, name
    cycle_s = _duty_cycle(first_s, [each for each in breaks if each.kind == "gap"])
    pause_s = cycle_s[1] - cycle_s[0] + _slack_s(cycle_s[1]) if cycle_s else 0
    breaks = [b for b in breaks if b.kind == "overlap" or b.end_s - b.start_s > pause_s]
    spans = union(part[:2] for part in parts)
    return Coverage(site, recorder, is_utc, placed, spans, covered(spans), cycle_s, breaks)


def _duty_cycle(first_s: float, pauses: Sequence[Break]) -> tuple[float, float] | None:
    """The seconds on, and the period, that most recordings keep to. None if they are irregular."""
    starts_s = np.array([first_s, *(pause.end_s for pause in pauses)])
    on_s = np.array([pause.start_s for pause in pauses]) - starts_s[:-1]
    every_s = np.diff(starts_s)
    if len(every_s) < _FEWEST_CYCLES:
        return None
    usual_s = np.quantile(every_s, 0.5, method="lower")
    regular = np.abs(every_s - usual_s) <= _slack_s(usual_s)
    if regular.sum() < max(_FEWEST_CYCLES, len(regular) / 2):
        return None
    return round(float(np.median(on_s[regular])), 1), round(float(np.median(every_s[regular])), 1)


def _slack_s(every_s: float) -> float:
    """How far a cycle of this period may be off, and still be on schedule."""
    return AGREEMENT_S + 0.002 * every_s
