"""One day of a series, minute by minute, gathered from whichever files cover it."""

import pickle
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from seapam import Floats, Ints, Mask
from seapam.tools.recordings import DAY_S, intervals
from seapam_blacksea.levels.bands import BAND_63, BAND_125, Bands, decibels, millidecades
from seapam_blacksea.levels.gauge import MINUTE_S
from seapam_blacksea.levels.readings import Spans, broadband
from seapam_blacksea.levels.series import Series, Source


@dataclass(frozen=True)
class Day:
    """From its first minute with sound to its last. What is not known is NaN."""

    series: Series
    starts_s: Ints  # (minutes,)
    effort_s: Floats
    clipped: Mask
    levels_db: Floats  # (minutes, 3): broadband, 63 Hz and 125 Hz
    psd_db: Floats  # (minutes, bands)
    bands: Bands
    main_sources: list[Source | None]  # what each minute is mostly from


class Spool:
    """Holds clock minutes on disk, as files come in the order of their names and not of time."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._days: dict[Series, dict[int, list[tuple[Source, int]]]]
        self._days = defaultdict(lambda: defaultdict(list))

    def add(self, source: Source, minute: int, span: Spans) -> None:
        day = minute * MINUTE_S // DAY_S
        self._days[source.series][day].append((source, self._file.tell()))
        pickle.dump((minute, span), self._file)

    @property
    def series(self) -> list[Series]:
        return sorted(self._days)

    def extent(self, series: Series) -> tuple[int, int, int]:
        """The first and the last minute, and the highest sample rate."""
        days = self._days[series]
        first = min(minute for _, minute, _ in self._load(series, min(days)))
        last = max(minute for _, minute, _ in self._load(series, max(days)))
        return first, last, max(source.rate_hz for own in days.values() for source, _ in own)

    def days(self, series: Series) -> Iterator[Day]:
        return (_day(series, list(self._load(series, day))) for day in sorted(self._days[series]))

    def _load(self, series: Series, day: int) -> Iterator[tuple[Source, int, Spans]]:
        for source, offset in self._days[series][day]:
            self._file.seek(offset)
            minute, span = pickle.load(self._file)
            yield source, minute, span


def _day(series: Series, parts: list[tuple[Source, int, Spans]]) -> Day:
    """Power is averaged by effort, and a moment that several files hold is effort once."""
    first, last = min(part[1] for part in parts), max(part[1] for part in parts)
    bands, count = millidecades(max(part[0].rate_hz for part in parts)), last + 1 - first
    energy, weights = np.zeros((2, count, 3 + len(bands)))
    clipped, spans_s = np.zeros(count, bool), defaultdict(list)
    heard: dict[int, list[tuple[float, Source]]] = defaultdict(list)
    for source, minute, span in parts:
        row, heard_s = minute - first, float(span["heard_s"][0])
        watched = np.r_[span["bands"][0], np.full(BAND_125 + 1, np.nan)][[BAND_63, BAND_125]]
        power = np.r_[broadband(span, source.has_curve), watched, span["spectrum"][0]]
        energy[row, : len(power)] += np.nan_to_num(power) * (source.gain * heard_s)
        weights[row, : len(power)] += np.isfinite(power) * heard_s
        clipped[row] |= span["clipped"][0]
        start_s = float(source.epochs_s((span["start_s"] + span["end_s"]) / 2)[0])
        half_s = float((span["end_s"] - span["start_s"])[0]) / 2
        spans_s[row].append((start_s - half_s, start_s + half_s))
        heard[row].append((heard_s, source))
    effort_s = np.zeros(count)
    main: list[Source | None] = [None] * count
    for row, own in heard.items():
        effort_s[row] = min(sum(s for s, _ in own), intervals.covered(spans_s[row]), MINUTE_S)
        main[row] = max(own, key=lambda each: each[0])[1]
    mean = energy / np.maximum(weights, 1e-12)
    starts_s, psd_db = (
        (first + np.arange(count)) * MINUTE_S,
        decibels(mean[:, 3:] / bands.widths_hz),
    )
    return Day(series, starts_s, effort_s, clipped, decibels(mean[:, :3]), psd_db, bands, main)
