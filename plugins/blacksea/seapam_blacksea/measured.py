"""Sound levels in Python: those of a results folder, or of an array."""

import shutil
import tempfile
import warnings
import weakref
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from seapam import Floats, Line, Location, Outcome, Progress, Results, UsageError, silent
from seapam.tools.arrays import analyse_samples
from seapam.tools.recordings import read_calibration
from seapam.tools.tables import read_frame, storage
from seapam_blacksea.levels.writer import LEVELS_FILE, PSD_FILE, SPECTRA_FOLDER, STATISTICS_FILE
from seapam_blacksea.study import BLACKSEA

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_SOURCES_FILE = "sources.csv"
_SERIES = ("site", "channel", "instrument", "reference", "clock")
_SHOWN = ["site", "channel", "measure", "effort_s", "mean_db", "median_db", "max_db", "reference"]


@dataclass(frozen=True, repr=False)
class SoundLevels(Outcome):
    """How loud the sea was. Each level is in dB re its `reference`: 1 uPa or full scale."""

    folder: Path
    results: Results | None = None  # that it is a part of

    def levels(self) -> "pd.DataFrame":
        """The broadband level and each decidecade's, by file, channel and minute."""
        return read_frame(self._table(LEVELS_FILE))

    def statistics(self) -> "pd.DataFrame":
        """The mean and percentiles of the broadband, 63 Hz and 125 Hz levels, by site."""
        return read_frame(self._table(STATISTICS_FILE), text=["measure"])

    def psd(self) -> "pd.DataFrame":
        """The mean and percentiles of the spectral density, by site and frequency."""
        return read_frame(self._table(PSD_FILE))

    def sources(self) -> "pd.DataFrame":
        """How much of the time each source was heard, and the levels then, by site."""
        return read_frame(self._table(_SOURCES_FILE))

    def spectra(
        self,
        first_day: date | str | None = None,
        last_day: date | str | None = None,
        **series: str | int,
    ) -> "xr.Dataset":
        """Hybrid millidecade spectra in memory: `psd` by `time` and `frequency`, about 15 MB a day.

        Where there are several series, choose one by `site`, `channel`, `instrument`, `reference`
        or `clock`. The attribute `clock` says what `time` is: `UTC`, the `recorder`'s own in an
        unknown zone, or `none`, which gives seconds of audio.
        """
        import xarray as xr

        paths = self._one_series({key: str(value) for key, value in series.items()})
        first, last = (_as_in_names(day) for day in (first_day or date.min, last_day or date.max))
        if first_day or last_day:
            paths = [path for path in paths if first <= _day_of(path) <= last]
        if not paths:
            raise UsageError("There are no spectra on those days.")
        days = []
        for path in paths:
            with _open(path) as day:
                days.append(day.load())
        return xr.concat(
            days, "time", data_vars="all", join="outer", combine_attrs="drop_conflicts"
        )

    def lines(self) -> Iterator[Line]:
        yield self.statistics()[_SHOWN].to_string(index=False, max_rows=30)

    def _table(self, name: str) -> Path:
        return self.results.table_path(BLACKSEA.name, name) if self.results else self.folder / name

    def _one_series(self, wanted: dict[str, str]) -> list[Path]:
        """The daily files of the one series that has the wanted attributes."""
        by_stem = defaultdict(list)
        for path in sorted((self.folder / SPECTRA_FOLDER).glob("*.nc"), key=_day_of):
            by_stem[path.stem.rpartition("_")[0]].append(path)
        known = {}
        for stem, paths in sorted(by_stem.items()):
            with _open(paths[0]) as day:
                known[stem] = {k: day.attrs[k] for k in _SERIES}
        fitting = [stem for stem in known if wanted.items() <= known[stem].items()]
        if len(fitting) != 1:
            choices = (
                ", ".join(f"{k}={v!r}" for k, v in known[s].items()) for s in fitting or known
            )
            raise UsageError(
                f"Choose one series of spectra. There are: {'; '.join(choices) or 'none'}."
            )
        return by_stem[fitting[0]]


def read_levels(results: Results | Location) -> SoundLevels:
    """The sound levels in a results folder from `run`."""
    results = results if isinstance(results, Results) else Results(results)
    if BLACKSEA.name not in results.studies:
        raise UsageError(f"{results.folder} has no sound levels. Run `pam run blacksea` first.")
    return SoundLevels(results.folder / BLACKSEA.name, results)


def sound_levels(
    samples: ArrayLike,
    rate_hz: float,
    *,
    calibration: float | Location | None = None,
    model: Location | None = None,
    channel: int | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> SoundLevels:
    """The sound levels that `seapam.run` would give for this audio as a file.

    `samples` is as for `seapam.detect`. Full scale is 1 for floats, and the limit of the type for
    integers. `calibration` is the end-to-end dB re 1 µPa at full scale, or the path of a curve.
    Without it, levels are relative to full scale.
    """
    scratch = Path(tempfile.mkdtemp(prefix="pam-"))
    levels = SoundLevels(scratch / BLACKSEA.name)
    weakref.finalize(levels, shutil.rmtree, scratch, ignore_errors=True)
    analyse_samples(
        *(BLACKSEA, samples, rate_hz, scratch),
        model=model,
        channel=channel,
        calibration=read_calibration(calibration),
        workers=workers,
        progress=progress,
    )
    if not any(storage.read_rows(levels.folder / LEVELS_FILE)):
        raise UsageError("None of the audio can be measured: it is digital silence, or NaN.")
    _warn_of_pcm_counts(np.asarray(samples))
    return levels


def _warn_of_pcm_counts(samples: Floats) -> None:
    """Warn of 16-bit PCM that was cast to floats, which reads 90 dB too high."""
    some = samples[:: max(1, len(samples) // 1000)]
    if some.dtype.kind == "f" and (np.abs(some) > 1).any() and (some == some.round()).all():
        warnings.warn(
            "The samples look like PCM counts, but floats have a full scale of 1. Give them as"
            " integers, or divide them by full scale.",
            stacklevel=3,
        )


def _open(path: Path) -> "xr.Dataset":
    import xarray as xr

    day = xr.open_dataset(path, engine="h5netcdf", decode_timedelta=False)
    units = day["time"].encoding.get("units", "")
    day.attrs["clock"] = "UTC" if units.endswith("Z") else "recorder" if units else "none"
    return day


def _day_of(path: Path) -> int:
    return int(path.stem.rpartition("_")[2])


def _as_in_names(day: date | str) -> int:
    day = date.fromisoformat(day) if isinstance(day, str) else day
    return 10_000 * day.year + 100 * day.month + day.day
