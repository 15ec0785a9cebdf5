"""What a reader plugin provides: a recording's samples, its header and its clock."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from seapam.base.arrays import Floats

YEARS = range(1950, 2050)
"""The years in which a recording can have been made."""


MAX_RATE_HZ = 2_000_000
ABSURD = 1e13  # garbled floating point: more than any sea gives, even in µPa


class Segment(NamedTuple):
    """The start of audio that runs without a break until the next segment."""

    start_s: float  # from the file's first sample
    time: datetime  # with a zone if that is known; otherwise as the recorder's clock read


@dataclass(frozen=True)
class Clock:
    """The mapping from a file's samples to the times at which they were recorded."""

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
        """The same clock, with the time zone removed from its times."""
        return self.with_times(lambda time: time.replace(tzinfo=None))


def why_implausible(time: datetime) -> str:
    """Why no recording can have been made at this time, or "" if one can."""
    if time.year == 1970 or (time.year, time.month, time.day) == (1969, 12, 31):
        return f"the date is {time.date()}, so the recorder's clock was never set"
    return "" if time.year in YEARS else f"the year {time.year} is not plausible"


def unusable(source: str, cause: object) -> str:
    """The note for the user when the time in a file's metadata is ignored."""
    return f"the time in the {source} cannot be used: {cause}"


class Amplification(NamedTuple):
    """A factor by which a recorder multiplied its samples, beyond what its calibration covers."""

    start_s: float  # it holds from here until the next one
    factor: float


@dataclass(frozen=True)
class Header:
    """A file's format and metadata.

    `samples` is the number in one channel that are really there, whatever the file claims.
    """

    rate_hz: int
    channels: int
    samples: int
    damage: str = ""  # why the file is incomplete, in words for the user; empty if it is whole
    clock: Clock | None = None  # from the recorder's metadata, never from the file's name
    recorder: str = ""  # its make and, where known, its serial number
    notes: tuple[str, ...] = ()  # what the user should know about the metadata
    may_open_with_tones: bool = False  # the recorder can play calibration tones as it starts
    gain: str = ""  # the recorder's gain setting, such as "high", if it states one
    amplification: float = 1  # of the samples as they are read; calibrated levels undo it
    placeholders_s: tuple[tuple[float, float], ...] = ()  # intervals that hold codes, not sound

    @property
    def duration_s(self) -> float:
        return self.samples / self.rate_hz


class AudioFile(Protocol):
    """An open recording, used by one thread at a time."""

    @property
    def header(self) -> Header: ...

    def read(self, start: int, stop: int) -> Floats:
        """Samples `start` to `stop` as float32 (stop - start, channels), full scale being 1.

        The values do not depend on what was read before. What cannot be decoded is NaN.
        """

    def close(self) -> None: ...


@dataclass(frozen=True)
class Metadata:
    """The raw metadata of an opened file, from which a reader describes its recorder."""

    path: Path
    header: Header
    chunks: Mapping[bytes, bytes]  # the contents of all but the audio, by name, such as b"guan"
    tags: Mapping[str, str]  # "comment", "artist", "date", "title", and any others of a FLAC


@dataclass(frozen=True)
class Description:
    """A recorder's metadata for a file, parsed. The fields become those of its `Header`."""

    recorder: str = ""
    clock: Clock | None = None
    notes: tuple[str, ...] = ()
    may_open_with_tones: bool = False
    gain: str = ""
    amplifications: tuple[Amplification, ...] = ()  # in the file's order; the first starts at 0
    placeholders_s: tuple[tuple[float, float], ...] = ()


@dataclass(frozen=True)
class Reader:
    """A plugin's way to open an audio format, to describe a recorder's files, or both.

    `open` is given files whose names end in one of `suffixes` (lower case), and may raise
    UnreadableAudio. `describe` is given every opened file, and returns None for other recorders'.
    """

    name: str
    suffixes: tuple[str, ...] = ()
    open: Callable[[Path], AudioFile] | None = None
    describe: Callable[[Metadata], Description | None] | None = None


def playable(samples: Floats) -> Floats:
    """The samples, with zeros in place of damaged ones."""
    return np.where(np.abs(samples) < ABSURD, samples, 0)
