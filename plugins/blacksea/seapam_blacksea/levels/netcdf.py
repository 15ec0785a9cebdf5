"""A day's hybrid millidecade spectra as NetCDF, laid out as MBARI's pbp writes them.

The HDF5 library does not recover from a failed write: closing the file then crashes the process.
So it writes through a Python file that never fails, and the error is raised outside the library.
"""

import io
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from seapam import Floats, Ints
from seapam.tools.recordings import DAY_S, FULL_SCALE, Instant
from seapam.tools.tables import storage
from seapam_blacksea.levels.bands import decibels
from seapam_blacksea.levels.days import Day
from seapam_blacksea.levels.gauge import MINUTE_S
from seapam_blacksea.levels.series import ChannelSource

FORMAT_VERSION = 1

_UNEVALUATED, _QUESTIONABLE, _BAD = 2, 3, 4
_EPOCH = "seconds since 1970-01-01T00:00:00"
_CLOCKS = {
    "UTC": {"units": f"{_EPOCH}Z", "standard_name": "time"},
    "recorder": {
        "units": _EPOCH,
        "standard_name": "time",
        "comment": "By the recorder's clock, whose time zone is not known. It may not be UTC.",
    },
    "none": {
        "units": "s",
        "comment": "The recordings have no known time, and lie end to end: see file and start_s.",
    },
}


class NetcdfWriter:
    """A new NetCDF file. `file` is its `h5netcdf.File`."""

    def __init__(self, path: Path) -> None:
        import h5netcdf

        self._path, self._disk = path, _UnfailingFile(path, "w+")
        self.file = h5netcdf.File(self._disk, "w")

    def check(self) -> None:
        """Raise the error of any write that has failed. Until then, later ones fill memory."""
        if self._disk.error:
            with storage.writing_to(self._path.parent):
                raise self._disk.error

    def close(self) -> None:
        if not self._disk.closed:
            with self._disk:
                self.file.close()
            self.check()


class _UnfailingFile(io.FileIO):
    """After a failed write, it holds what is written in memory, where HDF5 can read it back."""

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(path, mode)
        self.error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []  # by offset, oldest first

    def write(self, data: Any) -> int:
        content, offset = memoryview(data).cast("B"), self.tell()
        written = 0
        try:
            while written < len(content) and not self.error:
                written += super().write(content[written:])
        except OSError as error:
            self.error = error.with_traceback(None)
        if self.error:
            self._unwritten.append((offset, bytes(content)))
            self.seek(offset + len(content))
        return len(content)

    def readinto(self, buffer: Any) -> int:
        target, start = memoryview(buffer).cast("B"), self.tell()
        count = super().readinto(target) or 0
        target[count:] = bytes(len(target) - count)  # HDF5 expects zeros beyond the end
        for offset, content in self._unwritten:
            first, stop = max(offset, start), min(offset + len(content), start + len(target))
            if first < stop:
                target[first - start : stop - start] = content[first - offset : stop - offset]
        return len(target)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error.with_traceback(None)
            return 0


def add_variable(
    file: Any, name: str, dimensions: tuple[str, ...], values: Any, kind: str, **attributes: Any
) -> None:
    """Add a variable with its attributes. `kind` is its coverage_content_type."""
    is_measured = np.asarray(values).dtype.kind == "f" and name not in dimensions
    fill = {"fillvalue": np.nan} if is_measured else {}
    packing = {"compression": "gzip", "compression_opts": 1} if len(dimensions) > 1 else {}
    variable = file.create_variable(name, dimensions, data=values, **fill, **packing)
    variable.attrs.update(attributes, coverage_content_type=kind)


def as_text(texts: Iterable[str]) -> Any:
    import h5py

    return np.array([_storable(text) for text in texts], h5py.string_dtype())


def write_day(folder: Path, stem: str, day: Day) -> None:
    """Write one day of one series as a NetCDF file in the folder."""
    series, first_s = day.series, int(day.starts_s[0])
    date = f"{Instant(first_s, True).reading:%Y%m%d}"
    name = f"{stem}_{first_s // DAY_S + 1 if series.clock == 'none' else date}.nc"
    sources = list({id(source): source for source in day.main_sources}.values())
    grid = ("time", "frequency")
    flags = np.where(day.clipped, _QUESTIONABLE, _UNEVALUATED).astype(np.int8)[:, None]
    flags = np.where(np.isnan(day.psd_db), np.int8(_BAD), flags)
    starts_s = np.arange(first_s, day.starts_s[-1] + 1, MINUTE_S, dtype=np.int64)
    folder.mkdir(exist_ok=True)
    with closing(NetcdfWriter(folder / name)) as writer:
        file = writer.file
        file.dimensions = {"time": len(starts_s), "frequency": len(day.bands)}
        file.attrs.update({k: _storable(v) for k, v in _globals(day, sources).items()})
        file.attrs["format_version"] = FORMAT_VERSION
        clock = {"long_name": "Start of the minute", **_CLOCKS[series.clock]}
        add_variable(file, "time", ("time",), starts_s, "coordinate", **clock)
        add_variable(
            *(file, "frequency", ("frequency",), day.bands.centres_hz.astype("f4"), "coordinate"),
            units="Hz",
            standard_name="sound_frequency",
            long_name="Centre of the hybrid millidecade band",
        )
        _add_psd(file, day)
        add_variable(
            *(
                file,
                "effort",
                ("time",),
                _all_minutes(day, day.effort_s, 0, "f4"),
                "qualityInformation",
            ),
            units="seconds",
            long_name="Audio used in the minute",
        )
        sensitivity_db = _sensitivity_db(day, sources)
        add_variable(
            *(file, "sensitivity", grid[2 - sensitivity_db.ndim :], sensitivity_db),
            "auxiliaryInformation",
            units="dB",
            long_name="End-to-end sensitivity, dB re full scale per µPa, already applied",
        )
        add_variable(
            *(file, "quality_flag", grid, _all_minutes(day, flags, _BAD, "i1")),
            "qualityInformation",
            long_name="Data quality: a clipped minute is questionable, and a missing value bad",
            flag_values=np.arange(1, 5, dtype=np.int8),
            flag_meanings="good not_evaluated questionable bad",
        )
        if series.clock == "none":
            _add_origins(file, day)


