"""What a reader plugin provides."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from seapam.arrays import Floats


@dataclass(frozen=True)
class Header:
    """What a file holds. `samples` counts, per channel, what is there and not what is claimed."""

    rate_hz: int
    channels: int
    samples: int
    damage: str = ""  # why the file is incomplete, in words for the user; empty if it is whole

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
class Reader:
    """Opens files whose names end in one of `suffixes` (lower case), or raises UnreadableAudio."""

    name: str
    suffixes: tuple[str, ...]
    open: Callable[[Path], AudioFile]
