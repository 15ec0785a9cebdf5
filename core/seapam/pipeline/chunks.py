"""One study's work on one chunk of one file, from its audio to its detections and its effort."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np

from seapam.audio.bandwidth import Bandwidth, is_too_narrow
from seapam.audio.blocks import BlockRequest
from seapam.audio.recording import Recording
from seapam.base.arrays import Ints
from seapam.features.background import background
from seapam.models.detector import Detector
from seapam.results.tables import ANALYSED, UNREADABLE, Effort, Noise
from seapam.spec.block import CELLS_PER_S, DAMAGED, SILENT, SOUND, TONES, Block
from seapam.spec.calls import Detection
from seapam.spec.meter import ReadRequest

SILENCE = "the samples are constant, but for their last bit or a rare glitch"

_CELL_EFFORT = {
    SOUND: (ANALYSED, ""),
    SILENT: ("digital_silence", SILENCE),
    DAMAGED: (UNREADABLE, "the samples cannot be decoded, or are not numbers"),
    TONES: ("calibration_tones", "the recorder was playing its own tones"),
}

# Context is read in such steps, so that studies at one rate ask for the very same block.
_CONTEXT_STEPS_S = (12, 5)
_NOISE_S = 60

BAND_LIMITED = "band_limited"
MINUTE_S = 60

_PROVING_SCORE = 0.5  # not the run's threshold, so that effort does not depend on it


class ChunkResult(NamedTuple):
    """What one study found in one chunk. Times are in seconds from the start of the file."""

    detections: list[tuple[int, Detection]]  # each with its channel
    effort: list[Effort]
    clipped_s: float = 0
    noise: Sequence[Noise] = ()
    readings: Sequence[tuple[int, str]] = ()  # a meter's, each with its channel

    @classmethod
    def from_json(cls, stored: Any) -> "ChunkResult":
        """The result as the cache holds it, where JSON has turned each tuple into a list."""
        detections, effort, clipped_s, noise, readings = stored
        return cls(
            [
                (channel, Detection._make([*call[:-1], tuple(call[-1])]))
                for channel, call in detections
            ],
            [Effort(*row) for row in effort],
            clipped_s,
            [Noise(*row) for row in noise],
            readings,
        )


class Chunk(NamedTuple):
    """A few minutes of one recording, to be analysed by one study."""

    recording: Recording
    start_s: float
    stop_s: float
    study_index: int = 0  # among the studies that share the pass over the audio
    meter_request: ReadRequest | None = None  # for that study's meter


@dataclass(frozen=True)
class ChunkDetector:
    """A study's detector, applied to chunks: it says what to read, and analyses it."""

    detector: Detector
    min_rate_hz: int
    band_hz: tuple[float, float] | None = None  # in which to measure the background

    def chunk_length_s(self, recording: Recording) -> int:
        """The length of the chunks into which this study cuts a recording."""
        return recording.chunk_length_s(sum(self.detector.context_s), self.detector.grid_s)

    def skip_reason(self, recording: Recording) -> tuple[str, str] | None:
        """The effort's status and message, if this study cannot analyse a readable file."""
        assert recording.header
        if (rate_hz := recording.header.rate_hz) < self.min_rate_hz:
            needs = f"sampled at {rate_hz} Hz, and the study needs {self.min_rate_hz} Hz"
            return "sample_rate_too_low", needs
        return None

    def label_rates_hz(self, recorded_hz: int) -> dict[str, int]:
        """The sample rate that each label needs, for those that a recording's own rate allows."""
        detector = self.detector.for_scoring()
        rates_hz = {
            label: max(self.min_rate_hz, detector.min_rate_hz(label)) for label in detector.labels
        }
        return {label: rate_hz for label, rate_hz in rates_hz.items() if rate_hz <= recorded_hz}

    def request(self, chunk: Chunk) -> BlockRequest:
        """The audio to read: the chunk, and the context around it on which its calls depend."""
        steps = zip(self.detector.context_s, _CONTEXT_STEPS_S, strict=True)
        before_s, after_s = (max(1, ceil(needed_s / step_s)) * step_s for needed_s, step_s in steps)
        start_s = max(0, min(int(chunk.start_s) - before_s, self._first_s(chunk)))
        return BlockRequest(start_s, ceil(chunk.stop_s) + after_s, self.detector.rate_hz)

    def analyse(self, chunk: Chunk, blocks: Sequence[tuple[int, Block]]) -> ChunkResult:
        """Detect calls, and measure effort and noise, in each channel's block of `request`."""
        recording, start_s, stop_s = chunk[:3]
        read_s, first_s = self.request(chunk).start_s, self._first_s(chunk)
        last_s, end_s = ceil(stop_s) + self.detector.context_s[1], recording.duration_s
        # The last output step may lie just past the file's last sample.
        kept_s = (start_s - first_s, stop_s - first_s if stop_s < end_s else inf)
        detections, effort, noise, clipped = [], list[Effort](), list[Noise](), []
        for channel, block in blocks:
            calls = self.detector.detect(block.part(first_s - read_s, last_s - read_s), *kept_s)
            detections += [(channel, call.shifted(first_s, end_s)) for call in calls]
            without_context = block.part(int(start_s) - read_s, ceil(stop_s) - read_s)
            effort += _effort(without_context.cells, channel, start_s, stop_s)
            noise += self._noise(chunk, channel, without_context)
            clipped.append(without_context.clipped)
        return ChunkResult(
            detections, effort, int(np.any(clipped, axis=0).sum()) / CELLS_PER_S, noise
        )

    def _first_s(self, chunk: Chunk) -> int:
        return self.detector.block_start_s(chunk.start_s - self.detector.context_s[0])

    def _noise(self, chunk: Chunk, channel: int, block: Block) -> Iterator[Noise]:
        """The background level of each minute of a chunk, in the study's band."""
        assert chunk.recording.header
        rate_hz, length_s = chunk.recording.header.rate_hz, chunk.stop_s - chunk.start_s
        for at_s in range(0, ceil(length_s), _NOISE_S):
            minute = block.part(at_s, at_s + _NOISE_S)
            if self.band_hz and (powers := background(minute, self.band_hz, rate_hz)):
                start_s = chunk.start_s + at_s
                yield Noise(channel, start_s, min(start_s + _NOISE_S, chunk.stop_s), powers)


