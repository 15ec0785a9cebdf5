"""The unit of work: one visit to a part of a file, which is read once for all the studies."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil, lcm

from seapam.audio.bandwidth import Bandwidth
from seapam.audio.blocks import serve_requests
from seapam.audio.recording import Recording
from seapam.pipeline.chunks import (
    Chunk,
    ChunkDetector,
    ChunkResult,
    Openings,
    minute_openings,
    within_bandwidth,
)
from seapam.results.tables import FAILED, UNREADABLE, Effort
from seapam.spec.block import Block
from seapam.spec.meter import ReadRequest
from seapam.spec.reader import AudioFile

Job = Sequence[Chunk]
"""Stretches of one file that lie together."""


@dataclass(frozen=True)
class ChunkProcessor:
    """Each listener has its own stretches, so its findings never depend on its company."""

    listeners: tuple[ChunkDetector, ...]
    channel: int | None  # None for all

    def excuse(self, recording: Recording) -> tuple[str, str] | None:
        """The effort's status and message, for a file that nobody can listen to."""
        if recording.header is None:
            return UNREADABLE, recording.problem
        if self.channel and self.channel > recording.header.channels:
            return "no_such_channel", f"the file has no channel {self.channel}"
        return None

    def visits(self, recording: Recording) -> Iterator[list[Chunk]]:
        lengths_s = [listener.stretch_s(recording) for listener in self.listeners]
        visit_s, end_s = lcm(*lengths_s), recording.duration_s
        for first_s in range(0, ceil(end_s), visit_s):
            yield [
                Chunk(recording, start_s, min(start_s + length_s, end_s), index)
                for index, length_s in enumerate(lengths_s)
                for start_s in range(first_s, min(first_s + visit_s, ceil(end_s)), length_s)
            ]

    def nothing(self, stretch: Chunk, status: str, cause: str) -> ChunkResult:
        span_s, channels = (stretch.start_s, stretch.stop_s), self._channels(stretch.recording)
        return ChunkResult([], [Effort(channel, *span_s, status, cause) for channel in channels])

    def span_s(self, visit: Job) -> tuple[int, int]:
        """What is read for it."""
        orders = self._orders(visit)
        return min(order.start_s for order in orders), max(order.stop_s for order in orders)

    def analyse(self, visit: Job, opened: Callable[[Recording], AudioFile]) -> list[ChunkResult]:
        """Whatever goes wrong is told in the effort, so that the other stretches go on."""
        recording, orders = visit[0].recording, self._orders(visit)
        channels = self._channels(recording)
        found: dict[int, ChunkResult] = {}
        readings: dict[int, list[tuple[int, str]]] = {}
        openings: dict[int, Openings] = {}
        try:
            audio = opened(recording)
            if audio.header != recording.header:
                raise OSError("the file changed during the run")
            for order, made in serve_requests(audio, channels, orders):
                by_channel = list(zip(channels, made, strict=True))
                for index in orders[order]:
                    if order == visit[index].measuring:
                        readings[index] = by_channel
                    else:
                        found[index] = self._findings(visit[index], by_channel)
                        openings[index] = minute_openings(order, by_channel)
                del made, by_channel  # before the next blocks are joined
            bandwidth, analyse = Bandwidth(audio), partial(self._analyse_alone, audio)
            for index, findings in found.items():
                stretch, listener = visit[index], self.listeners[visit[index].listener]
                found[index] = within_bandwidth(
                    findings, stretch, listener, bandwidth, openings[index], analyse
                )
        except Exception as error:
            return [self.nothing(each, UNREADABLE, f"reading failed: {error}") for each in visit]
        for index, stretch in enumerate(visit):
            if excuse := self.listeners[stretch.listener].excuse(recording):
                found[index] = self.nothing(stretch, *excuse)
        return [found[i]._replace(readings=readings.get(i, ())) for i in range(len(visit))]

    def _analyse_alone(self, audio: AudioFile, stretch: Chunk) -> ChunkResult:
        channels = self._channels(stretch.recording)
        [(_, blocks)] = serve_requests(
            audio, channels, [self.listeners[stretch.listener].order(stretch)]
        )
        return self._findings(stretch, list(zip(channels, blocks, strict=True)))

    def _channels(self, recording: Recording) -> Sequence[int]:
        count = recording.header.channels if recording.header else 1
        return [self.channel] if self.channel else range(1, count + 1)

    def _orders(self, visit: Job) -> dict[ReadRequest, list[int]]:
        """With the stretches that wait for each. A meter works at any sample rate."""
        orders: dict[ReadRequest, list[int]] = defaultdict(list)
        for index, stretch in enumerate(visit):
            if not (listener := self.listeners[stretch.listener]).excuse(stretch.recording):
                orders[listener.order(stretch)].append(index)
            if stretch.measuring:
                orders[stretch.measuring].append(index)
        return orders

    def _findings(self, stretch: Chunk, blocks: Sequence[tuple[int, Block]]) -> ChunkResult:
        try:
            return self.listeners[stretch.listener].findings(stretch, blocks)
        except Exception as error:
            return self.nothing(stretch, FAILED, f"the analysis failed: {error!r}")
