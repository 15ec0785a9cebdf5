"""Simulated recordings in any shape, made once and kept."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import count
from math import ceil
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

import seapam
from seapam.tools.sounds import sea_sounds

_DISTINCT_MINUTES = 10
_HISS = 1e-4  # a recorder's own noise, without which FLAC would pack the empty band away
_FIRST = datetime(2024, 5, 1)

Calls = Literal["usual", "quiet", "dense"]


def kept(path: Path, make: Callable[[Path], object]) -> Path:
    """`make` fills a folder, unless an earlier run has done so to the end."""
    done = path.with_name(f".{path.name}.done")
    if not (done.exists() and path.exists()):
        done.unlink(missing_ok=True)
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        make(path)
        done.touch()
    return path


def file_name(start_s: float, suffix: str = "wav") -> str:
    return f"{_FIRST + timedelta(seconds=start_s):%Y%m%dT%H%M%S}Z.{suffix}"


@dataclass(frozen=True)
class Audio:
    """A folder of one study's sounds. Ten distinct minutes repeat, each time a little fainter."""

    study: str
    minutes: float
    rate_hz: int = 96_000
    suffix: str = "wav"
    channels: int = 1
    calls: Calls = "usual"
    file_s: int | None = None  # cut into files this long
    copies: int = 1  # hard links under later times, which cost no disk and stay in the file cache

    @property
    def seconds(self) -> float:
        """Summed over files and channels."""
        return 60 * self.minutes * self.channels * self.copies

    def folder(self, work: Path) -> Path:
        name = f"{self.study}-{self.minutes:g}min-{self.rate_hz}-{self.suffix}"
        name += f"-{self.channels}ch" * (self.channels > 1) + f"-{self.calls}" * (
            self.calls != "usual"
        )
        name += f"-{self.file_s}s" * bool(self.file_s) + f"-x{self.copies}" * (self.copies > 1)
        make = self._link if self.copies > 1 else self._write
        return kept(work / "audio" / name, lambda folder: make(folder, work))

    def _link(self, folder: Path, work: Path) -> None:
        files = sorted(replace(self, copies=1).folder(work).iterdir())
        for number, file in enumerate(files * self.copies):
            start_s = number * (self.file_s or 60 * self.minutes)
            (folder / file_name(start_s, self.suffix)).hardlink_to(file)

    def _write(self, folder: Path, work: Path) -> None:
        total = round(60 * self.minutes * self.rate_hz)
        length = self.file_s * self.rate_hz if self.file_s else total
        step = min(length, 60 * self.rate_hz)
        pieces = self._pieces(work, step)
        for first in range(0, total, length):
            path = folder / file_name(first / self.rate_hz, self.suffix)
            with soundfile.SoundFile(path, "w", self.rate_hz, self.channels) as file:
                for start in range(0, length, step):
                    file.write(next(pieces)[: length - start])

    def _pieces(self, work: Path, step: int) -> Iterator[NDArray[np.int16]]:
        minutes = min(_DISTINCT_MINUTES, ceil(self.minutes))
        soundscape = _soundscape(work, self.study, self.calls, minutes, self.rate_hz)
        for number in count():
            repeat, start = divmod(number * step, len(soundscape))
            # Each channel hears another minute.
            starts = (start + 60 * self.rate_hz * np.arange(self.channels)) % len(soundscape)
            piece = np.stack([soundscape[first : first + step] for first in starts], axis=1)
            yield (piece * np.float32(32_767 / (1 + 0.01 * repeat))).astype(np.int16)


def simulated(work: Path, study: str, minutes: float) -> Path:
    """What `pam simulate` writes: `audio` and `labels.csv`."""
    folder = work / "simulated" / f"{study}-{minutes:g}min"
    return kept(folder, lambda _: seapam.simulate(study, folder, minutes=minutes, seed=7))


@lru_cache(maxsize=1)
def _soundscape(work: Path, study: str, calls: Calls, minutes: int, rate_hz: int) -> seapam.Floats:
    rng = np.random.default_rng(7)
    if calls == "usual":
        files = sorted((simulated(work, study, minutes) / "audio").glob("*.wav"))
        scenes = [soundfile.read(file, dtype="float32") for file in files]
    else:
        scenes = [_minute(rng, study, calls) for _ in range(minutes)]
    soundscape = np.concatenate([soxr.resample(*scene, rate_hz) for scene in scenes])
    return (soundscape + _HISS * rng.standard_normal(len(soundscape), np.float32)).clip(-1, 1)


def _minute(rng: np.random.Generator, name: str, calls: Calls) -> tuple[seapam.Floats, int]:
    """Sea noise alone, or with each call close on the one before."""
    study = seapam.load_plugins().study(name)
    rate_hz = study.simulator.rate_hz
    scene = seapam.Scene(sea_sounds.sea_noise(rng, 60 * rate_hz, rate_hz), rate_hz, study.band_hz)
    start_s = 0.0
    while calls == "dense" and start_s < 59:
        label, call = study.simulator.some_call(rng, rate_hz)
        start_s = scene.add_call(rng, call, label, start_s, rng.uniform(18, 32))
        start_s += 0.3 * len(call) / rate_hz
    return 0.7 * scene.samples / np.abs(scene.samples).max(), rate_hz
