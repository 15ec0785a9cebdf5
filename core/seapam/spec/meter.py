"""`Meter`: how a study measures the audio as it was recorded, in the same pass as its detector.

For each chunk of a file, a run asks `Meter.order` for a `ReadRequest`. A worker feeds each
channel's samples to the request's `SampleConsumer`, which finishes with a reading, as text.
Readings are cached for reruns. A `MeterWriter` then takes them in order, and writes the files.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from seapam.spec.block import Block
from seapam.spec.calls import Detection, Mark

PlacedRecording: TypeAlias = Any
"""`seapam.tools.recordings.PlacedRecording`, which is defined in a later layer."""

CallTable = Callable[[Path, Path, Mapping[tuple[str, int], Sequence[Mark]]], None]
"""Writes a table that depends on the calls.

It is given the path to write, the folder of the meter's files, and the calls that remain after
verdicts, by file and channel.
"""


class MeterWriter(Protocol):
    """The object that turns a run's readings into the meter's files."""

    def add(
        self,
        placed: PlacedRecording,
        channel: int,
        reading: str,
        calls: Sequence[Detection] | None,
    ) -> None:
        """Take the reading of one chunk of one channel. Chunks come by file, then by time.

        `calls` are the chunk's detections, or None if the detector did not analyse it.
        """

    def finish(self) -> dict[str, str]:
        """Complete the files, and return lines for the run's summary, by their headings."""


@dataclass(frozen=True)
class Meter:
    """A study's measurements of the audio, such as sound levels."""

    order: Callable[[PlacedRecording, int, int], "ReadRequest"]
    """Returns the request that measures a recording from a start to a stop, in seconds.

    The request's `repr` is part of the cache key, so it must name all that a reading depends on.
    """

    ledger: Callable[[Path, Sequence[PlacedRecording]], AbstractContextManager[MeterWriter]]
    """Opens the writer, given an empty folder and all the recordings.

    The files that it leaves in that folder go into the study's results.
    """

    call_tables: Mapping[str, CallTable] = field(default_factory=dict)
    """Tables that depend on the calls, by name. They are rewritten after verdicts."""


class SampleConsumer(Protocol):
    """A computation over one channel's samples, at the rate at which they were recorded."""

    def add(self, piece: Block) -> None:
        """Take the next piece. Each is whole seconds long, except at the end of the file."""

    def finish(self) -> Any:
        """The result, once every piece has been added. A meter's is text."""


class ReadRequest(Protocol):
    """A request to compute something from a part of a file.

    It must be hashable. Equal requests are computed only once.
    """

    @property
    def start_s(self) -> int: ...

    @property
    def stop_s(self) -> int: ...

    def tap(self, rate_hz: int, channel: int) -> SampleConsumer:
        """A new consumer for one channel of a file with this sample rate."""
