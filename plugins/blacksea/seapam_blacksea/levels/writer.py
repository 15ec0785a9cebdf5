"""From readings to the study's files."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from seapam import Detection
from seapam.tools.pages import phrases
from seapam.tools.recordings import HOUR_S, PlacedRecording
from seapam.tools.tables import storage
from seapam_blacksea.levels import moments, summary
from seapam_blacksea.levels.bands import decibels, decidecades, nominal_hz
from seapam_blacksea.levels.by_source import by_series, cells
from seapam_blacksea.levels.days import Spool
from seapam_blacksea.levels.gauge import MINUTE_S
from seapam_blacksea.levels.netcdf import write_day
from seapam_blacksea.levels.pictures import draw
from seapam_blacksea.levels.readings import Reading, Span, joined
from seapam_blacksea.levels.series import ChannelSource, Series, file_stems, sources

_SHOWN = 4

LEVELS_FILE, SPECTRA_FOLDER = "levels.csv", "spectra"
STATISTICS_FILE, PSD_FILE = "statistics.csv", "psd.csv"

_LEVEL_COLUMNS = (
    *("file", "channel", "start_s", "duration_s", "start_time", "spl_db", "reference"),
    *("low_hz", "high_hz", "effort_s", "clipped"),
)
_ALWAYS_DRAWN = 24  # of further series, only those with an hour of effort
_LEAST_RATE_HZ = 300  # so that the table always has the 125 Hz band
_HELD_S = 300  # longer than any chunk, within which the channels come one after another


def remarks(
    levels: Sequence[tuple[Series, dict[str, Any]]], used: Sequence[ChannelSource]
) -> dict[str, str]:
    """The lines that a run prints about levels, by heading. `levels` are the statistics' rows."""
    broad = [(series, row) for series, row in levels if row["measure"] == "broadband"]
    means = [
        f"{series.title}: mean {row['mean_db']:.1f}, background {row['background_db']:.1f}"
        f" {series.unit}, from {row['low_hz']:g} to {row['high_hz']:g} Hz"
        for series, row in broad
    ]
    more = [f"and {len(means) - _SHOWN:,} more"] if len(means) > _SHOWN else []
    lines = {"Levels": "\n".join(means[:_SHOWN] + more) or "nothing could be measured"}
    if sites := {source.series.site for source in used if not source.calibration}:
        lines["Uncalibrated"] = (
            f"Levels at {phrases.some(sorted(sites))} are relative to full scale, not to 1 µPa."
            " Give --calibration, or calibration_db in --deployments."
        )
    curves = {
        f"{known.text} covers {known.curve.hz[0]:g} to {known.curve.hz[-1]:g} Hz"
        for known in {source.calibration for source in used}
        if known and known.curve
    }
    if curves:
        lines["Curve"] = (
            f"{phrases.some(sorted(curves))}. Nothing is extrapolated: other frequencies have no"
            " level, and no part in the broadband one."
        )
    if clipped := sum(row["clipped_minutes"] for _, row in broad):
        lines["Clipped"] = (
            f"{phrases.counted(clipped, 'minute')} reached full scale. Such levels are flagged:"
            " the broadband one is too low, and distortion raises others."
        )
    return lines


@contextmanager
def open_level_writer(folder: Path, placed: Sequence[PlacedRecording]) -> Iterator["LevelWriter"]:
    with ExitStack() as stack, tempfile.TemporaryFile(dir=folder) as file:
        yield LevelWriter(folder, list(sources(placed)), Spool(file), stack)


