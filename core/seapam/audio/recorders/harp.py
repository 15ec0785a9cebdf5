"""Scripps's HARP, whose `harp` chunk gives each segment of an x.wav its own time, in UTC."""

import struct
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise
from typing import NamedTuple

from seapam.audio.containers.metadata import text_of
from seapam.spec.reader import (
    Amplification,
    Clock,
    Description,
    Header,
    Metadata,
    Segment,
    unusable,
)

_SOURCE = "HARP header"
_HEAD_BYTES, _ROW_BYTES = 56, 32
_ROW = struct.Struct("<6BH4xI4xIB")  # year to second, milliseconds, bytes of audio, rate, gain
_VERSION_2 = (b"\2", b"2")  # some writers store the digit's character
_TICK = timedelta(milliseconds=1)


class _Row(NamedTuple):
    """One row of the header's table of segments."""

    time: datetime
    samples: int
    rate_hz: int
    gain: int  # a factor, by which Triton divides the samples


def describe_harp(file: Metadata) -> Description | None:
    """A HARP file's recorder, segment times and gains. None without a `harp` chunk."""
    chunk = file.chunks.get(b"harp")
    if chunk is None:
        return None
    recorder = f"HARP {text_of(chunk[11:15])}".strip()
    stride = int.from_bytes(file.chunks.get(b"fmt ", b"")[12:14], "little")
    try:
        rows = _rows(chunk, file.header.channels, stride)
    except ValueError as error:
        return Description(recorder, notes=(unusable(_SOURCE, error),))
    starts_s = _starts_s(rows, file.header)
    return Description(
        recorder,
        Clock(_SOURCE, _segments(rows, starts_s)),
        tuple(_notes(rows, file.header)),
        amplifications=_amplifications(rows, starts_s),
    )


def _rows(chunk: bytes, channels: int, stride: int) -> list[_Row]:
    """Read the table of segments, or raise ValueError. `stride` is the bytes in a sample frame."""
    extra = 4 * channels if chunk[:1] in _VERSION_2 else 0
    head, step = _HEAD_BYTES + extra, _ROW_BYTES + extra
    end = head + step * int.from_bytes(chunk[36:38], "little")
    if len(chunk) < end or not stride:
        raise ValueError("its table of segments is incomplete")
    rows = []
    for number, offset in enumerate(range(head, end, step), 1):
        year, month, day, hour, minute, second, ms, size, rate_hz, gain = _ROW.unpack_from(
            chunk, offset
        )
        if not size:
            continue
        try:
            time = datetime(2000 + year, month, day, hour, minute, second, tzinfo=UTC)
        except ValueError as error:
            raise ValueError(f"in segment {number}, {error}") from error
        if not rate_hz:
            raise ValueError(f"segment {number} has no sample rate")
        rows.append(_Row(time + ms * _TICK, size // stride, rate_hz, gain or 1))
    if not rows:
        raise ValueError("it lists no segments")
    return rows


def _starts_s(rows: Sequence[_Row], header: Header) -> list[float]:
    """Where each row's audio starts in the file."""
    # If the table counts other samples than the file's, this may be a copy at another rate.
    counts_these = sum(row.samples for row in rows) == header.samples
    lengths_s = (row.samples / (header.rate_hz if counts_these else row.rate_hz) for row in rows)
    return list(accumulate(lengths_s, initial=0.0))[:-1]


def _segments(rows: Sequence[_Row], starts_s: Sequence[float]) -> tuple[Segment, ...]:
    """A clock segment for each row that does not simply follow on from the last."""
    segments = [Segment(0, rows[0].time)]
    for row, start_s in zip(rows, starts_s, strict=True):
        expected = segments[-1].time + timedelta(0, start_s - segments[-1].start_s)
        if abs(row.time - expected) > _TICK:
            segments.append(Segment(start_s, row.time))
    return tuple(segments)


def _amplifications(rows: Sequence[_Row], starts_s: Sequence[float]) -> tuple[Amplification, ...]:
    """The first row's gain, and each later change of gain."""
    found = [Amplification(0, rows[0].gain)]
    for row, start_s in zip(rows, starts_s, strict=True):
        if row.gain != found[-1].factor:
            found.append(Amplification(start_s, row.gain))
    return tuple(found)


def _notes(rows: Sequence[_Row], header: Header) -> Iterator[str]:
    """Notes on a table whose length disagrees with the file's, or whose times go backwards."""
    listed_s = sum(row.samples / row.rate_hz for row in rows)
    if not header.damage and abs(listed_s - header.duration_s) > 0.1:
        yield (
            f"the {_SOURCE} lists {listed_s:.1f} s at {rows[0].rate_hz} Hz but the file holds"
            f" {header.duration_s:.1f} s at {header.rate_hz} Hz, so its times may be wrong"
        )
    if any(later.time < earlier.time for earlier, later in pairwise(rows)):
        yield f"the times in the {_SOURCE} go backwards"
