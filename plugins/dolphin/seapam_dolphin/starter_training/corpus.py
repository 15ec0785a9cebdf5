"""The public contours and sea noise. Contours are split by day, for training and for testing."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seapam import Block, Floats, Study
from seapam.tools.signal import magnitudes
from seapam.tools.starters import CorpusRecording, corpus_entries, corpus_file
from seapam_dolphin.calls import UNTYPED

SPLITS = ("train", "validation", "test")

_DAYS = {"validation": ("20200717", "20220717"), "test": ("20200713", "20210709", "20220718")}
_MAY_WHISTLE = (
    *("dolphin", "odontocete", "killerwhale", "killer_whale"),
    # These are labelled as other things, but their spectrograms show whistles.
    *("CI02_04_highambient", "CI04_04_acousticrelease", "CI04_04_highambient"),
    *("CI05_04_highambient", "SB03_05_finwhale", "SB03_05_soundscape"),
)


class TracedContour(NamedTuple):
    """A real whistle's contour."""

    day: str
    duration_s: float
    contour_hz: Floats  # evenly spaced from start to end, about every 10 ms

    @property
    def split(self) -> str:
        return next((split for split, days in _DAYS.items() if self.day in days), "train")


def load_contours(data: Path) -> list[TracedContour]:
    """The real contours of 0.1 s or more that stay from 2 to 22 kHz."""
    import pandas as pd

    table = pd.read_csv(corpus_file(data, "whistle-contours.csv.gz"))
    points = table[["day", "time_s", "frequency_hz"]].to_numpy(float)
    contours = []
    for whistle_points in np.split(points, np.flatnonzero(np.diff(table["whistle"])) + 1):
        days, times_s, hz = whistle_points.T
        if times_s[-1] >= 0.1 and hz.min() >= 2000 and hz.max() <= 22_000:
            even_s = np.linspace(0, times_s[-1], round(100 * times_s[-1]) + 1)
            contours.append(
                TracedContour(f"{days[0]:.0f}", times_s[-1], np.interp(even_s, times_s, hz))
            )
    return contours


def load_recordings(data: Path, study: Study, use: str) -> list[CorpusRecording]:
    """The recordings that reach the whistles' band. Only `check` ones may hold whistles."""
    recordings = []
    for entry in corpus_entries(data, use, study.min_rate_hz):
        description = entry.path + entry.label + entry.note
        if use == "check" or not any(word in description for word in _MAY_WHISTLE):
            recording = entry.as_background(study)
            if entry.label.startswith(study.name):
                recording = recording.holding([UNTYPED])
            recordings.append(replace(recording, top_hz=_top_hz(recording.block)))
    return recordings


def _top_hz(block: Block) -> float:
    """Where a codec or the recording's own sample rate cuts its spectrum off."""
    level = np.median(magnitudes(block.samples, 512, 512), axis=0)
    bin_hz = block.rate_hz / 512
    usual = np.median(level[round(8000 / bin_hz) : round(12_000 / bin_hz)])
    return float(np.flatnonzero(level >= 0.05 * usual).max() * bin_hz)
