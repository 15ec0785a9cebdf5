"""The calls in a results folder, and the audio around each."""

from dataclasses import dataclass
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from seapam import AudioFile, Floats, Mask, Results
from seapam.tools.recordings import read_blocks
from seapam_manatee.counting.files import Place

STUDY = "manatee"
RATE_HZ = 44_100  # section 2.7
_CONTEXT_S = 0.5


class Call(NamedTuple):
    file: str
    channel: int
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    score: float

    @property
    def place(self) -> Place:
        return self.file, self.channel, self.start_s, self.end_s


@dataclass(frozen=True)
class Excerpt:
    """A detection with the sea on either side, at `RATE_HZ`."""

    samples: Floats
    start: int
    stop: int

    def within(self, positions: Floats, margin_s: float = 0) -> Mask:
        margin = margin_s * RATE_HZ
        return (self.start - margin <= positions) & (positions < self.stop + margin)


def distinct_calls(results: Results) -> list[Call]:
    """Each call once, from where it scored highest, in order of file and time."""
    calls = (
        Call(row["file"], int(row["channel"]), *(float(row[name]) for name in Call._fields[2:]))
        for row in results.call_rows(STUDY)
    )
    return sorted(calls, key=lambda call: (call.file, call.start_s))


def cut(audio: AudioFile, call: Call) -> Excerpt:
    first_s = max(0, floor(call.start_s - _CONTEXT_S))
    last_s = ceil(call.end_s + _CONTEXT_S)
    (block,) = read_blocks(audio, [call.channel], first_s, last_s, RATE_HZ)
    start, stop = (round((time_s - first_s) * RATE_HZ) for time_s in (call.start_s, call.end_s))
    context = round(_CONTEXT_S * RATE_HZ)
    first = max(0, start - context)
    samples = block.samples[first : stop + context]
    samples = samples - samples.mean()
    peak = np.abs(samples).max()
    return Excerpt(samples / (peak or 1), start - first, min(stop - first, len(samples)))
