"""Stretches of one channel, resampled, with a record of where there was nothing to hear."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil, inf

import numpy as np
import soxr

from seapam.arrays import Floats, Ints, Mask
from seapam.audio.decimation import Decimator, first_factor
from seapam.audio.reader import ABSURD, AudioFile, playable
from seapam.audio.silence import dead_seconds
from seapam.audio.tones import LONGEST_TONES_S, tones_end_s

CELLS_PER_S = 20
"""Silence and damage are judged in cells this fine, counted from a file's first sample."""

SOUND, SILENT, DAMAGED, TONES = 0, 1, 2, 3

_VALUES_PER_READ = 500_000  # stays in the processor's cache, whatever the rate and channels
_NEAR_FULL_SCALE = 0.99


@dataclass(frozen=True)
class Block:
    """Mono audio that starts on a whole second of its file."""

    samples: Floats  # (samples,)
    rate_hz: int
    cells: Ints  # (cells,) of SOUND, SILENT, DAMAGED or TONES
    clipped: Mask = field(default_factory=lambda: np.zeros(0, bool))  # by cell; empty if unknown
    recorded_hz: float = inf  # the sample rate before resampling, if known

    @classmethod
    def of(cls, samples: Floats, rate_hz: int) -> "Block":
        """A block from finite samples that are already at the wanted rate."""
        return cls(samples.astype(np.float32, copy=False), rate_hz, *judge_cells(samples, rate_hz))

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz

    def part(self, start_s: int, stop_s: int) -> "Block":
        """Whole seconds of it, without a copy."""
        cells = slice(start_s * CELLS_PER_S, stop_s * CELLS_PER_S)
        samples = self.samples[start_s * self.rate_hz : stop_s * self.rate_hz]
        return Block(
            samples, self.rate_hz, self.cells[cells], self.clipped[cells], self.recorded_hz
        )

    def heard_part(self, start_s: float, end_s: float) -> tuple[float, float] | None:
        """A stretch less any silence or damage at its ends, if anything is left."""
        first = max(0, int(start_s * CELLS_PER_S + 1e-6))
        heard = np.flatnonzero(
            self.cells[first : max(0, ceil(end_s * CELLS_PER_S - 1e-6))] == SOUND
        )
        if not len(heard):
            return None
        start_s = max(start_s, (first + int(heard[0])) / CELLS_PER_S)
        end_s = min(end_s, (first + int(heard[-1]) + 1) / CELLS_PER_S, self.duration_s)
        return (start_s, end_s) if start_s < end_s else None

    def heard_at(self, times_s: Floats) -> Mask:
        cells = self.cells.take((times_s * CELLS_PER_S).astype(int), mode="clip")
        return np.asarray(cells == SOUND)


def judge_cells(samples: Floats, rate_hz: int) -> tuple[Ints, Mask]:
    """Each cell's kind, and whether it is clipped: flat at full scale.

    A cell is damaged if a sample is absurd or no number, and silent if it has at most two values.
    Two, because rounding makes silence flicker in its last bit. Dither or a glitch gives it more
    values, which takes a whole second to tell from a quiet sea.
    """
    count = -(-len(samples) * CELLS_PER_S // rate_hz)
    starts = np.arange(count) * rate_hz // CELLS_PER_S
    low, high = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    first = samples[np.minimum(starts[:, None] + np.arange(8), len(samples) - 1)].T
    silent = ((first == low) | (first == high)).all(axis=0)
    if silent.any():  # seldom, so the full look is seldom paid for
        lengths = np.diff(starts, append=len(samples))
        extreme = (samples == np.repeat(low, lengths)) | (samples == np.repeat(high, lengths))
        silent = np.logical_and.reduceat(extreme, starts)
    if not silent.all():
        silent |= np.repeat(dead_seconds(samples, rate_hz), CELLS_PER_S)[:count]
    cells = np.where(silent, SILENT, SOUND).astype(np.int8)
    if count > 1 and len(samples) - starts[-1] < 16 and cells[-1] == SILENT:
        cells[-1] = cells[-2]  # a file's last few samples may be alike by chance
    cells[~(np.maximum(high, -low) < ABSURD)] = DAMAGED
    clipped = np.maximum(high, -low) >= _NEAR_FULL_SCALE
    if clipped.any():
        flat = np.r_[False, samples[1:] == samples[:-1]] & (np.abs(samples) >= _NEAR_FULL_SCALE)
        clipped = np.add.reduceat(flat, starts, dtype=int) >= 2
    return cells, clipped & (cells != DAMAGED)


def read_pieces(
    audio: AudioFile, channels: Sequence[int], start_s: int, stop_s: int
) -> Iterator[tuple[int, list[Block]]]:
    """A few seconds at a time, as recorded: their start, and a block for each channel (from 1).

    A recorder's calibration tones are silenced, and so is what cannot be decoded.
    """
    header = audio.header
    stop = min(stop_s * header.rate_hz, header.samples)
    step = max(1, _VALUES_PER_READ // (header.rate_hz * header.channels)) * header.rate_hz
    may_have_tones = header.may_open_with_tones and start_s < LONGEST_TONES_S
    tone_cells = ceil(tones_end_s(audio) * CELLS_PER_S) if may_have_tones else 0
    for start in range(start_s * header.rate_hz, stop, step):
        piece = audio.read(start, min(start + step, stop))
        tones = max(0, tone_cells - start // header.rate_hz * CELLS_PER_S)
        blocks = []
        for channel in channels:
            mono = np.ascontiguousarray(piece[:, channel - 1])
            cells, clipped = judge_cells(mono, header.rate_hz)
            if (cells == DAMAGED).any():
                mono = playable(mono)
            if tones:
                cells[:tones], clipped[:tones] = TONES, False
                mono = mono * (np.arange(len(mono)) >= tones * header.rate_hz // CELLS_PER_S)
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
    """One block for each channel (counted from 1), cut short where the file ends."""
    most_s = max(0, min(stop_s, ceil(audio.header.duration_s)) - start_s)
    resamplers = [Resampler(audio.header.rate_hz, rate_hz, most_s) for _ in channels]
    for _, pieces in read_pieces(audio, channels, start_s, stop_s):
        for resampler, piece in zip(resamplers, pieces, strict=True):
            resampler.add(piece)
    return [resampler.finish() for resampler in resamplers]
