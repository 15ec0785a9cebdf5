"""Read a file once, and resample the parts of it that detectors and meters ask for."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import soxr

from seapam.audio.decimation import Decimator, first_factor
from seapam.audio.tones import LONGEST_TONES_S, tones_end_s
from seapam.base.arrays import Floats, Ints, Mask
from seapam.spec.block import CELLS_PER_S, DAMAGED, TONES, Block, classify_cells
from seapam.spec.meter import ReadRequest, SampleConsumer
from seapam.spec.reader import AudioFile, playable

_VALUES_PER_READ = 500_000  # stays in the processor's cache, whatever the rate and channels


def read_pieces(
    audio: AudioFile, channels: Sequence[int], start_s: int, stop_s: int
) -> Iterator[tuple[int, list[Block]]]:
    """Read a span a few seconds at a time, at the file's sample rate.

    Yields each piece's start in seconds, and a block for each channel (counted from 1).

    A recorder's calibration tones are silenced, and so is what cannot be decoded.
    """
    header = audio.header
    stop = min(stop_s * header.rate_hz, header.samples)
    step = max(1, _VALUES_PER_READ // (header.rate_hz * header.channels)) * header.rate_hz
    may_have_tones = header.may_open_with_tones and start_s < LONGEST_TONES_S
    tone_cells = ceil(tones_end_s(audio) * CELLS_PER_S) if may_have_tones else 0
    for start in range(start_s * header.rate_hz, stop, step):
        piece = audio.read(start, min(start + step, stop))
        silenced_cells = max(0, tone_cells - start // header.rate_hz * CELLS_PER_S)
        blocks = []
        for channel in channels:
            mono = np.ascontiguousarray(piece[:, channel - 1])
            cells, clipped = classify_cells(mono, header.rate_hz)
            if (cells == DAMAGED).any():
                mono = playable(mono)
            if silenced_cells:
                cells[:silenced_cells], clipped[:silenced_cells] = TONES, False
                mono = mono * (
                    np.arange(len(mono)) >= silenced_cells * header.rate_hz // CELLS_PER_S
                )
            blocks.append(Block(mono, header.rate_hz, cells, clipped))
        yield start // header.rate_hz, blocks


class Resampler:
    """Joins one channel's consecutive pieces into a block at another rate."""

    def __init__(self, from_hz: int, to_hz: int, most_s: int) -> None:
        factor = first_factor(from_hz, to_hz)
        self._stages: list[Callable[[Floats, bool], Floats]] = []
        if factor > 1:
            self._stages.append(Decimator(from_hz, factor, to_hz).add)
        if from_hz != to_hz:
            self._stages.append(soxr.ResampleStream(from_hz // factor, to_hz, 1).resample_chunk)
        self._from_hz, self._rate_hz = from_hz, to_hz
        self._samples = np.empty(most_s * to_hz + 1, np.float32)
        self._cells: list[tuple[Ints, Mask]] = []
        self._taken = self._made = 0

    def add(self, piece: Block) -> None:
        self._taken += len(piece.samples)
        self._cells.append((piece.cells, piece.clipped))
        self._feed(piece.samples, False)

    def finish(self) -> Block:
        """The block of all the pieces that were added."""
        self._feed(np.zeros(0, np.float32), True)
        count = int(self._taken * self._rate_hz / self._from_hz + 0.5)  # as one stage would give
        cells, clipped = map(np.concatenate, zip(*self._cells, strict=True))
        samples = self._samples[: min(count, self._made)]
        return Block(samples, self._rate_hz, cells, clipped, self._from_hz)

    def _feed(self, samples: Floats, last: bool) -> None:
        for stage in self._stages:
            samples = stage(samples, last)
        self._samples[self._made : self._made + len(samples)] = samples
        self._made += len(samples)


def read_blocks(
    audio: AudioFile, channels: Sequence[int], start_s: int, stop_s: int, rate_hz: int
) -> list[Block]:
    """Read one resampled block for each channel (counted from 1), cut short at the file's end."""
    most_s = max(0, min(stop_s, ceil(audio.header.duration_s)) - start_s)
    resamplers = [Resampler(audio.header.rate_hz, rate_hz, most_s) for _ in channels]
    for _, pieces in read_pieces(audio, channels, start_s, stop_s):
        for resampler, piece in zip(resamplers, pieces, strict=True):
            resampler.add(piece)
    return [resampler.finish() for resampler in resamplers]


@dataclass(frozen=True)
class BlockRequest:
    """A request for a span of a file, as one block for each channel at `rate_hz`."""

    start_s: int
    stop_s: int
    rate_hz: int

    def tap(self, rate_hz: int, channel: int) -> SampleConsumer:
        return Resampler(rate_hz, self.rate_hz, self.stop_s - self.start_s)


def serve_requests(
    audio: AudioFile, channels: Sequence[int], requests: Collection[ReadRequest]
) -> Iterator[tuple[ReadRequest, list[Any]]]:
    """Serve all the requests from one pass through the file.

    Yields each request with its result for each channel, as soon as its span has been read.
    """
    rate_hz = audio.header.rate_hz
    consumers = {
        request: [request.tap(rate_hz, channel) for channel in channels] for request in requests
    }
    # In a separate function, so that the last piece of audio is freed before the last results.
    for request in _feed_consumers(audio, channels, consumers):
        yield request, [consumer.finish() for consumer in consumers.pop(request)]
    for request in list(consumers):  # the file has ended
        yield request, [consumer.finish() for consumer in consumers.pop(request)]


def _feed_consumers(
    audio: AudioFile,
    channels: Sequence[int],
    consumers: Mapping[ReadRequest, Sequence[SampleConsumer]],
) -> Iterator[ReadRequest]:
    """Give each request's consumers their audio, and yield the request once they have it all.

    The caller must then remove it from `consumers`.
    """
    span_s = (
        min(request.start_s for request in consumers),
        max(request.stop_s for request in consumers),
    )
    for start_s, pieces in read_pieces(audio, channels, *span_s):
        end_s = start_s + pieces[0].duration_s
        for request in [request for request in consumers if request.start_s < end_s]:
            part_s = max(0, request.start_s - start_s), request.stop_s - start_s
            for consumer, piece in zip(consumers[request], pieces, strict=True):
                consumer.add(piece.part(*part_s))
            if request.stop_s <= end_s:
                yield request
