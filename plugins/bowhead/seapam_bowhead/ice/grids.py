"""One day's grid of ice concentration, from NetCDF or GeoTIFF, read a window at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import h5py
import numpy as np
import rasterio
from rasterio.windows import Window

from seapam import Floats

_MOST_CODES = 3  # for land and for missing data: 120 in a GeoTIFF, NaN in NetCDF


class BadGrid(Exception):
    """The message is the cause, without the file's name."""


@dataclass(frozen=True)
class Grid:
    crs: str
    x_m: Floats  # (columns,) of cell centres
    y_m: Floats  # (rows,), rising or falling
    cells: Callable[[slice, slice], Any]

    @property
    def cell_m(self) -> float:
        return abs(float(self.x_m[1] - self.x_m[0]))

    def percent(self, rows: slice, columns: slice) -> Floats:
        """NaN is land, or sea that the satellite did not see."""
        values = np.array(self.cells(rows, columns), np.float32)
        coded = (values < 0) | (values > 100)
        if len(np.unique(values[coded])) > _MOST_CODES:
            raise BadGrid("its values do not run from 0 to 100; version 5.4 of the product does")
        values[coded] = np.nan
        return values


@contextmanager
def open_grid(path: Path) -> Iterator[Grid]:
    try:
        with (_netcdf if path.suffix.lower() == ".nc" else _geotiff)(path) as grid:
            steps_m = np.abs(np.r_[np.diff(grid.x_m), np.diff(grid.y_m)])
            if not (1000 <= grid.cell_m <= 25_000 and np.allclose(steps_m, grid.cell_m, 1e-3)):
                raise BadGrid("its cells are not squares of some kilometres, given in metres")
            yield grid
    except (OSError, LookupError, ValueError, rasterio.errors.RasterioError) as error:
        raise BadGrid(f"it is damaged or is not an ice grid ({error})") from error


@contextmanager
def _netcdf(path: Path) -> Iterator[Grid]:
    """The file's GeoTransform attribute has the rows upside down, so only x and y are used."""
    with h5py.File(path) as file:
        x_m, y_m, z = file["x"][:], file["y"][:], file["z"]
        if z.shape != (len(y_m), len(x_m)):
            raise BadGrid("it does not hold one day as z(y, x)")
        crs = np.ravel(file.get("polar_stereographic", z).attrs.get("spatial_ref", ""))[0]
        crs = crs.decode() if isinstance(crs, bytes) else str(crs)
        yield Grid(crs, x_m, y_m, lambda rows, columns: z[rows, columns])


@contextmanager
def _geotiff(path: Path) -> Iterator[Grid]:
    with catch_warnings(action="ignore"), rasterio.open(path, driver="GTiff") as file:
        if file.count != 1 or not file.transform.is_rectilinear:
            raise BadGrid("it is a picture, not one band of concentrations on a map")
        x_m = file.transform.c + file.transform.a * (np.arange(file.width) + 0.5)
        y_m = file.transform.f + file.transform.e * (np.arange(file.height) + 0.5)
        crs = file.crs.to_wkt() if file.crs else ""
        yield Grid(crs, x_m, y_m, lambda *cut: file.read(1, window=Window.from_slices(*cut)))