def _effort(cells: Ints, channel: int, start_s: float, stop_s: float) -> Iterator[Effort]:
    """A row of effort for each run of cells of one kind, such as sound or digital silence."""
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    edges_s = [*(start_s + starts / CELLS_PER_S).tolist(), stop_s]
    for index, start in enumerate(starts):
        yield Effort(channel, edges_s[index], edges_s[index + 1], *_CELL_EFFORT[cells[start]])


def limit_message(limit_hz: int) -> str:
    """What the effort table says of audio that a sample rate of `limit_hz` would hold."""
    return f"it holds no sound above {limit_hz // 2} Hz, as if it had been sampled at {limit_hz} Hz"


def lost_labels(rates_hz: Mapping[str, int], limit_hz: int) -> set[str]:
    """The labels that such audio cannot show, given the sample rate that each needs."""
    return {label for label, rate_hz in rates_hz.items() if is_too_narrow(limit_hz, rate_hz)}


def is_proven(
    bandwidth: Bandwidth, channel: int, limit_hz: int, needed_hz: int, calls: Sequence[Detection]
) -> bool:
    """Whether one of the calls shows that a call could be heard, although the audio is limited.

    A call that reaches far above the limit does not, if all there is a resampler's images.
    """
    return any(
        call.high_hz <= limit_hz
        or bandwidth.has_sound_above(channel, call.start_s, call.end_s, limit_hz, needed_hz)
        for call in calls
        if call.score >= _PROVING_SCORE
    )


Openings = Mapping[int, Mapping[int, Block]]
"""The first second of each minute, by the minute's start in seconds and then by channel."""


