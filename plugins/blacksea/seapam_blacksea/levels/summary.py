"""A series' statistics. Means are of power, and every minute weighs as much as its effort."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from math import ceil

import numpy as np

from seapam import Floats
from seapam.tools.recordings import FULL_SCALE
from seapam_blacksea.levels.bands import (
    BAND_63,
    BAND_125,
    decibels,
    decidecades,
    millidecades,
    nominal_hz,
)
from seapam_blacksea.levels.days import Day
from seapam_blacksea.levels.gauge import MINUTE_S
from seapam_blacksea.levels.series import Series

PSD_PERCENTILES = (1, 5, 50, 95, 99)
STEP_DB = 0.1

LEVEL_COLUMNS = (
    *("measure", "low_hz", "high_hz", "effort_s", "minutes", "clipped_minutes", "mean_db"),
    *("min_db", "background_db", "median_db", "p90_db", "max_db"),
)
PSD_COLUMNS = ("frequency_hz", "effort_s", "mean_db", *(f"p{n}_db" for n in PSD_PERCENTILES))

_LEVEL_PERCENTILES = (0, 10, 50, 90, 100)
_STEPS = 3200
_MOST_COLUMNS = 1000
_COLUMN_MINUTES = (1, 2, 5, 10, 20, 30, 60, 120, 180, 360, 720, 1440)


class Summary:
    """One series' statistics, added to day by day in memory that hardly grows."""

    def __init__(self, series: Series, first_minute: int, last_minute: int, rate_hz: int) -> None:
        self.series, self.bands = series, millidecades(rate_hz)
        self._lowest_db = -260 if series.reference == FULL_SCALE else -40
        self._histogram = np.zeros((_STEPS, len(self.bands)))  # seconds, by level and band
        self._used = slice(_STEPS, 0)
        self._levels: dict[tuple[str, float, float], list[Floats]] = defaultdict(list)
        least = (last_minute - first_minute + 1) / _MOST_COLUMNS
        per_column = next((n for n in _COLUMN_MINUTES if n >= least), 1440 * ceil(least / 1440))
        self.column_s = per_column * MINUTE_S
        self.start_s = first_minute // per_column * self.column_s
        columns = last_minute // per_column - first_minute // per_column + 1
        self._energy, self._effort_s = np.zeros((2, columns, 3 + len(self.bands)))

    def add(self, day: Day) -> None:
        """Add a day's minutes to the means, the histogram and the lists of levels."""
        columns, width = (day.starts_s - self.start_s) // self.column_s, len(self.bands)
        # Minute by minute, the arrays stay in the processor's cache.
        for column, effort_s, *parts_db in zip(
            columns.tolist(), day.effort_s.tolist(), day.levels_db, day.psd_db, strict=True
        ):
            levels_db = np.concatenate(parts_db)
            known = np.isfinite(levels_db)
            power = np.fmax(np.exp(levels_db * (np.log(10) / 10)), 0)
            self._energy[column, : len(known)] += power * effort_s
            self._effort_s[column, : len(known)] += known * effort_s
            if len(bands := known[3:].nonzero()[0]):
                steps = (levels_db[3:][bands] - self._lowest_db) / STEP_DB + 0.5
                steps = steps.clip(0, _STEPS - 1).astype(int)
                np.add.at(self._histogram.ravel(), steps * width + bands, effort_s)
                first, stop = self._used.start, self._used.stop
                self._used = slice(min(first, steps.min()), max(stop, steps.max() + 1))

        bands_hz = np.array([source.band_hz for source in day.main_sources])
        for low_hz, high_hz in {source.band_hz for source in day.main_sources}:
            has_band = (bands_hz == (low_hz, high_hz)).all(axis=1)
            self._keep(
                ("broadband", low_hz, high_hz), day, np.where(has_band, day.levels_db[:, 0], np.nan)
            )
        for column, band in enumerate((BAND_63, BAND_125), 1):
            low_hz, high_hz = decidecades(1000).edges_hz[band : band + 2].round(1)
            self._keep((f"{nominal_hz(band)} Hz", low_hz, high_hz), day, day.levels_db[:, column])

    def level_rows(self) -> Iterator[tuple[object, ...]]:
        """The rows of `statistics.csv`. Broadband levels over different bands have one each."""
        for measure in sorted(self._levels, key=lambda key: (key[0] != "broadband", *key[1:])):
            levels_db, effort_s, clipped = np.concatenate(self._levels[measure], axis=1)
            mean_db = decibels(np.average(10 ** (levels_db / 10), weights=effort_s))
            ranked_db = np.percentile(
                levels_db, _LEVEL_PERCENTILES, weights=effort_s, method="inverted_cdf"
            )
            counts = round(effort_s.sum(), 2), len(levels_db), int(clipped.sum())
            yield *measure, *counts, *np.r_[mean_db, ranked_db].round(2).tolist()

    @cached_property
    def psd_table(self) -> Floats:
        """(bands, PSD_COLUMNS). Percentiles are to the nearest STEP_DB. Add all days first."""
        effort_s = self._effort_s[:, 3:].sum(axis=0)
        mean_db = decibels(self._energy[:, 3:].sum(axis=0) / np.maximum(effort_s, 1e-12))
        lowest_db, so_far = self.distribution
        wanted_s = np.outer(effort_s, np.array(PSD_PERCENTILES) / 100 - 1e-9)
        steps = np.array(list(map(np.searchsorted, so_far, wanted_s))).T
        ranked_db = np.where(effort_s > 0, lowest_db + STEP_DB * steps, np.nan)
        return np.column_stack([self.bands.centres_hz, effort_s, mean_db, *ranked_db])

    @cached_property
    def distribution(self) -> tuple[float, Floats]:
        """The lowest level, and the seconds up to each step from it, as (bands, steps)."""
        seconds = self._histogram[self._used]
        for below, step in pairwise(seconds):  # in place, and faster than `cumsum` down columns
            step += below
        return self._lowest_db + STEP_DB * self._used.start, seconds.T

    def over_time(self) -> tuple[Floats, Floats]:
        """For each column of time, the three levels and the spectrum."""
        levels_db = np.empty(self._energy.shape, np.float32)
        for column_db, energy, effort_s in zip(
            levels_db, self._energy, self._effort_s, strict=True
        ):
            column_db[:] = decibels(
                energy / np.maximum(effort_s, 1e-12)
            )  # without large temporaries
        return levels_db[:, :3], levels_db[:, 3:]

    def _keep(self, measure: tuple[str, float, float], day: Day, levels_db: Floats) -> None:
        if (known := np.isfinite(levels_db)).any():
            self._levels[measure].append(np.array([levels_db, day.effort_s, day.clipped])[:, known])
