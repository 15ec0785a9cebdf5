"""Merge what the recorders' readers find in a file's metadata into its header."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from math import inf
from pathlib import Path

from seapam.audio.containers.metadata import read_tags
from seapam.base.arrays import Floats
from seapam.spec.reader import (
    Amplification,
    AudioFile,
    Clock,
    Description,
    Header,
    Metadata,
    Reader,
    unusable,
    why_implausible,
)

_ROUNDING_S = 2  # most sources give whole seconds, and may be written a moment apart
_ZONE_STEP_S, _WIDEST_ZONE_S = 15 * 60, 14 * 3600


def with_recorder_metadata(audio: AudioFile, path: Path, readers: Sequence[Reader]) -> AudioFile:
    """The file, with its recorder, clock and gain added to its header.

    A time with a zone beats one without. Otherwise the reader that opened the file comes first, and
    then the reader that was registered last.
    """
    header = audio.header
    chunks = getattr(audio, "chunks", ())  # only the built-in opener has them
    metadata = Metadata(path, header, dict(chunks), read_tags(chunks))
    descriptions = list(_descriptions(metadata, readers))
    if not descriptions:
        return audio
    from_opener = Description(
        header.recorder, header.clock, header.notes, header.may_open_with_tones, header.gain
    )
    descriptions.insert(0, from_opener)
    clocks = sorted(
        (d.clock for d in descriptions if d.clock), key=lambda c: c.start.tzinfo is None
    )
    amplifications = next((d.amplifications for d in descriptions if d.amplifications), ())
    header = replace(
        header,
        clock=clocks[0] if clocks else None,
        recorder=next((d.recorder for d in descriptions if d.recorder), ""),
        notes=(*(note for d in descriptions for note in d.notes), *_disagreements(clocks)),
        may_open_with_tones=any(d.may_open_with_tones for d in descriptions),
        gain=next((d.gain for d in descriptions if d.gain), ""),
        amplification=min((a.factor for a in amplifications), default=header.amplification),
        placeholders_s=next(
            (d.placeholders_s for d in descriptions if d.placeholders_s), header.placeholders_s
        ),
    )
    return _DescribedFile(header, audio, amplifications)


@dataclass(frozen=True)
class _DescribedFile:
    """An open file with the header that its metadata gives."""

    header: Header
    audio: AudioFile
    amplifications: tuple[Amplification, ...]

    def read(self, start: int, stop: int) -> Floats:
        """The samples as they are stored, unless their amplification changes within the file.

        Then they are all brought down to the least, so that one calibration serves the file.
        """
        samples = self.audio.read(start, stop)
        if len(self.amplifications) < 2:
            return samples
        samples, rate_hz = samples.copy(), self.header.rate_hz
        ends_s = [*(later.start_s for later in self.amplifications[1:]), inf]
        for (start_s, factor), end_s in zip(self.amplifications, ends_s, strict=True):
            first, last = (round(min(edge_s * rate_hz, stop)) for edge_s in (start_s, end_s))
            samples[max(0, first - start) : max(0, last - start)] /= (
                factor / self.header.amplification
            )
        return samples

    def close(self) -> None:
        self.audio.close()


def _descriptions(metadata: Metadata, readers: Sequence[Reader]) -> Iterator[Description]:
    """Each reader's description of the file, from the last registered. A failure becomes a note."""
    for reader in reversed(readers):
        try:
            if reader.describe and (description := reader.describe(metadata)):
                yield _checked(description, metadata.header.duration_s)
        except Exception as error:  # the audio is good whatever is wrong with its metadata
            yield Description(notes=(f"the {reader.name} reader failed: {error!r}",))


def _checked(description: Description, duration_s: float) -> Description:
    """The description without an implausible clock, or segments that the file does not reach."""
    clock = description.clock
    if clock is None:
        return description
    if clock.segments[0].start_s != 0:
        raise ValueError("the first segment must start at 0")
    segments = tuple(segment for segment in clock.segments if segment.start_s < duration_s)
    for segment in segments:
        if cause := why_implausible(segment.time):
            notes = (*description.notes, unusable(clock.source, cause))
            return replace(description, clock=None, notes=notes)
    if segments == clock.segments:
        return description
    return replace(description, clock=replace(clock, segments=segments))


def _disagreements(clocks: Sequence[Clock]) -> Iterator[str]:
    """A note for each clock that differs from the first, which is the one used."""
    for other in clocks[1:]:
        if _differ(clocks[0].start, other.start):
            yield (
                f"the {other.source} says {other.start.isoformat()}, but the time is taken from"
                f" the {clocks[0].source}, which says {clocks[0].start.isoformat()}"
            )


def _differ(used: datetime, other: datetime) -> bool:
    """Whether two start times differ by more than rounding, or an unstated zone, can explain."""
    if used.tzinfo is None or other.tzinfo is not None:
        return abs((used - other).total_seconds()) > _ROUNDING_S
    # A time with no zone agrees if there is a zone in which it would.
    apart_s = abs((used - other.replace(tzinfo=UTC)).total_seconds())
    zone_s = min(round(apart_s / _ZONE_STEP_S) * _ZONE_STEP_S, _WIDEST_ZONE_S)
    return abs(apart_s - zone_s) > _ROUNDING_S
