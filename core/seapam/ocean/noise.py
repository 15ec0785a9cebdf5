"""Noise from recordings, and mixing it in at a set signal-to-noise ratio."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
from numpy.random import Generator

from seapam.analysis.planning import Recording, survey
from seapam.analysis.workers import usable_cores
from seapam.arrays import Floats
from seapam.audio.blocks import CELLS_PER_S, SOUND, read_blocks
from seapam.audio.files import find_recordings, open_recording
from seapam.audio.reader import Reader
from seapam.errors import PamError, UnreadableAudio, UsageError
from seapam.phrases import some
from seapam.progress import silent

_TRIES = 50
_SHORTEST_S = 0.25


def band_power(samples: Floats, rate_hz: int, band_hz: tuple[float, float]) -> float:
    """The mean square of what lies in the band."""
    from scipy.signal import periodogram

    # A short taper keeps strong rumble from leaking into the band, and weighs time almost evenly.
    hz, density = periodogram(samples.astype(float), rate_hz, ("tukey", 0.05))
    return float(density[(hz >= band_hz[0]) & (hz <= band_hz[1])].sum() * rate_hz / len(samples))


def at_snr(
    noise: Floats, signal: Floats, snr_db: float, rate_hz: int, band_hz: tuple[float, float]
) -> Floats:
    """The noise, scaled so that within the band the signal's power is `snr_db` above its own."""
    signal_power, noise_power = (band_power(each, rate_hz, band_hz) for each in (signal, noise))
    gain = np.sqrt(signal_power / noise_power / 10 ** (snr_db / 10)) if noise_power else 0
    return ((noise - noise.mean()) * gain).astype(np.float32)


@dataclass(frozen=True)
class RecordedNoise:
    """Recordings to draw noise from. They are read as needed, so there can be any amount."""

    recordings: tuple[Recording, ...]
    readers: Sequence[Reader]

    @classmethod
    def find(
        cls, paths: Sequence[Path], readers: Sequence[Reader], min_rate_hz: int
    ) -> "RecordedNoise":
        files = find_recordings(paths, readers).files
        recordings = survey(files, readers, usable_cores(), silent)
        if faults := [f"{r.name} ({f})" for r in recordings if (f := _fault(r, min_rate_hz))]:
            raise UsageError(
                f"Some noise recordings cannot be used: {some(faults)}. Leave them out."
            )
        return cls(tuple(recordings), readers)

    def __call__(self, rng: Generator, samples: int, rate_hz: int) -> Floats:
        """A random excerpt with no silence in it. One that is too short is repeated, mirrored."""
        durations_s = np.array([recording.duration_s for recording in self.recordings])
        for index in rng.choice(len(durations_s), _TRIES, p=durations_s / durations_s.sum()):
            start_s = rng.uniform(0, max(durations_s[index] - samples / rate_hz, 0))
            sound = self._read(rng, self.recordings[index], start_s, samples, rate_hz)
            if len(sound) >= min(samples, _SHORTEST_S * rate_hz / 2):
                return np.pad(sound, (0, samples - len(sound)), "reflect")
        raise PamError("The noise recordings hold little but digital silence. Give others.")

    def _read(
        self, rng: Generator, recording: Recording, start_s: float, samples: int, rate_hz: int
    ) -> Floats:
        """Up to `samples`, ending early at the file's end or at silence."""
        span_s = int(start_s), ceil(start_s + samples / rate_hz)
        try:
            with closing(open_recording(recording.path, self.readers)) as audio:
                channel = int(rng.integers(audio.header.channels)) + 1
                [block] = read_blocks(audio, [channel], *span_s, rate_hz)
        except UnreadableAudio as error:
            raise PamError(f"{recording.path} can no longer be read: {error}.") from error
        cell = int(start_s % 1 * CELLS_PER_S)
        end = cell + int(np.r_[block.cells[cell:] == SOUND, False].argmin())
        return block.samples[int(start_s % 1 * rate_hz) : end * rate_hz // CELLS_PER_S][:samples]


def _fault(recording: Recording, min_rate_hz: int) -> str:
    if recording.header is None:
        return recording.problem
    if recording.header.rate_hz < min_rate_hz:
        return f"sampled at {recording.header.rate_hz:,} Hz; the study needs {min_rate_hz:,} Hz"
    return f"shorter than {_SHORTEST_S} s" if recording.duration_s < _SHORTEST_S else ""
