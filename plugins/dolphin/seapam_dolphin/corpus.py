"""The public contours and sea noise, and their division for training, validation and testing."""

from contextlib import closing
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np

import seapam
from seapam import Floats, UsageError
from seapam.tools.recordings import open_recording, read_blocks
from seapam.tools.signal import magnitudes
from seapam.tools.starters import fingerprint
from seapam.tools.tables import storage

SPLITS = ("train", "validation", "test")

_DAYS = {"validation": ("20200717", "20220717"), "test": ("20200713", "20210709", "20220718")}
_SITES: dict[str, tuple[str, ...]] = {
    "validation": ("sanctsound-CI04", "sanctsound-HI01", "sanctsound-OC03", "sanctsound-SB02"),
    "test": ("sanctsound-CI02", "sanctsound-FK03", "sanctsound-HI04", "sanctsound-SB03"),
}
LOWEST_RATE_HZ = 32_000  # below it, much of most whistles is out of reach
_MAY_WHISTLE = (
    *("dolphin", "odontocete", "killerwhale"),
    # These are labelled as other things, but their spectrograms show whistles.
    *("CI02_04_highambient", "CI04_04_acousticrelease", "CI04_04_highambient"),
    *("CI05_04_highambient", "SB03_05_finwhale", "SB03_05_soundscape"),
)


class Traced(NamedTuple):
    """A real whistle's contour."""

    day: str
    duration_s: float
    contour_hz: Floats  # evenly spaced from start to end, about every 10 ms

    @property
    def split(self) -> str:
        return _split_of(self.day, _DAYS)


class Noise(NamedTuple):
    """A real recording. Unless it is one of the checks, it holds no whistles."""

    path: str
    kind: str
    site: str
    samples: Floats
    top_hz: float  # the highest frequency that it holds
    fingerprint: str

    @property
    def split(self) -> str:
        return _split_of(self.site, _SITES)


def load_contours(data: Path) -> list[Traced]:
    """Those of 0.1 s or more that stay from 2 to 22 kHz."""
    import pandas as pd

    table = pd.read_csv(_required(data / "whistle-contours.csv.gz"))
    points = table[["day", "time_s", "frequency_hz"]].to_numpy(float)
    contours = []
    for own in np.split(points, np.flatnonzero(np.diff(table["whistle"])) + 1):
        days, times_s, hz = own.T
        if times_s[-1] >= 0.1 and hz.min() >= 2000 and hz.max() <= 22_000:
            even_s = np.linspace(0, times_s[-1], round(100 * times_s[-1]) + 1)
            contours.append(Traced(f"{days[0]:.0f}", times_s[-1], np.interp(even_s, times_s, hz)))
    return contours


def load_noise(data: Path, rate_hz: int) -> list[Noise]:
    """The `train` recordings that reach the whistles' band and hold none, at `rate_hz`."""
    return [
        _read(data, row, rate_hz)
        for row in _rows(data, "train")
        if not any(word in row["path"] + row["label"] + row["note"] for word in _MAY_WHISTLE)
    ]


def load_checks(data: Path, rate_hz: int) -> list[Noise]:
    """The `check` recordings that reach the whistles' band. Their kind says which hold whistles."""
    return [_read(data, row, rate_hz) for row in _rows(data, "check")]


def _rows(data: Path, use: str) -> list[dict[str, str]]:
    rows = storage.read_rows(_required(data / "recordings.csv"))
    return [row for row in rows if row["use"] == use and int(row["sample_rate"]) >= LOWEST_RATE_HZ]


def _read(data: Path, row: dict[str, str], rate_hz: int) -> Noise:
    with closing(open_recording(data / row["path"], seapam.load_plugins().readers)) as audio:
        [block] = read_blocks(audio, [1], 0, ceil(audio.header.duration_s), rate_hz)
        identity = fingerprint(audio)
    samples = block.samples - block.samples.mean()
    return Noise(row["path"], row["label"], row["group"], samples, _top_hz(block), identity)


def _top_hz(block: seapam.Block) -> float:
    """Where a codec or the recording's own sample rate cuts its spectrum off."""
    level = np.median(magnitudes(block.samples, 512, 512), axis=0)
    bin_hz = block.rate_hz / 512
    usual = np.median(level[round(8000 / bin_hz) : round(12_000 / bin_hz)])
    return float(np.flatnonzero(level >= 0.05 * usual).max() * bin_hz)


def _split_of(group: str, left_out: dict[str, tuple[str, ...]]) -> str:
    return next((split for split, groups in left_out.items() if group in groups), "train")


def _required(path: Path) -> Path:
    if not path.is_file():
        raise UsageError(f"{path} is missing. Give the folder that holds the training corpus.")
    return path