def minute_openings(request: ReadRequest, blocks: Sequence[tuple[int, Block]]) -> Openings:
    """Copy each minute's first second out of the blocks, so that those can be freed."""
    openings: dict[int, dict[int, Block]] = {}
    first_s = ceil(request.start_s / MINUTE_S) * MINUTE_S
    for channel, block in blocks:
        for start_s in range(first_s, request.start_s + int(block.duration_s), MINUTE_S):
            second = block.part(start_s - request.start_s, start_s - request.start_s + 1)
            openings.setdefault(start_s, {})[channel] = replace(
                second, samples=second.samples.copy()
            )
    return openings


def within_bandwidth(
    result: ChunkResult,
    chunk: Chunk,
    chunk_detector: ChunkDetector,
    bandwidth: Bandwidth,
    openings: Openings,
    analyse: Callable[[Chunk], ChunkResult],
) -> ChunkResult:
    """A chunk's result, less the labels and the effort that band-limited audio cannot show.

    Where a chunk holds only a part of a band-limited minute, `analyse` is given all of it, so
    that the result does not depend on where chunks end.
    """
    assert chunk.recording.header
    rates_hz = chunk_detector.label_rates_hz(chunk.recording.header.rate_hz)
    needed_hz = max(rates_hz.values(), default=chunk_detector.min_rate_hz)
    first_s = int(chunk.start_s) // MINUTE_S * MINUTE_S
    for start_s in range(first_s, ceil(chunk.stop_s), MINUTE_S):
        stop_s = min(start_s + MINUTE_S, chunk.recording.duration_s)
        analysed = {row.channel for row in result.effort if _is_analysed_in(row, start_s, stop_s)}
        limits_hz = bandwidth.limits_hz(
            sorted(analysed), start_s, stop_s, needed_hz, openings.get(start_s, {})
        )
        whole = result
        if limits_hz and (start_s < chunk.start_s or chunk.stop_s < stop_s):
            whole = analyse(chunk._replace(start_s=start_s, stop_s=stop_s))
        for channel, limit_hz in limits_hz.items():
            lost = lost_labels(rates_hz, limit_hz)
            calls = [
                call
                for call_channel, call in whole.detections
                if call_channel == channel
                and call.label in lost
                and start_s <= call.start_s < stop_s
            ]
            if not is_proven(bandwidth, channel, limit_hz, needed_hz, calls):
                is_unusable = is_too_narrow(limit_hz, chunk_detector.min_rate_hz)
                status = BAND_LIMITED if is_unusable else ANALYSED
                usable_hz = max([limit_hz, *(rates_hz[label] for label in rates_hz.keys() - lost)])
                cause = limit_message(limit_hz)
                minute = Effort(channel, start_s, stop_s, status, cause, usable_hz)
                result = _restricted(result, minute, lost)
    return result


def _is_analysed_in(row: Effort, start_s: float, stop_s: float) -> bool:
    return row.status == ANALYSED and row.start_s < stop_s and start_s < row.end_s


def _restricted(result: ChunkResult, minute: Effort, lost: set[str]) -> ChunkResult:
    """The result, with a band-limited minute marked and its impossible detections removed."""

    def is_inside(channel: int, time_s: float) -> bool:
        return channel == minute.channel and minute.start_s <= time_s < minute.end_s

    is_unusable = minute.status == BAND_LIMITED
    detections = [
        (channel, call)
        for channel, call in result.detections
        if not (is_inside(channel, call.start_s) and (is_unusable or call.label in lost))
    ]
    noise = [
        row for row in result.noise if not (is_unusable and is_inside(row.channel, row.start_s))
    ]
    effort = [part for row in result.effort for part in _marked(row, minute)]
    return result._replace(detections=detections, effort=effort, noise=noise)


def _marked(row: Effort, minute: Effort) -> Iterator[Effort]:
    """The row, with the status and message of the minute where that was analysed."""
    if row.channel != minute.channel or not _is_analysed_in(row, minute.start_s, minute.end_s):
        yield row
        return
    inner_s = max(row.start_s, minute.start_s), min(row.end_s, minute.end_s)
    for start_s, end_s in pairwise(sorted({row.start_s, *inner_s, row.end_s})):
        source = minute if (start_s, end_s) == inner_s else row
        yield source._replace(start_s=start_s, end_s=end_s)
