"""`moments.nc`: the levels of every five seconds, for the levels by source and for anomalies."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, chain, pairwise, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seapam import Floats
from seapam.tools.recordings import intervals
from seapam_blacksea.levels.bands import Bands, decibels
from seapam_blacksea.levels.netcdf import FORMAT_VERSION, NetcdfWriter, add_variable, as_text
from seapam_blacksea.levels.readings import Span
from seapam_blacksea.levels.series import ChannelSource, Series

FILE = "moments.nc"

_BATCH, _CHUNK = 4096, 1024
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
    """Moments of one series at one sample rate, in order of file and time."""

    files: dict[str, range]  # the rows of each
    series: Series
    rate_hz: int
    start_s: Floats
    duration_s: Floats
    heard_s: Floats
    counted_s: Floats
    levels_db: Floats  # (moments, 1 + bands): broadband, then each decidecade


class MomentFile:
    """The writer of `moments.nc`, which takes moments in batches."""

    def __init__(self, path: Path, sources: list[ChannelSource], bands: Bands) -> None:
        self._writer = NetcdfWriter(path)
        self._file = self._writer.file
        self._places = {id(source): place for place, source in enumerate(sources)}
        self._pending: list[tuple[float, ...]] = []  # the moments that wait to be written
        self._powers = np.zeros((2, _BATCH, len(bands)), np.float32)
        self._written = 0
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

    def add(self, source: ChannelSource, moments: list[Span], was_listened_to: bool) -> None:
        place, gain, has_curve = self._places[id(source)], source.gain, source.has_curve
        are_new = self._claim(source, moments) if was_listened_to else [False] * len(moments)
        for moment, is_new in zip(moments, are_new, strict=True):
            powers = self._powers[:, len(self._pending)]
            powers[:, : len(moment.bands)] = moment.bands, moment.detail
            times_s = moment.start_s, moment.end_s - moment.start_s, moment.heard_s
            levels = moment.broadband(has_curve), moment.peak**2, moment.variance
            self._pending.append((gain, place, *times_s, moment.heard_s * is_new, *levels))
            if len(self._pending) == _BATCH:
                self.flush()

    def flush(self) -> None:
        """Write the pending moments."""
        if not self._pending:
            return
        gains, *plain, broadband, peaks, variances = np.transpose(self._pending)
        values = (
            *plain,
            decibels(broadband * gains),
            decibels(peaks) - decibels(variances),
            *decibels(self._powers[:, : len(gains)] * gains[:, None]),
        )
        self._file.resize_dimension("moment", self._written + len(gains))
        for (name, (kind, _)), column in zip(_VARIABLES.items(), values, strict=True):
            self._file[name][self._written : self._written + len(column)] = column.astype(kind)
        self._writer.check()
        self._written += len(gains)
        self._pending.clear()
        self._powers[:] = 0

    def close(self) -> None:
        self._writer.close()

    def _claim(self, source: ChannelSource, moments: list[Span]) -> list[bool]:
        """Whether each moment's time is new to its series. That time is then marked as counted."""
        counted, are_new, spans_s = self._counted[source.series], [], []
        for start_s, end_s in map(source.interval_s, moments):
            middle_s = (start_s + end_s) / 2
            earlier = bisect_right(counted, (middle_s, np.inf))
            are_new.append(not earlier or middle_s >= counted[earlier - 1][1])
            if are_new[-1]:
                spans_s.append((round(start_s, 3), round(end_s, 3)))
        for span_s in intervals.union(spans_s):
            insort(counted, span_s)
        return are_new


def band_count(path: Path) -> int:
    import h5py

    with h5py.File(path) as file:
        return len(file["frequency"])


def read(path: Path) -> Iterator[Stored]:
    """The stored moments, in batches that each have one series and sample rate."""
    import h5py

    with h5py.File(path) as file:
        names, sites, *texts = (file[name].asstr()[:] for name in ("file", *_TEXTS))
        series = list(
            map(Series._make, zip(sites, file["channel"][:].tolist(), *texts, strict=True))
        )
        kinds = list(zip(series, file["sample_rate"][:].tolist(), strict=True))
        for first in range(0, len(file["source"]), _BATCH):
            part = slice(first, first + _BATCH)
            columns = [file[name][part].astype(float) for name in Stored._fields[3:-1]]
            columns.append(
                np.column_stack([file["spl_db"][part], file["band_db"][part]]).astype(float)
            )
            alike: dict[tuple[Series, int], dict[str, list[int]]] = {}
            for row, place in enumerate(file["source"][part].tolist()):
                alike.setdefault(kinds[place], {}).setdefault(names[place], []).append(row)
            for kind, by_file in alike.items():
                rows = list(chain.from_iterable(by_file.values()))
                ends = pairwise(accumulate(map(len, by_file.values()), initial=0))
                files = dict(zip(by_file, starmap(range, ends), strict=True))
                yield Stored(files, *kind, *(column[rows] for column in columns))
