"""What a study provides in order to measure the audio, as it was recorded, beside detecting."""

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
"""Given the path to write, the ledger's folder, and the calls that stand by file and channel."""


class MeterWriter(Protocol):
    """Turns readings into files."""

    def add(
        self,
        placed: PlacedRecording,
        channel: int,
        reading: str,
        calls: Sequence[Detection] | None,
    ) -> None:
        """One stretch of one channel, with its calls if it was listened to. By file, then time."""

    def finish(self) -> dict[str, str]:
        """Complete the files. Returns lines for the run's summary, each with its heading."""


@dataclass(frozen=True)
class Meter:
    """Readings are made by the workers and kept for reruns; the ledger is written each time."""

    order: Callable[[PlacedRecording, int, int], "ReadRequest"]
    """What to measure from a start to a stop in seconds.

    The order's `repr` must name all that a reading depends on. Its taps finish with text.
    """

    ledger: Callable[[Path, Sequence[PlacedRecording]], AbstractContextManager[MeterWriter]]
    """Given an empty folder and all the recordings. What it leaves there goes into the study's."""

    call_tables: Mapping[str, CallTable] = field(default_factory=dict)
    """By name, tables that rest on the calls. Like presence, they are rewritten after verdicts."""


class SampleConsumer(Protocol):
    """Takes one channel as it was recorded, in order and in whole seconds up to the file's end."""

    def add(self, piece: Block) -> None: ...

    def finish(self) -> Any: ...


class ReadRequest(Protocol):
    """Something to make of a part of a file. It is hashable, and equal orders are filled once."""

    @property
    def start_s(self) -> int: ...

    @property
    def stop_s(self) -> int: ...

    def tap(self, rate_hz: int, channel: int) -> SampleConsumer: ...
