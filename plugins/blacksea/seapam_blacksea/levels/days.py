"""One day of a series, minute by minute, gathered from whichever files cover it."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from seapam import Floats, Ints, Mask
from seapam.tools.recordings import DAY_S, intervals
from seapam_blacksea.levels.bands import BAND_63, BAND_125, Bands, decibels, millidecades
from seapam_blacksea.levels.gauge import MINUTE_S
from seapam_blacksea.levels.readings import Span
from seapam_blacksea.levels.series import ChannelSource, Series


@dataclass(frozen=True)
class Day:
    """One day's minutes that have sound. What is not known is NaN."""

    series: Series
    starts_s: Ints  # (minutes,)
    effort_s: Floats
    clipped: Mask
    levels_db: Floats  # (minutes, 3): broadband, 63 Hz and 125 Hz
    psd_db: Floats  # (minutes, bands), in float32
    bands: Bands
    main_sources: list[ChannelSource]  # what each minute is mostly from


class Spool:
    """Holds clock minutes on disk, as files come in the order of their names and not of time."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._days: dict[Series, dict[int, list[tuple[int, ChannelSource, int]]]]
        self._days = defaultdict(lambda: defaultdict(list))

    def add(self, source: ChannelSource, minute: int, span: Span) -> None:
        day = minute * MINUTE_S // DAY_S
        self._days[source.series][day].append((minute, source, self._file.tell()))
        pickle.dump(span, self._file)

    @property
    def series(self) -> list[Series]:
        return sorted(self._days)

    def extent(self, series: Series) -> tuple[int, int, int]:
        """The first and the last minute, and the highest sample rate."""
        parts = [part for of_day in self._days[series].values() for part in of_day]
        minutes = [minute for minute, _, _ in parts]
        return min(minutes), max(minutes), max(source.rate_hz for _, source, _ in parts)

    def days(self, series: Series) -> Iterator[Day]:
        """A series' days in order, each with its minutes merged across files."""
        for _, parts in sorted(self._days[series].items()):
            by_minute = defaultdict(list)
            for minute, source, offset in sorted(parts, key=lambda part: part[0]):
                by_minute[minute].append((source, offset))
            bands = millidecades(max(source.rate_hz for _, source, _ in parts))
            effort_s, clipped = np.empty(len(by_minute)), np.empty(len(by_minute), bool)
            levels_db, main = np.empty((len(by_minute), 3)), []
            psd_db = np.empty((len(by_minute), len(bands)), np.float32)
            for row, of_minute in enumerate(by_minute.values()):
                measured = _minute(self._load(of_minute), bands)
                effort_s[row], clipped[row], levels_db[row], psd_db[row], source = measured
                main.append(source)
            starts_s = np.array(list(by_minute)) * MINUTE_S
            yield Day(series, starts_s, effort_s, clipped, levels_db, psd_db, bands, main)

    def _load(self, parts: list[tuple[ChannelSource, int]]) -> Iterator[tuple[ChannelSource, Span]]:
        for source, offset in parts:
            self._file.seek(offset)
            yield source, pickle.load(self._file)


def _minute(
    parts: Iterable[tuple[ChannelSource, Span]], bands: Bands
) -> tuple[float, bool, list[float], Floats, ChannelSource]:
    """One minute's effort, clipping, levels, spectrum and main source.

    Power is averaged by effort. Time that several files hold counts once as effort.
    """
    energy, weights = np.zeros((2, 3 + len(bands)))
    efforts, spans_s, clipped = [], [], False
    for source, span in parts:
        monitored = [span.bands[n] if n < len(span.bands) else np.nan for n in (BAND_63, BAND_125)]
        power = np.concatenate([[span.broadband(source.has_curve), *monitored], span.detail])
        energy[: len(power)] += np.fmax(power, 0) * (source.gain * span.heard_s)
        weights[: len(power)] += np.isfinite(power) * span.heard_s
        efforts.append((span.heard_s, source))
        spans_s.append(source.interval_s(span))
        clipped |= span.clipped
    weights[3:] *= bands.widths_hz
    levels_db = decibels(energy / (weights + 1e-300))
    effort_s = min(sum(part_s for part_s, _ in efforts), intervals.covered(spans_s), MINUTE_S)
    main = max(efforts, key=lambda each: each[0])[1]
    return effort_s, clipped, levels_db[:3].tolist(), levels_db[3:].astype(np.float32), main