class LevelWriter:
    """Takes each chunk's readings, and writes the tables, spectra and pictures of levels."""

    def __init__(
        self, folder: Path, all_sources: list[ChannelSource], spool: Spool, stack: ExitStack
    ) -> None:
        self._folder, self._stack = folder, stack
        self._sources = {(s.placed.recording.name, s.series.channel): s for s in all_sources}
        bands = decidecades(max([_LEAST_RATE_HZ, *(source.rate_hz for source in all_sources)]))
        self._band_columns = [f"band_{nominal_hz(band)}_db" for band in range(len(bands))]
        self._add_row = self._table(LEVELS_FILE, (*_LEVEL_COLUMNS, *self._band_columns))
        self._spool = spool
        self._moments = moments.MomentFile(folder / moments.FILE, all_sources, bands)
        stack.enter_context(closing(self._moments))
        self._calls: dict[tuple[str, int], list[Detection]] = defaultdict(list)
        # A minute may go on in the next chunk, so the file's latest are held back.
        self._minutes: dict[tuple[int, int], Span] = {}  # by minute and channel
        self._clock_minutes: dict[tuple[int, int], Span] = {}
        self._file = ""
        self._used: dict[int, ChannelSource] = {}

    def add(
        self, placed: PlacedRecording, channel: int, reading: str, calls: Sequence[Detection] | None
    ) -> None:
        """Take the reading of one channel of one chunk, and the calls found in it."""
        source = self._sources[placed.recording.name, channel]
        parsed = Reading.parse(reading, source.rate_hz)
        if not parsed.moments:
            return
        if placed.recording.name != self._file:
            self._write_until(np.inf)
            self._file = placed.recording.name
        self._write_until(parsed.moments[0].start_s - _HELD_S)
        self._used[id(source)] = source
        for span in parsed.minutes:
            _gather(self._minutes, channel, span, span.start_s)
        for span in parsed.clock_minutes:
            _gather(self._clock_minutes, channel, span, source.epoch_s(span.middle_s))
        self._moments.add(source, parsed.moments, calls is not None)
        self._calls[placed.recording.name, channel] += calls or ()

    def finish(self) -> dict[str, str]:
        """Write the statistics, spectra and pictures. Returns the remarks to print."""
        self._write_until(np.inf)
        self._moments.flush()
        self._moments.close()
        by_source = by_series(self._folder, self._calls)
        add_level = self._table(STATISTICS_FILE, (*Series._fields, *summary.LEVEL_COLUMNS))
        add_psd = self._table(PSD_FILE, (*Series._fields, *summary.PSD_COLUMNS))
        levels = []
        for index, (series, stem) in enumerate(file_stems(self._spool.series).items()):
            whole = summary.Summary(series, *self._spool.extent(series))
            for day in self._spool.days(series):
                write_day(self._folder / SPECTRA_FOLDER, stem, day)
                whole.add(day)
                del day  # before the next is gathered
            for row in whole.level_rows():
                add_level((*series, *row))
                levels.append((series, dict(zip(summary.LEVEL_COLUMNS, row, strict=True))))
            for band in cells(whole.psd_table[whole.psd_table[:, 1] > 0]):
                add_psd((*series, *band))
            if index < _ALWAYS_DRAWN or whole.psd_table[:, 1].max() >= HOUR_S:
                draw(self._folder, stem, whole, by_source[series].levels_db())
        return remarks(levels, list(self._used.values()))

    def _table(self, name: str, columns: Sequence[str]) -> Callable[[Iterable[object]], None]:
        return self._stack.enter_context(storage.table_writer(self._folder / name, columns))

    def _write_until(self, time_s: float) -> None:
        """Write the minutes of the current file that end by this time."""
        for minute, channel in sorted(self._minutes):
            if (minute + 1) * MINUTE_S <= time_s:
                source = self._sources[self._file, channel]
                self._add_row(self._row(source, self._minutes.pop((minute, channel))))
        for (minute, channel), span in list(self._clock_minutes.items()):
            if span.end_s < time_s:
                self._spool.add(self._sources[self._file, channel], minute, span)
                del self._clock_minutes[minute, channel]

    def _row(self, source: ChannelSource, minute: Span) -> tuple[object, ...]:
        placed, start_s = source.placed, int(minute.start_s // MINUTE_S) * MINUTE_S
        duration_s = round(min(MINUTE_S, placed.recording.duration_s - start_s), 6)
        power = np.concatenate([[minute.broadband(source.has_curve)], minute.bands])
        spl_db, *bands_db = cells(decibels(power * source.gain))
        return (
            *(placed.recording.name, source.series.channel, start_s, duration_s),
            *(placed.time_text(start_s), spl_db, source.series.reference, *source.band_hz),
            *(round(minute.heard_s, 3), minute.clipped),
            *bands_db,
            *[None] * (len(self._band_columns) - len(bands_db)),
        )


def _gather(held: dict[tuple[int, int], Span], channel: int, span: Span, time_s: float) -> None:
    """Join a span to the part of its minute that is already held."""
    key = int(time_s // MINUTE_S), channel
    held[key] = joined(held[key], span) if key in held else span
