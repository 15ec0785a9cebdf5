"""The ice at one position, day by day."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import groupby
from math import inf, isnan, nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seapam import PamError, Progress, Step, UsageError, silent
from seapam.tools.pages import phrases
from seapam_bowhead.ice.grids import BadGrid, open_grid
from seapam_bowhead.ice.measuring import OffGrid, Place, Sea, Sighting, measure
from seapam_bowhead.ice.table import IceDay

_SUFFIXES = (".nc", ".tif", ".tiff")
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_]?)(\d\d)\2(\d\d)(?!\d)")
_LAYOUT = re.compile(r"(?<![a-z])([ns])(3125|6250)(?!\d)")
_VERSION = re.compile(r"-v(\d+(?:\.\d+)?)")

# NSIDC's polar stereographic grids, EPSG 3411 and 3412, for a copy that has lost its projection.
_USUAL_CRS = {
    pole: f"+proj=stere {origin} +a=6378273 +rf=298.279411123064 +units=m"
    for pole, origin in (("n", "+lat_0=90 +lat_ts=70 +lon_0=-45"), ("s", "+lat_0=-90 +lat_ts=-70"))
}

_DAYS_TO_SEE_SEA = 30  # so that a position on land is refused before years of grids are read


class GridFile(NamedTuple):
    """A grid's file, with its rank among those of the same day."""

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
        found = f" These have no date in their names: {phrases.some(undated)}." if undated else ""
        raise UsageError(
            f"No daily ice grid was found in {phrases.some(inputs)}. Give NetCDF or GeoTIFF files"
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


@dataclass
class Ice:
    """The ice at one position by day, and the files that were not used."""

    days: list[IceDay] = field(default_factory=list)  # those with a file
    damaged: list[str] = field(default_factory=list)
    elsewhere: list[str] = field(default_factory=list)  # grids that do not cover the position
    spare: list[str] = field(default_factory=list)  # further grids of a day
    undated: list[str] = field(default_factory=list)

    def summary(self) -> str:
        first, last = self.days[0].date, self.days[-1].date
        lines = [f"Sea ice on {phrases.counted(len(self.days), 'day')} from {first} to {last}."]
        if missing := (last - first).days + 1 - len(self.days):
            lines.append(f"Left out: {phrases.counted(missing, 'day')} without a grid.")
        blank = [d.date for d in self.days if isnan(d.concentration_percent + d.edge_distance_km)]
        for what, things in (
            ("Days with an empty cell, for lack of data or of an edge on the grid", blank),
            ("Grids not used, as their day has a better or an equal one", self.spare),
            ("Grids not used, as they do not cover the position", self.elsewhere),
            ("Files not used, as their names hold no date", self.undated),
        ):
            lines += phrases.noted(what, things)
        return "\n".join(lines)


def measure_ice(
    inputs: Iterable[Path], latitude: float, longitude: float, progress: Progress = silent
) -> Ice:
    """Measure the ice at a position on each day that has a grid under `inputs`."""
    if not (-90 <= latitude <= 90 and -180 <= longitude <= 360):
        raise UsageError(
            f"There is no position at latitude {latitude:g}, longitude {longitude:g}. Give decimal"
            " degrees, with south and west negative."
        )
    by_day, undated = files_by_day(inputs)
    ice, sea = Ice(undated=undated), Sea()
    sightings: dict[date, Sighting | None] = {}
    for done, (day, files) in enumerate(by_day.items(), 1):
        elsewhere = len(ice.elsewhere)
        sighting = _best(files, latitude, longitude, sea, ice)
        if len(ice.elsewhere) - elsewhere < len(files):
            sightings[day] = sighting
        if done >= _DAYS_TO_SEE_SEA and not sea.holds_position and sea.nearest_km < inf:
            break
        progress(Step("Reading ice grids", done, len(by_day)))
    if not sea.holds_position:
        raise _refusal(f"Latitude {latitude:g}, longitude {longitude:g}", sightings, sea, ice)
    for day, sighting in sightings.items():
        ice.days.append(IceDay(day, *(sea.vouched(sighting) if sighting else (nan, nan))))
    return ice


def _best(
    files: Sequence[GridFile], latitude: float, longitude: float, sea: Sea, ice: Ice
) -> Sighting | None:
    """One day's measures, from the best of its files that can be read."""
    for rank, equals in groupby(files, lambda file: file.rank):
        found: dict[Path, Sighting] = {}
        for file in equals:
            try:
                with open_grid(file.path) as grid:
                    grid = replace(grid, crs=grid.crs or file.usual_crs)
                    place = Place.on(grid, latitude, longitude)
                    found[file.path] = sea.add(place, measure(grid, place))
            except OffGrid:
                ice.elsewhere.append(file.path.name)
            except BadGrid as error:
                ice.damaged.append(f"{file.path}: {error}")
        if found:
            best, *others = sorted(found, key=lambda path: isnan(found[path].edge_distance_km))
            for other in others:
                _check_agreement(best, other, found)
            ice.spare += [
                path.name for path in (*others, *(f.path for f in files if f.rank > rank))
            ]
            return found[best]
    return None


def _check_agreement(first: Path, second: Path, found: dict[Path, Sighting]) -> None:
    values = [(found[p].concentration_percent, found[p].edge_distance_km) for p in (first, second)]
    if (np.abs(np.diff(values, axis=0)) > (1, 7)).any():
        raise UsageError(
            f"{first} and {second} are grids of the same day, and they disagree. Give only one."
        )


def _refusal(position: str, sightings: dict[date, Sighting | None], sea: Sea, ice: Ice) -> PamError:
    """The error for a position that no grid shows as sea."""
    advice = "Check the order and the signs: south and west are negative."
    if any(sightings.values()):
        nearest_km = sea.nearest_km
        nearest = ""
        if nearest_km < inf:
            nearest = f" The nearest sea with data is {nearest_km:,.0f} km away."
        return UsageError(
            f"{position} is on land, or where the satellite did not look, such as at the pole."
            f"{nearest} {advice}"
        )
    if ice.elsewhere:
        return UsageError(f"{position} is outside the grid of {ice.elsewhere[0]}. {advice}")
    return PamError(f"No ice grid could be read. {phrases.some(ice.damaged, separator='; ')}.")
