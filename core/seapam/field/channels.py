"""A deployment's calibrations: one for all channels, or one for each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from seapam.audio.calibration import Calibration

ALL = 0


class Figure(NamedTuple):
    """A calibration as one row of the deployments table gives it."""

    channel: int
    gain: str  # the recorder's setting that it is for; empty for any
    calibration: Calibration


@dataclass(frozen=True)
class Calibrations:
    by_channel: tuple[tuple[int, Calibration], ...] = ()

    @classmethod
    def of(cls, by_channel: Mapping[int, Calibration | None]) -> "Calibrations":
        return cls(tuple((channel, c) for channel, c in sorted(by_channel.items()) if c))

    def __getitem__(self, channel: int) -> Calibration | None:
        known = dict(self.by_channel)
        return known.get(channel) or known.get(ALL)

    @property
    def text(self) -> str:
        return "; ".join(f"channel {n}: {c.text}" if n else c.text for n, c in self.by_channel)


def parse_channel(text: str) -> int:
    if text.casefold() in ("", "all", "*"):
        return ALL
    number = re.fullmatch(r"(?:ch(?:annel)?\.? ?)?0*([1-9]\d{0,2})(?:[.,]0+)?", text, re.I)
    if not number:
        raise ValueError(
            f'"{text}" is not a channel. They count from 1; leave the cell empty for all of them.'
        )
    return int(number[1])
