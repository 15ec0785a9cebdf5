"""A recording's place in time: from its metadata or its name, and in which zone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from seapam.audio.recorders.names import NAME_SOURCE
from seapam.base.instants import Instant
from seapam.base.intervals import Interval
from seapam.deployments.file_clock import FileClock
from seapam.spec.reader import Clock

AGREEMENT_S = 2
"""Times this close agree: names hold whole seconds, and recorders take a moment to start."""


@dataclass(frozen=True)
class Timing:
    """The mapping from time in a file to clock time. It has a segment for each unbroken part."""

    source: str
    is_utc: bool
    starts_s: tuple[float, ...]  # of each segment, in the file
    epochs_s: tuple[float, ...]  # of each segment, in seconds since 1970
    duration_s: float
    uncertainty_s: float

    @classmethod
    def of(cls, clock: Clock, duration_s: float, offset: tzinfo | None) -> "Timing":
        """The timing of a file with this clock. `offset` applies if the clock names no zone."""
        segments = [s for s in clock.segments if s.start_s < duration_s or not s.start_s]
        times = [Instant.of(in_zone(segment.time, offset)) for segment in segments]
        starts_s, epochs_s = tuple(s.start_s for s in segments), tuple(t.epoch_s for t in times)
        return cls(
            clock.source, times[0].is_utc, starts_s, epochs_s, duration_s, clock.uncertainty_s
        )

    def at(self, time_s: float) -> Instant:
        """The clock time of a moment in the file."""
        return FileClock(self.is_utc, self.starts_s, self.epochs_s).at(time_s)

    def spans(self) -> list[Interval]:
        """When it was recording, in seconds since 1970."""
        return [(start_s + shift_s, end_s + shift_s) for start_s, end_s, shift_s in self._parts()]

    def within(self, period: Interval) -> Iterator[Interval]:
        """The spans of the file that were recorded in a period of seconds since 1970."""
        for start_s, end_s, shift_s in self._parts():
            first_s, last_s = (round(edge_s - shift_s, 6) for edge_s in period)
            if max(start_s, first_s) < min(end_s, last_s):
                yield max(start_s, first_s), min(end_s, last_s)

    def _parts(self) -> Iterator[tuple[float, float, float]]:
        """Each segment's start and end in the file, and the shift from there to clock time."""
        ends_s = (*self.starts_s[1:], self.duration_s)
        for start_s, end_s, epoch_s in zip(self.starts_s, ends_s, self.epochs_s, strict=True):
            yield start_s, end_s, epoch_s - start_s


def choose_clock(metadata: Clock | None, named: datetime | None) -> Clock | None:
    """The clock to use for a file, from its metadata or else from the time in its name.

    Metadata outranks the name, which can still give or confirm the zone of the same time.
    """
    if named is None:
        return metadata
    if metadata is None:
        return Clock.starting(named, NAME_SOURCE)
    if named.tzinfo and agree(in_zone(metadata.start, named.tzinfo), named):
        zoned = metadata.with_times(lambda time: in_zone(time, named.tzinfo))
        return replace(zoned, offset_is_setting=False)
    return metadata


def disagreement(clock: Clock, named: datetime | None, offset: tzinfo | None) -> str:
    """A note that the name and the metadata give different times.

    It is empty if the name gives the same moment in any zone that it could be meant in.
    """
    start = clock.start
    if named is None or clock.source == NAME_SOURCE:
        return ""
    if any(
        agree(in_zone(start, zone), in_zone(named, zone)) for zone in (start.tzinfo, offset, UTC)
    ):
        return ""
    return (
        f"the name says {Instant.of(named).text()} but the {clock.source} says"
        f" {Instant.of(start).text()}, which is used"
    )


def in_zone(time: datetime, zone: tzinfo | None) -> datetime:
    """The time, put in this zone if it names none."""
    return time if time.tzinfo else time.replace(tzinfo=zone)


def fixed_offset(zone: tzinfo, reading: datetime) -> tzinfo:
    """The UTC offset of a clock that was set at this local time. It knows no daylight saving."""
    return timezone(reading.replace(tzinfo=zone).utcoffset() or timedelta())


def offsets_near(zone: tzinfo, reading: datetime) -> list[tzinfo]:
    """The UTC offsets that a clock set in this zone could have, then or in the other season."""
    moments = (reading, datetime(reading.year, 1, 1), datetime(reading.year, 7, 1))
    return list(dict.fromkeys(fixed_offset(zone, moment) for moment in moments))


def agree(first: datetime, second: datetime) -> bool:
    """Whether two times are the same moment, or the same reading of a clock without a zone."""
    comparable = (first.tzinfo is None) == (second.tzinfo is None)
    return comparable and abs((first - second).total_seconds()) <= AGREEMENT_S
