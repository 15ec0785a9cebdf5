"""What a study provides in order to measure the audio, as it was recorded, beside detecting."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from seapam.calls import Detection, Mark

if TYPE_CHECKING:
    from seapam.audio.taps import Order
    from seapam.field.placing import Placed


CallTable = Callable[[Path, Path, Mapping[tuple[str, int], Sequence[Mark]]], None]
"""Given the path to write, the ledger's folder, and the calls that stand by file and channel."""


class Ledger(Protocol):
    """Turns readings into files."""

    def add(
        self, placed: "Placed", channel: int, reading: str, calls: Sequence[Detection] | None
    ) -> None:
        """One stretch of one channel, with its calls if it was listened to. By file, then time."""

    def finish(self) -> dict[str, str]:
        """Complete the files. Returns lines for the run's summary, each with its heading."""


@dataclass(frozen=True)
class Meter:
    """Readings are made by the workers and kept for reruns; the ledger is written each time."""

    order: Callable[["Placed", int, int], "Order"]
    """What to measure from a start to a stop in seconds.

    The order's `repr` must name all that a reading depends on. Its taps finish with text.
    """

    ledger: Callable[[Path, Sequence["Placed"]], AbstractContextManager[Ledger]]
    """Given an empty folder and all the recordings. What it leaves there goes into the study's."""

    call_tables: Mapping[str, CallTable] = field(default_factory=dict)
    """By name, tables that rest on the calls. Like presence, they are rewritten after verdicts."""
