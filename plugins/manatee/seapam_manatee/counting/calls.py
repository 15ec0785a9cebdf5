"""The calls in a results folder with their audio, and what a way of counting them provides."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import ceil, floor
from typing import Any, NamedTuple

import numpy as np

from seapam import AudioFile, Floats, Ints, Mask, Results
from seapam.tools.recordings import read_blocks
from seapam.tools.results import stamp

FORMAT_VERSION = 1
RECORD_FILE, PAGE_FILE = "count.json", "count.html"
INDIVIDUALS_FILE, UNASSIGNED_FILE = "individuals.csv", "unassigned.csv"

STUDY = "manatee"
RATE_HZ = 44_100  # section 2.7
_CONTEXT_S = 0.5

Place = tuple[str, int, float, float]
"""A call's file, channel, start and end."""


def calls_stamp(places: Iterable[Place]) -> str:
    """A hash that changes when a call comes, goes or moves, but not when one is confirmed."""
    return stamp(sorted(places))


class Call(NamedTuple):
    """One detection to be counted."""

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
    """A call's audio with half a second on either side, scaled to a peak of 1."""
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


class CallDescription(NamedTuple):
    """One call, measured."""

    values: tuple[float, ...]  # in the order of the method's descriptors
    rivals: tuple[float, ...] = ()  # factors by which the pitch could be out


@dataclass(frozen=True)
class Grouping:
    """The calls' clusters, as a counting method found them."""

    values: Floats  # (calls, descriptors)
    labels: Ints  # (calls,); negative for a call that is in no cluster
    range: tuple[int, int] | None = None
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # for count.json and the plots
    projection: Floats | None = None  # (calls, 2), if the clusters were found in one


@dataclass(frozen=True)
class Method:
    """A way of counting: how it describes a call, and how it groups the descriptions."""

    name: str
    summary: str
    descriptors: tuple[str, ...]  # the first two are the pitch and the duration
    describe: Callable[[Excerpt], CallDescription | None]
    group: Callable[[Sequence[CallDescription], int], Grouping]  # the number is a seed
