"""Levels that may be averaged together: one site and channel, on one scale and one timeline."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from seapam import Floats
from seapam.tools.recordings import FULL_SCALE, Calibration, Placed, reference
from seapam_blacksea.levels.gauge import MINUTE_S

_LONGEST_NAME = 60


class Series(NamedTuple):
    site: str
    channel: int
    reference: str
    clock: str  # UTC, recorder or none

    @property
    def unit(self) -> str:
        return "dB re full scale" if self.reference == FULL_SCALE else "dB re 1 µPa"

    @property
    def density_unit(self) -> str:
        return "dB re (full scale)²/Hz" if self.reference == FULL_SCALE else "dB re 1 µPa²/Hz"

    @property
    def title(self) -> str:
        return f"{self.site}, channel {self.channel}" + ", undated" * (self.clock == "none")


@dataclass(frozen=True)
class Source:
    """One channel of one recording."""

    placed: Placed
    series: Series
    rate_hz: int
    calibration: Calibration | None
    undated_s: int  # recordings without a time lie end to end, each from a whole minute

    @property
    def gain(self) -> float:
        """The part of the calibration that readings leave out."""
        return 10 ** (self.calibration.db / 10) if self.calibration else 1

    @property
    def has_curve(self) -> bool:
        return bool(self.calibration and self.calibration.curve)

    @property
    def band_hz(self) -> tuple[float, float]:
        """Of its broadband level."""
        top_hz, curve = self.rate_hz / 2, self.calibration and self.calibration.curve
        return (min(curve.hz[0], top_hz), min(curve.hz[-1], top_hz)) if curve else (0, top_hz)

    def epochs_s(self, times_s: Floats) -> Floats:
        """Times in the file, on the series' timeline."""
        if not (timing := self.placed.timing):
            return self.undated_s + times_s
        return np.array([timing.at(time_s).epoch_s for time_s in times_s.tolist()])


def sources(placed: Sequence[Placed]) -> Iterator[Source]:
    undated_s = Counter[Series]()
    for each in placed:
        if not (header := each.recording.header):
            continue
        timing = each.timing
        for channel in range(1, header.channels + 1):
            known = each.calibration[channel]
            clock = "none" if not timing else "UTC" if timing.is_utc else "recorder"
            series = Series(each.site, channel, reference(known), clock)
            yield Source(each, series, header.rate_hz, known, undated_s[series])
            if not timing:
                undated_s[series] += ceil(header.duration_s / MINUTE_S) * MINUTE_S


def file_stems(all_series: Sequence[Series]) -> dict[Series, str]:
    """Names that any system can hold, and that differ even where letter case does not count."""
    stems: dict[Series, str] = {}
    taken = Counter[str]()
    for series in sorted(all_series):
        site = re.sub(r"[^\w-]+", "-", series.site).strip("-")[-_LONGEST_NAME:] or "site"
        stem = f"{site}_ch{series.channel}" + "_full-scale" * (series.reference == FULL_SCALE)
        stem += {"UTC": "", "recorder": "_recorder-clock", "none": "_undated"}[series.clock]
        taken[stem.casefold()] += 1
        stems[series] = stem if taken[stem.casefold()] == 1 else f"{stem}({taken[stem.casefold()]})"
    return stems
