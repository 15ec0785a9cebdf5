"""The ocean's echoes and noise as augmentations, for any study."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from seapam.audio.blocks import read_blocks
from seapam.audio.files import find_recordings, open_recording
from seapam.audio.recording import Recording, survey
from seapam.base.arrays import Floats
from seapam.base.errors import PamError, UnreadableAudio, UsageError
from seapam.base.parallel import usable_cores
from seapam.base.phrases import some
from seapam.base.progress import silent
from seapam.base.storage import Location, as_paths, digest
from seapam.simulation.bellhop import compute_arrivals
from seapam.simulation.multipath import Arrivals, read_arrivals, received
from seapam.simulation.scenes import Scene
from seapam.simulation.sea_sounds import sea_noise
from seapam.spec.block import CELLS_PER_S, SOUND
from seapam.spec.calls import OTHER, UNSURE, Mark
from seapam.spec.reader import Reader
from seapam.spec.recipe import Augmentation
from seapam.spec.study import Study

_TRIES = 50
_SHORTEST_S = 0.25

_SNRS_DB = (40.0, 30.0, 20.0, 10.0, 0.0)
_LOUD_ECHO = 0.25  # of the strongest path's amplitude


def band_power(samples: Floats, rate_hz: int, band_hz: tuple[float, float]) -> float:
    """The mean square of the part of a signal that lies in the band."""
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
        """Find the recordings under these paths, and refuse any that cannot serve as noise."""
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
        """Read up to `samples` of a random channel, stopping at the file's end or at silence."""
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
    """Why a recording cannot serve as noise. Empty if it can."""
    if recording.header is None:
        return recording.problem
    if recording.header.rate_hz < min_rate_hz:
        return f"sampled at {recording.header.rate_hz:,} Hz; the study needs {min_rate_hz:,} Hz"
    return f"shorter than {_SHORTEST_S} s" if recording.duration_s < _SHORTEST_S else ""


@dataclass(frozen=True)
class OceanOptions:
    """The user's choice of echoes and noise to put the audio through."""

    arrivals: Location | Iterable[Location] = ()  # .arr files or folders; .toml or .env to trace
    noise: Location | Iterable[Location] = ()  # recordings without calls, or folders of them
    snr_db: Sequence[float] = ()  # by default, 40, 30, 20, 10 and 0

    def __post_init__(self) -> None:
        if not all(-60 <= level_db <= 120 for level_db in self.snr_db):
            raise UsageError("A signal-to-noise ratio must be from -60 to 120 dB.")


@dataclass(frozen=True)
class MultipathAugmentation:
    """An augmentation: the audio as it arrives along one of these sets of paths."""

    channels: Sequence[Arrivals]

    @property
    def __name__(self) -> str:
        """The key under which features and checkpoints made with these paths are kept."""
        paths = (np.r_[each.delays_s, each.amplitudes, each.phases_rad] for each in self.channels)
        return f"through-{digest([values.tolist() for values in paths])}"

    def __call__(self, rng: Generator, scene: Scene) -> None:
        arrivals = self.channels[int(rng.integers(len(self.channels)))]
        scene.samples, delay_s = received(scene.samples, arrivals, scene.rate_hz)
        # A loud echo that stands apart from its call is neither a call nor background.
        shifts_s = np.unique((arrivals.strong(_LOUD_ECHO).delays_s - delay_s).round(2)).tolist()
        scene.marks = scene.marks + [
            Mark(max(mark.start_s + by_s, 0), min(mark.end_s + by_s, scene.duration_s), UNSURE)
            for mark in scene.marks
            for by_s in shifts_s
            if mark.label != OTHER
            and abs(by_s) > (mark.end_s - mark.start_s) / 2
            and -mark.end_s < by_s < scene.duration_s - mark.start_s
        ]


@dataclass(frozen=True)
class NoiseAugmentation:
    """An augmentation: noise at one of these ratios. Without recordings, it is simulated.

    The signal is the marked calls as they were recorded, or all the audio if none is marked.
    """

    noise: RecordedNoise | None
    snrs_db: Sequence[float]

    @property
    def __name__(self) -> str:
        """The key under which features and checkpoints made with this noise are kept."""
        files = self.noise and [recording.identity for recording in self.noise.recordings]
        return f"amid-{digest([files, list(self.snrs_db)])}"

    def __call__(self, rng: Generator, scene: Scene) -> None:
        samples, rate_hz = scene.samples, scene.rate_hz
        calling = np.zeros(len(samples), bool)
        for mark in scene.marks:
            if mark.label not in (OTHER, UNSURE):
                calling[max(0, int(mark.start_s * rate_hz)) : int(mark.end_s * rate_hz)] = True
        signal = samples[calling] if calling.any() else samples
        noise = (self.noise or sea_noise)(rng, len(samples), rate_hz)
        snr_db = float(rng.choice(self.snrs_db))
        scene.samples = np.add(samples, at_snr(noise, signal, snr_db, rate_hz, scene.band_hz))


@dataclass(frozen=True)
class Ocean:
    """`OceanOptions`, with their files read and checked."""

    multipath: MultipathAugmentation | None
    added_noise: NoiseAugmentation
    wants_noise: bool  # whether noise was asked for
    record: dict[str, Any]  # for a card

    @classmethod
    def load(cls, options: OceanOptions, study: Study, readers: Sequence[Reader]) -> "Ocean":
        files = [file for path in as_paths(options.arrivals) for file in _arrival_files(path)]
        channels = [
            arrivals
            for file in files
            for arrivals in (compute_arrivals if _is_to_trace(file) else read_arrivals)(file)
        ]
        paths = as_paths(options.noise)
        noise = RecordedNoise.find(paths, readers, study.min_rate_hz) if paths else None
        added_noise = NoiseAugmentation(
            noise, tuple(dict.fromkeys(map(float, options.snr_db))) or _SNRS_DB
        )
        record = {
            "arrivals": [file.name for file in files],
            "channels": len(channels),
            "noise": [recording.name for recording in noise.recordings] if noise else "simulated",
            "snr_db": list(added_noise.snrs_db),
        }
        wants_noise = bool(noise or options.snr_db)
        return cls(
            MultipathAugmentation(channels) if channels else None, added_noise, wants_noise, record
        )

    @property
    def augmentations(self) -> tuple[Augmentation, ...]:
        """The augmentations that the user asked for."""
        return tuple(filter(None, (self.multipath, self.added_noise if self.wants_noise else None)))

    @property
    def used(self) -> dict[str, Any] | None:
        """The part of the record that `augmentations` use."""
        unused = () if self.wants_noise else ("noise", "snr_db")
        record = {key: value for key, value in self.record.items() if key not in unused}
        return record if self.augmentations else None


def _arrival_files(path: Path) -> list[Path]:
    """The file itself, or the `.arr` files under a folder."""
    if not path.exists():
        raise UsageError(f"The arrivals {path} do not exist.")
    if not path.is_dir():
        return [path]
    if files := [file for file in sorted(path.rglob("[!.]*")) if file.suffix.lower() == ".arr"]:
        return files
    raise UsageError(f"{path} holds no .arr files. To trace an environment, give its own file.")


def _is_to_trace(file: Path) -> bool:
    """Whether a file is an environment that BELLHOP has yet to trace."""
    return file.suffix.lower() in (".toml", ".env")