def _add_psd(file: Any, day: Day) -> None:
    """Add the spectra, uncompressed: compression would be slow, and save little.

    Minutes that are never written take no room.
    """
    chunk = 1, len(day.bands)
    psd = file.create_variable("psd", ("time", "frequency"), "f4", chunks=chunk, fillvalue=np.nan)
    psd[_rows(day)] = day.psd_db
    psd.attrs.update(
        units="dB",
        long_name=f"Mean power spectral density, {day.series.density_unit}",
        reference=day.series.reference,
        coverage_content_type="physicalMeasurement",
    )
    if day.series.reference != FULL_SCALE:
        psd.attrs["standard_name"] = "sound_intensity_in_water"


def _rows(day: Day) -> Ints:
    return (day.starts_s - day.starts_s[0]) // MINUTE_S


def _all_minutes(day: Day, values: Any, missing: object, kind: str) -> Any:
    """The values for every minute from the first to the last, with `missing` in the gaps."""
    rows = _rows(day)
    spread = np.full((rows[-1] + 1, *np.shape(values[0])), missing, kind)
    spread[rows] = values
    return spread


def _globals(day: Day, sources: list[ChannelSource]) -> dict[str, str]:
    """The file's global attributes."""
    series = day.series
    found = {
        "Conventions": "COARDS, CF-1.6, ACDD-1.3",
        "title": f"Hybrid millidecade spectra: {series.title}, in {series.density_unit}",
        "summary": "Means over each minute of 1 s Hann windows that overlap by half.",
        "site": series.site,
        "channel": str(series.channel),
        "reference": series.reference,
        "calibration": _listed(s.calibration.text for s in sources if s.calibration) or "none",
        "instrument": _listed(source.placed.recorder for source in sources) or "unknown",
        "time_coverage_resolution": f"P{MINUTE_S}S",
    }
    if series.clock != "none":
        span_s = int(day.starts_s[0]), int(day.starts_s[-1]) + MINUTE_S
        start, end = (Instant(time_s, series.clock == "UTC").text() for time_s in span_s)
        found |= {"time_coverage_start": start, "time_coverage_end": end}
    rows = (source.placed.deployment for source in sources)
    places = sorted({f"{r.latitude} {r.longitude}" for r in rows if r and r.latitude is not None})
    if places:
        shape = "MULTIPOINT" if len(places) > 1 else "POINT"
        found["geospatial_bounds"] = f"{shape} ({', '.join(places)})"
    return found


def _sensitivity_db(day: Day, sources: list[ChannelSource]) -> Floats:
    """The sensitivity: one value, one by frequency or, if it changed, one by minute too."""
    centres_hz = day.bands.centres_hz
    used = {
        s.calibration: -decibels(s.calibration.gains(centres_hz)) for s in sources if s.calibration
    }
    if not used:
        return np.array(np.nan)
    if len(used) > 1:
        by_minute = [
            used[calibration] for source in day.main_sources if (calibration := source.calibration)
        ]
        return _all_minutes(day, by_minute, np.nan, "f4")
    [(only, values)] = used.items()
    return values if only.curve else np.array(-float(only.db))


def _add_origins(file: Any, day: Day) -> None:
    names = as_text(_all_minutes(day, [s.placed.recording.name for s in day.main_sources], "", "O"))
    starts_s = _all_minutes(
        day, day.starts_s - [s.undated_s for s in day.main_sources], np.nan, "f8"
    )
    kind = "referenceInformation"
    add_variable(file, "file", ("time",), names, kind, long_name="Recording")
    add_variable(file, "start_s", ("time",), starts_s, kind, long_name="Seconds into the recording")


def _listed(texts: Iterable[str]) -> str:
    return "; ".join(sorted(set(filter(None, texts))))


def _storable(text: str) -> str:
    """The text as valid UTF-8, which a file's name need not be."""
    return text.encode("utf-8", "backslashreplace").decode()
