"""`Block`: mono audio, with a record of where it is silent, damaged or clipped."""

from dataclasses import dataclass, field
from math import ceil, inf

import numpy as np

from seapam.base.arrays import Floats, Ints, Mask
from seapam.spec.reader import ABSURD

_PROBE_SAMPLES, _MOST_PROBE_VALUES = 64, 6
_GLITCH_SHARE = 0.005  # of a second's samples
_NOISE_STEPS = 4.5  # a sample that strays no further than this is noise, not a glitch
_NOISE_SHARE = 1e-4
_TONE_PERIOD = 12  # a tone takes only three values if it repeats in 3, 4 or 6 samples

CELLS_PER_S = 20
"""Silence and damage are found in cells of 1/20 s, counted from a file's first sample."""


SOUND, SILENT, DAMAGED, TONES = 0, 1, 2, 3
"""What a cell holds: usable audio, digital silence, damaged samples or calibration tones."""

_NEAR_FULL_SCALE = 0.99


def dead_seconds(samples: Floats, rate_hz: int) -> Mask:
    """Whether each second stays within one quantisation step of a constant, bar rare glitches.

    The step is found from the samples, so neither bit depth nor level matters.
    """
    starts = np.arange(0, len(samples), rate_hz)
    lengths = np.minimum(rate_hz, len(samples) - starts)
    places = starts[:, None] + lengths[:, None] * np.arange(_PROBE_SAMPLES) // _PROBE_SAMPLES
    probes = np.sort(samples[places])
    values = 1 + (probes[:, 1:] != probes[:, :-1]).sum(axis=1)
    dead = (values <= _MOST_PROBE_VALUES) & (lengths >= _PROBE_SAMPLES)
    for index in np.flatnonzero(dead):  # rare, so checking every sample costs little
        second = samples[starts[index] :][:rate_hz]
        dead[index] = _is_dead(second, probes[index, _PROBE_SAMPLES // 2])
    if len(dead) > 1 and lengths[-1] < _PROBE_SAMPLES:
        dead[-1] = dead[-2] and values[-1] <= _MOST_PROBE_VALUES  # too few samples to judge alone
    return np.asarray(dead)


def _is_dead(samples: Floats, median: float) -> bool:
    """Whether one second holds only dither and glitches, and neither faint noise nor a tone."""
    if not np.isfinite(samples).all():
        return False
    strays = np.abs(samples[samples != median] - np.float64(median))
    most_glitches = max(1, _GLITCH_SHARE * len(samples))
    if len(strays) <= most_glitches:
        return True
    steps = strays / strays.min()
    beyond = steps[steps > 1.5]
    is_noise = np.count_nonzero(beyond < _NOISE_STEPS) > _NOISE_SHARE * len(samples)
    if is_noise or len(beyond) > most_glitches:
        return False
    return not np.array_equal(samples[_TONE_PERIOD:], samples[:-_TONE_PERIOD])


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
        """Make a block from finite samples that are already at the wanted rate."""
        return cls(
            samples.astype(np.float32, copy=False), rate_hz, *classify_cells(samples, rate_hz)
        )

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz

    def part(self, start_s: int, stop_s: int) -> "Block":
        """The block between two whole seconds, as a view of the same samples."""
        cells = slice(start_s * CELLS_PER_S, stop_s * CELLS_PER_S)
        samples = self.samples[start_s * self.rate_hz : stop_s * self.rate_hz]
        return Block(
            samples, self.rate_hz, self.cells[cells], self.clipped[cells], self.recorded_hz
        )

    def usable_part(self, start_s: float, end_s: float) -> tuple[float, float] | None:
        """The interval without any silence or damage at its ends, or None if nothing is left."""
        first = max(0, int(start_s * CELLS_PER_S + 1e-6))
        stop = max(0, ceil(end_s * CELLS_PER_S - 1e-6))
        usable = np.flatnonzero(self.cells[first:stop] == SOUND)
        if not len(usable):
            return None
        start_s = max(start_s, (first + int(usable[0])) / CELLS_PER_S)
        end_s = min(end_s, (first + int(usable[-1]) + 1) / CELLS_PER_S, self.duration_s)
        return (start_s, end_s) if start_s < end_s else None

    def is_usable_at(self, times_s: Floats) -> Mask:
        """Whether the audio is usable at each of these times in the block."""
        cells = self.cells.take((times_s * CELLS_PER_S).astype(int), mode="clip")
        return np.asarray(cells == SOUND)


def classify_cells(samples: Floats, rate_hz: int) -> tuple[Ints, Mask]:
    """Each cell's kind (SOUND, SILENT or DAMAGED), and whether it is clipped at full scale.

    A cell is damaged if a sample is NaN or absurdly large, and silent if it has at most two values.
    Two, because rounding makes silence flicker in its last bit. Dither or a glitch gives it more
    values, which takes a whole second to tell from a quiet sea.
    """
    count = -(-len(samples) * CELLS_PER_S // rate_hz)  # rounded up
    starts = np.arange(count) * rate_hz // CELLS_PER_S
    low, high = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    first = samples[np.minimum(starts[:, None] + np.arange(8), len(samples) - 1)].T
    silent = ((first == low) | (first == high)).all(axis=0)
    if silent.any():  # rare, so checking every sample costs little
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
