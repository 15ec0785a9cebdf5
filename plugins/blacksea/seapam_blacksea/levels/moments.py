"""`moments.nc`: the levels of every five seconds, in which to look for anomalies."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from seapam import Floats
from seapam_blacksea.levels.bands import Bands, decibels
from seapam_blacksea.levels.netcdf import FORMAT_VERSION, add_variable, as_text
from seapam_blacksea.levels.readings import Spans, broadband
from seapam_blacksea.levels.series import Source

FILE = "moments.nc"

_BATCH, _CHUNK = 16_384, 1024
_VARIABLES = {
    "source": ("i4", "The recording and channel, as a place along the sources"),
    "start_s": ("f8", "Seconds from the recording's first sample"),
    "duration_s": ("f4", "Length of the moment in seconds"),
    "heard_s": ("f4", "Seconds of it that were measured"),
    "spl_db": ("f4", "Broadband level, in dB re the source's reference"),
    "crest_db": ("f4", "The largest sample over the root mean square, in dB"),
    "band_db": ("f4", "Decidecade level, in dB re the source's reference"),
    "loudest_band_db": ("f4", "The same for the band's loudest second that starts in the moment"),
}


class MomentFile:
    def __init__(self, path: Path, sources: list[Source], bands: Bands) -> None:
        import h5netcdf

        self._file, self._bands = h5netcdf.File(path, "w"), len(bands)
        self._places = {id(source): place for place, source in enumerate(sources)}
        self._waiting: dict[str, list[Any]] = defaultdict(list)
        self._written = self._count = 0
        file = self._file
        file.attrs["format_version"] = FORMAT_VERSION
        file.dimensions = {"moment": None, "frequency": len(bands), "sources": len(sources)}
        add_variable(file, "frequency", ("frequency",), bands.centres_hz, "coordinate", units="Hz")
        for name, values in {
            "file": as_text([source.placed.recording.name for source in sources]),
            "channel": np.array([source.series.channel for source in sources], "i2"),
            "reference": as_text([source.series.reference for source in sources]),
        }.items():
            add_variable(file, name, ("sources",), values, "referenceInformation")
        for name, (kind, meaning) in _VARIABLES.items():
            dimensions = ("moment", "frequency")[: 1 + name.endswith("band_db")]
            chunks = (_CHUNK, max(1, len(bands)))[: len(dimensions)]
            file.create_variable(name, dimensions, kind, chunks=chunks).attrs["long_name"] = meaning

    def add(self, source: Source, moments: Spans) -> None:
        bands_db: Floats = np.full((2, len(moments), self._bands), np.nan)
        power = np.array([moments["bands"], moments["loudest"]], float) * source.gain
        bands_db[..., : power.shape[-1]] = decibels(power)
        values = (
            np.full(len(moments), self._places[id(source)]),
            moments["start_s"],
            moments["end_s"] - moments["start_s"],
            moments["heard_s"],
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
