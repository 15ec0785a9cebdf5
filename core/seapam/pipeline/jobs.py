"""The unit of work: a job is a part of a file, which is read once for all the studies."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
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
"""The chunks, of all studies, that cover one part of one file."""


@dataclass(frozen=True)
class ChunkProcessor:
    """Cuts recordings into jobs, and reads and analyses each job for all the studies.

    Each study is cut into chunks separately, so its results never depend on which others are run.
    """

    detectors: tuple[ChunkDetector, ...]
    channel: int | None  # None for all

    def skip_reason(self, recording: Recording) -> tuple[str, str] | None:
        """The effort's status and message, if no study can analyse a file."""
        if recording.header is None:
            return UNREADABLE, recording.problem
        if self.channel and self.channel > recording.header.channels:
            return "no_such_channel", f"the file has no channel {self.channel}"
        return None

    def jobs(self, recording: Recording) -> Iterator[list[Chunk]]:
        """A recording's jobs. Each is long enough for a whole number of every study's chunks."""
        lengths_s = [detector.chunk_length_s(recording) for detector in self.detectors]
        job_s, end_s = lcm(*lengths_s), recording.duration_s
        for first_s in range(0, ceil(end_s), job_s):
            yield [
                Chunk(recording, start_s, min(start_s + length_s, end_s), index)
                for index, length_s in enumerate(lengths_s)
                for start_s in range(first_s, min(first_s + job_s, ceil(end_s)), length_s)
            ]

    def skipped(self, chunk: Chunk, status: str, cause: str) -> ChunkResult:
        """The result of a chunk that was not analysed: only effort, which gives the cause."""
        span_s, channels = (chunk.start_s, chunk.stop_s), self._channels(chunk.recording)
        return ChunkResult([], [Effort(channel, *span_s, status, cause) for channel in channels])

    def span_s(self, job: Job) -> tuple[int, int]:
        """The start and stop of the audio that a job reads, context included."""
        requests = self._requests(job)
        return min(request.start_s for request in requests), max(
            request.stop_s for request in requests
        )

    def analyse(
        self, jobs: Sequence[Job], open_file: Callable[[Recording], AudioFile]
    ) -> list[list[ChunkResult]]:
        """For each job, a result for each chunk. An error goes into the effort, so others go on.

        All the jobs take one step before any takes the next. That step's code then stays in the
        processor's cache, which saves about a seventh of a short file's time.
        """
        unfinished = {index: self._steps(job, open_file) for index, job in enumerate(jobs)}
        results: dict[int, list[ChunkResult]] = {}
        while unfinished:
            for index, steps in list(unfinished.items()):
                try:
                    next(steps)
                except StopIteration as finished:
                    results[index] = finished.value
                    del unfinished[index]
        return [results[index] for index in range(len(jobs))]

    def _steps(
        self, job: Job, open_file: Callable[[Recording], AudioFile]
    ) -> Generator[None, None, list[ChunkResult]]:
        """Open, read, analyse and check the bandwidth of one job, pausing after each step."""
        recording, requests = job[0].recording, self._requests(job)
        channels = self._channels(recording)
        results: dict[int, ChunkResult] = {}
        readings: dict[int, list[tuple[int, str]]] = {}
        openings: dict[int, Openings] = {}
        try:
            audio = open_file(recording)
            if audio.header != recording.header:
                raise OSError("the file changed during the run")
            yield
            for request, made in serve_requests(audio, channels, requests):
                yield
                by_channel = list(zip(channels, made, strict=True))
                for index in requests[request]:
                    if request == job[index].meter_request:
                        readings[index] = by_channel
                    else:
                        results[index] = self._analyse_or_mark_failed(job[index], by_channel)
                        openings[index] = minute_openings(request, by_channel)
                del made, by_channel  # before the next blocks are joined
                yield
            bandwidth, analyse = Bandwidth(audio), partial(self._analyse_alone, audio)
            for index, result in results.items():
                chunk, detector = job[index], self.detectors[job[index].study_index]
                results[index] = within_bandwidth(
                    result, chunk, detector, bandwidth, openings[index], analyse
                )
        except Exception as error:
            return [self.skipped(each, UNREADABLE, f"reading failed: {error}") for each in job]
        for index, chunk in enumerate(job):
            if skip_reason := self.detectors[chunk.study_index].skip_reason(recording):
                results[index] = self.skipped(chunk, *skip_reason)
        return [results[i]._replace(readings=readings.get(i, ())) for i in range(len(job))]

    def _analyse_alone(self, audio: AudioFile, chunk: Chunk) -> ChunkResult:
        channels = self._channels(chunk.recording)
        [(_, blocks)] = serve_requests(
            audio, channels, [self.detectors[chunk.study_index].request(chunk)]
        )
        return self._analyse_or_mark_failed(chunk, list(zip(channels, blocks, strict=True)))

    def _channels(self, recording: Recording) -> Sequence[int]:
        count = recording.header.channels if recording.header else 1
        return [self.channel] if self.channel else range(1, count + 1)

    def _requests(self, job: Job) -> dict[ReadRequest, list[int]]:
        """What to read, with the indexes of the chunks that need it. Meters take any rate."""
        requests: dict[ReadRequest, list[int]] = defaultdict(list)
        for index, chunk in enumerate(job):
            if not (detector := self.detectors[chunk.study_index]).skip_reason(chunk.recording):
                requests[detector.request(chunk)].append(index)
            if chunk.meter_request:
                requests[chunk.meter_request].append(index)
        return requests

    def _analyse_or_mark_failed(
        self, chunk: Chunk, blocks: Sequence[tuple[int, Block]]
    ) -> ChunkResult:
        try:
            return self.detectors[chunk.study_index].analyse(chunk, blocks)
        except Exception as error:
            return self.skipped(chunk, FAILED, f"the analysis failed: {error!r}")
