"""Which files there are for each day, going by their names."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from seapam import UsageError
from seapam.tools.pages import wording

_SUFFIXES = (".nc", ".tif", ".tiff")
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_]?)(\d\d)\2(\d\d)(?!\d)")
_LAYOUT = re.compile(r"(?<![a-z])([ns])(3125|6250)(?!\d)")
_VERSION = re.compile(r"-v(\d+(?:\.\d+)?)")
# NSIDC's polar stereographic grids, EPSG 3411 and 3412, for a copy that has lost its projection.
_USUAL_CRS = {
    pole: f"+proj=stere {origin} +a=6378273 +rf=298.279411123064 +units=m"
    for pole, origin in (("n", "+lat_0=90 +lat_ts=70 +lon_0=-45"), ("s", "+lat_0=-90 +lat_ts=-70"))
}


class GridFile(NamedTuple):
    rank: tuple[float, float, bool]  # the finer grid, the later version, then unrounded NetCDF
    path: Path
    usual_crs: str


def files_by_day(inputs: Iterable[Path]) -> tuple[dict[date, list[GridFile]], list[str]]:
    """Each day's files, best first, and the names of grids that hold no date."""
    by_day, undated = defaultdict(list), []
    inputs = list(inputs)
    for path in {
        os.path.realpath(path): path for given in inputs for path in _grids(given)
    }.values():
        if day := _day(path.stem):
            by_day[day].append(_described(path))
        else:
            undated.append(path.name)
    if not by_day:
        found = f" These have no date in their names: {wording.some(undated)}." if undated else ""
        raise UsageError(
            f"No daily ice grid was found in {wording.some(inputs)}. Give NetCDF or GeoTIFF files"
            f" named like asi-AMSR2-n6250-20200101-v5.4.nc; HDF files are not read.{found}"
        )
    return {day: sorted(by_day[day]) for day in sorted(by_day)}, undated


def _grids(given: Path) -> Iterator[Path]:
    if not given.exists():
        raise UsageError(f"The input {given} does not exist.")
    paths = sorted(given.rglob("[!.]*")) if given.is_dir() else [given]
    return (path for path in paths if path.suffix.lower() in _SUFFIXES and not path.is_dir())


def _day(stem: str) -> date | None:
    for year, _, month, day in _DATE.findall(stem):
        with suppress(ValueError):
            return date(int(year), int(month), int(day))
    return None


def _described(path: Path) -> GridFile:
    layout, version = (pattern.search(path.stem.lower()) for pattern in (_LAYOUT, _VERSION))
    cell_m = int(layout[2]) if layout else 25_000
    rank = cell_m, -float(version[1]) if version else 0, path.suffix.lower() != ".nc"
    return GridFile(rank, path, _USUAL_CRS[layout[1]] if layout else "")
