"""When a recording's samples were taken."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

YEARS = range(1950, 2050)
"""When a recording can have been made."""


class Segment(NamedTuple):
    """Audio that runs without a break until the next segment."""

    start_s: float  # from the file's first sample
    time: datetime  # with a zone if that is known; otherwise as the recorder's clock read


@dataclass(frozen=True)
class Clock:
    """When each sample of a file was recorded."""

    source: str  # where the time was read, such as "SoundTrap log"
    segments: tuple[Segment, ...]  # in the file's order; the first starts at 0
    uncertainty_s: float = 0  # time lost at an unknown place: later sounds may be this much later
    offset_is_setting: bool = False  # its offset from UTC was set by a person, so it may be wrong

    @classmethod
    def starting(cls, time: datetime, source: str) -> "Clock":
        """The clock of a recording that has no breaks."""
        return cls(source, (Segment(0, time),))

    @property
    def start(self) -> datetime:
        return self.segments[0].time

    def with_times(self, change: Callable[[datetime], datetime]) -> "Clock":
        """The same clock, with `change` applied to the time of each segment."""
        segments = tuple(Segment(start_s, change(time)) for start_s, time in self.segments)
        return replace(self, segments=segments)

    def without_zone(self) -> "Clock":
        """The same readings, as if the clock had not said what zone they are in."""
        return self.with_times(lambda time: time.replace(tzinfo=None))


def why_implausible(time: datetime) -> str:
    """Empty for a time at which a recording can have been made."""
    if time.year == 1970 or (time.year, time.month, time.day) == (1969, 12, 31):
        return f"the date is {time.date()}, so the recorder's clock was never set"
    return "" if time.year in YEARS else f"the year {time.year} is not plausible"


def unusable(source: str, cause: object) -> str:
    """The note for metadata whose time is passed over."""
    return f"the time in the {source} cannot be used: {cause}"
