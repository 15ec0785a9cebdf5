"""The calls in a results folder with their audio, and what a way of counting them provides."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, floor
from typing import Any, NamedTuple

import numpy as np

from seapam import AudioFile, Floats, Ints, Mask, Results
from seapam.tools.recordings import read_blocks
from seapam.tools.results import stamp

FORMAT_VERSION = 2
RECORD_FILE, PAGE_FILE = "count.json", "count.html"
COUNTS_FILE, INDIVIDUALS_FILE, UNASSIGNED_FILE = "counts.csv", "individuals.csv", "unassigned.csv"

STUDY = "manatee"
RATE_HZ = 44_100  # section 2.7
FIXED_SEED = 0  # for every random draw, so that the same calls always give the same count
_CONTEXT_S = 0.5
_NUMBERS = ("start_s", "end_s", "low_hz", "high_hz", "score")

Place = tuple[str, int, float, float]
"""A call's file, channel, start and end."""


class Call(NamedTuple):
    """One detection to be counted."""

    file: str
    channel: int
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    score: float
    site: str
    time: str  # of its start, in ISO 8601; empty if it is not known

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


def distinct_calls(results: Results) -> Iterator[Call]:
    """Each call once, from where it scored highest."""
    sites = {row["file"]: row["site"] for row in results.rows("recordings.csv")}
    timelines = results.timelines(STUDY)
    for row in results.call_rows(STUDY):
        file, channel = row["file"], int(row["channel"])
        start_s, end_s, low_hz, high_hz, score = (float(row[name]) for name in _NUMBERS)
        time = timelines.time_text(file, start_s)
        yield Call(file, channel, start_s, end_s, low_hz, high_hz, score, sites[file], time)


def calls_stamp(calls: Iterable[Call]) -> str:
    """A hash that changes when a call comes, goes or moves, but not when one is confirmed."""
    return stamp(sorted((*call.place, call.site, call.time) for call in calls))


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
    cautions: list[str] = field(default_factory=list)  # keys of `cautions.CAUTIONS`
    details: dict[str, Any] = field(default_factory=dict)  # for count.json and the plots
    projection: Floats | None = None  # (calls, 2), if the clusters were found in one

    def take(self, rows: Ints) -> "Grouping":
        """The same grouping, with its calls in another order."""
        projection = None if self.projection is None else self.projection[rows]
        values, labels = self.values[rows], self.labels[rows]
        return replace(self, values=values, labels=labels, projection=projection)


class TooFewCalls(Exception):
    """A method cannot group so few calls."""


@dataclass(frozen=True)
class Method:
    """A way of counting: how it describes a call, and how it groups the descriptions."""

    name: str
    summary: str
    descriptors: tuple[str, ...]  # the first two are the pitch and the duration
    describe: Callable[[Excerpt], CallDescription | None]
    group: Callable[[Sequence[CallDescription]], Grouping]
    warnings: tuple[str, ...] = ()  # that hold for all its counts
