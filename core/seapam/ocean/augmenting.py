"""The ocean's echoes and noise as augmentations, for any study."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from seapam.audio.reader import Reader
from seapam.calls import OTHER, UNSURE, Mark
from seapam.errors import UsageError
from seapam.ocean.arrivals import Arrivals, read_arrivals
from seapam.ocean.bellhop import compute_arrivals
from seapam.ocean.multipath import received
from seapam.ocean.noise import RecordedNoise, at_snr
from seapam.sounds.scenes import Scene
from seapam.sounds.sea_sounds import sea_noise
from seapam.storage import Location, as_paths, digest
from seapam.study import Augmentation, Study

_SNRS_DB = (40.0, 30.0, 20.0, 10.0, 0.0)
_LOUD_ECHO = 0.25  # of the strongest path's amplitude


@dataclass(frozen=True)
class OceanOptions:
    """Which sea the audio is put through."""

    arrivals: Location | Iterable[Location] = ()  # .arr files or folders; .toml or .env to trace
    noise: Location | Iterable[Location] = ()  # recordings without calls, or folders of them
    snr_db: Sequence[float] = ()  # by default, 40, 30, 20, 10 and 0

    def __post_init__(self) -> None:
        if not all(-60 <= level_db <= 120 for level_db in self.snr_db):
            raise UsageError("A signal-to-noise ratio must be from -60 to 120 dB.")


@dataclass(frozen=True)
class Through:
    """An augmentation: the audio as it arrives along one of these sets of paths."""

    channels: Sequence[Arrivals]

    @property
    def __name__(self) -> str:
        """Features and checkpoints are kept under it."""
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
class Amid:
    """An augmentation: noise at one of these ratios. Without recordings, it is simulated.

    The signal is the marked calls as they were recorded, or all the audio if none is marked.
    """

    noise: RecordedNoise | None
    snrs_db: Sequence[float]

    @property
    def __name__(self) -> str:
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

    through: Through | None
    amid: Amid
    noisy: bool  # whether noise was asked for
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
        amid = Amid(noise, tuple(dict.fromkeys(map(float, options.snr_db))) or _SNRS_DB)
        record = {
            "arrivals": [file.name for file in files],
            "channels": len(channels),
            "noise": [recording.name for recording in noise.recordings] if noise else "simulated",
            "snr_db": list(amid.snrs_db),
        }
        noisy = bool(noise or options.snr_db)
        return cls(Through(channels) if channels else None, amid, noisy, record)

    @property
    def augmentations(self) -> tuple[Augmentation, ...]:
        return tuple(filter(None, (self.through, self.amid if self.noisy else None)))

    @property
    def used(self) -> dict[str, Any] | None:
        """The part of the record that `augmentations` use."""
        unused = () if self.noisy else ("noise", "snr_db")
        record = {key: value for key, value in self.record.items() if key not in unused}
        return record if self.augmentations else None


def _arrival_files(path: Path) -> list[Path]:
    if not path.exists():
        raise UsageError(f"The arrivals {path} do not exist.")
    if not path.is_dir():
        return [path]
    if files := [file for file in sorted(path.rglob("[!.]*")) if file.suffix.lower() == ".arr"]:
        return files
    raise UsageError(f"{path} holds no .arr files. To trace an environment, give its own file.")


def _is_to_trace(file: Path) -> bool:
    return file.suffix.lower() in (".toml", ".env")
