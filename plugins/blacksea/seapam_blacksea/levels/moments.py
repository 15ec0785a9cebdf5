"""`moments.nc`: the levels of every five seconds, for the levels by source and for anomalies."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seapam import Floats, Mask
from seapam.tools.recordings import intervals
from seapam_blacksea.levels.bands import Bands, decibels
from seapam_blacksea.levels.netcdf import FORMAT_VERSION, add_variable, as_text
from seapam_blacksea.levels.readings import Spans, broadband
from seapam_blacksea.levels.series import Series, Source

FILE = "moments.nc"

_BATCH, _CHUNK = 16_384, 1024
_TEXTS = ("site", "reference", "clock", "recorder")
_VARIABLES = {
    "source": ("i4", "The recording and channel, as a place along the sources"),
    "start_s": ("f8", "Seconds from the recording's first sample"),
    "duration_s": ("f4", "Length of the moment in seconds"),
    "heard_s": ("f4", "Seconds of it that were measured"),
    "counted_s": ("f4", "The same, or 0 if it was not listened to or another file has its time"),
    "spl_db": ("f4", "Broadband level, in dB re the source's reference"),
    "crest_db": ("f4", "The largest sample over the root mean square, in dB"),
    "band_db": ("f4", "Decidecade level, in dB re the source's reference"),
    "loudest_band_db": ("f4", "The same for the band's loudest second that starts in the moment"),
}


class Stored(NamedTuple):
    """Consecutive moments of one channel of one recording."""

    file: str
    series: Series
    rate_hz: int
    start_s: Floats
    duration_s: Floats
    heard_s: Floats
    counted_s: Floats
    levels_db: Floats  # (moments, 1 + bands): broadband, then each decidecade


class MomentFile:
    def __init__(self, path: Path, sources: list[Source], bands: Bands) -> None:
        import h5netcdf

        self._file, self._bands = h5netcdf.File(path, "w"), len(bands)
        self._places = {id(source): place for place, source in enumerate(sources)}
        self._waiting: dict[str, list[Any]] = defaultdict(list)
        self._written = self._count = 0
        self._counted: dict[Series, list[tuple[float, float]]] = defaultdict(list)  # in time order
        file = self._file
        file.attrs["format_version"] = FORMAT_VERSION
        file.dimensions = {"moment": None, "frequency": len(bands), "sources": len(sources)}
        add_variable(file, "frequency", ("frequency",), bands.centres_hz, "coordinate", units="Hz")
        for name, values in {
            "file": as_text([source.placed.recording.name for source in sources]),
            "channel": np.array([source.series.channel for source in sources], "i2"),
            "sample_rate": np.array([source.rate_hz for source in sources], "i4"),
            **{name: as_text([getattr(s.series, name) for s in sources]) for name in _TEXTS},
        }.items():
            add_variable(file, name, ("sources",), values, "referenceInformation")
        for name, (kind, meaning) in _VARIABLES.items():
            dimensions = ("moment", "frequency")[: 1 + name.endswith("band_db")]
            chunks = (_CHUNK, max(1, len(bands)))[: len(dimensions)]
            file.create_variable(name, dimensions, kind, chunks=chunks).attrs["long_name"] = meaning

    def add(self, source: Source, moments: Spans, was_listened_to: bool) -> None:
        bands_db: Floats = np.full((2, len(moments), self._bands), np.nan)
        power = np.array([moments["bands"], moments["loudest"]], float) * source.gain
        bands_db[..., : power.shape[-1]] = decibels(power)
        values = (
            np.full(len(moments), self._places[id(source)]),
            moments["start_s"],
            moments["end_s"] - moments["start_s"],
            moments["heard_s"],
            moments["heard_s"] * (was_listened_to and self._claim(source, moments)),
            decibels(broadband(moments, source.has_curve) * source.gain),
            decibels(moments["peak"] ** 2) - decibels(moments["variance"]),
            *bands_db,
        )
        for name, own in zip(_VARIABLES, values, strict=True):
            self._waiting[name].append(own)
        self._count += len(moments)
        if self._count - self._written >= _BATCH:
            self.flush()

    def flush(self) -> None:
        self._file.resize_dimension("moment", self._count)
        for name, parts in self._waiting.items():
            self._file[name][self._written : self._count] = np.concatenate(parts).astype(
                _VARIABLES[name][0]
            )
        self._written = self._count
        self._waiting.clear()

    def close(self) -> None:
        self._file.close()

    def _claim(self, source: Source, moments: Spans) -> Mask:
        """The moments whose time no other file has been counted for. From now on, none will be."""
        halves_s = (moments["end_s"] - moments["start_s"]) / 2
        middles_s = source.epochs_s(moments["start_s"] + halves_s)
        counted = self._counted[source.series]
        earlier = [bisect_right(counted, (middle_s, np.inf)) for middle_s in middles_s.tolist()]
        is_new = middles_s >= [counted[n - 1][1] if n else -np.inf for n in earlier]
        spans_s = np.column_stack([middles_s - halves_s, middles_s + halves_s])[is_new].round(3)
        for span_s in intervals.union(map(tuple, spans_s.tolist())):
            insort(counted, span_s)
        return is_new


def band_count(path: Path) -> int:
    import h5py

    with h5py.File(path) as file:
        return len(file["frequency"])


def read(path: Path) -> Iterator[Stored]:
    import h5py

    with h5py.File(path) as file:
        names, sites, *texts = (file[name].asstr()[:] for name in ("file", *_TEXTS))
        series = list(
            map(Series._make, zip(sites, file["channel"][:].tolist(), *texts, strict=True))
        )
        rates_hz = file["sample_rate"][:].tolist()
        for first in range(0, len(file["source"]), _BATCH):
            part = slice(first, first + _BATCH)
            places = file["source"][part]
            columns = [file[name][part].astype(float) for name in Stored._fields[3:-1]]
            columns.append(
                np.column_stack([file["spl_db"][part], file["band_db"][part]]).astype(float)
            )
            order = np.argsort(places, kind="stable")
            for own in np.split(order, np.flatnonzero(np.diff(places[order])) + 1):
                place = places[own[0]]
                yield Stored(
                    names[place], series[place], rates_hz[place], *(c[own] for c in columns)
                )
