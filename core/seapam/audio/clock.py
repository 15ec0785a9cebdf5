"""When a recording's samples were taken."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple


class Segment(NamedTuple):
    """Audio that runs without a break until the next segment."""

    start_s: float  # from the file's first sample
    time: datetime  # with a zone if that is known; otherwise as the recorder's clock read


@dataclass(frozen=True)
class Clock:
    source: str  # where the time was read, such as "SoundTrap log"
    segments: tuple[Segment, ...]  # in the file's order; the first starts at 0
    uncertainty_s: float = 0  # time lost at an unknown place: later sounds may be this much later
