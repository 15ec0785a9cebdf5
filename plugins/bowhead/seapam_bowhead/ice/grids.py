"""One day's grid of ice concentration, from NetCDF or GeoTIFF, read a window at a time."""

from collections.abc import Iterator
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
from seapam_bowhead.ice.encoding import BadGrid, Concentrations, Encoding


@dataclass(frozen=True)
class Grid:
    crs: str
    x_m: Floats  # (columns,) of cell centres
    y_m: Floats  # (rows,), rising or falling
    cells: Concentrations

    @property
    def cell_m(self) -> float:
        return abs(float(self.x_m[1] - self.x_m[0]))


@contextmanager
def open_grid(path: Path) -> Iterator[Grid]:
    if not path.is_file():  # opening a named pipe would wait for ever
        raise BadGrid("it is a broken link, a pipe or a device, not a file")
    try:
        with (_netcdf if path.suffix.lower() == ".nc" else _geotiff)(path) as grid:
            steps_m = np.abs(np.r_[np.diff(grid.x_m), np.diff(grid.y_m)])
            if not (1000 <= grid.cell_m <= 25_000 and np.allclose(steps_m, grid.cell_m, 1e-3)):
                raise BadGrid("its cells are not squares of some kilometres, given in metres")
            yield grid
    except (OSError, LookupError, ValueError, rasterio.errors.RasterioError) as error:
        raise BadGrid(
            f"it is damaged or is not an ice grid ({error}); download it again"
        ) from error


@contextmanager
def _netcdf(path: Path) -> Iterator[Grid]:
    """The file's GeoTransform attribute has the rows upside down, so only x and y are used."""
    with h5py.File(path) as file:
        x_m, y_m, z = file["x"][:], file["y"][:], file["z"]
        if z.shape != (len(y_m), len(x_m)):
            raise BadGrid("it does not hold one day as z(y, x)")
        crs = _text(file.get("polar_stereographic", z).attrs.get("spatial_ref", ""))
        encoding = Encoding(
            scale_factor=_numbers(z.attrs.get("scale_factor", 1))[0],
            add_offset=_numbers(z.attrs.get("add_offset", 0))[0],
            fill_values=(
                *_numbers(z.attrs.get("_FillValue", ())),
                *_numbers(z.attrs.get("missing_value", ())),
            ),
            flag_values=_numbers(z.attrs.get("flag_values", ())),
            units=_text(z.attrs.get("units", "")),
        )
        yield Grid(crs, x_m, y_m, Concentrations(lambda *cut: z[cut], encoding))


def _text(attribute: Any) -> str:
    text = "" if isinstance(attribute, h5py.Empty) else np.ravel(attribute)[0]
    return text.decode() if isinstance(text, bytes) else str(text)


def _numbers(attribute: Any) -> tuple[float, ...]:
    return tuple(np.ravel(attribute).astype(float).tolist())


@contextmanager
def _geotiff(path: Path) -> Iterator[Grid]:
    with catch_warnings(action="ignore"), rasterio.open(path, driver="GTiff") as file:
        if file.count != 1 or not file.transform.is_rectilinear:
            raise BadGrid("it is a picture, not one band of concentrations on a map")
        x_m = file.transform.c + file.transform.a * (np.arange(file.width) + 0.5)
        y_m = file.transform.f + file.transform.e * (np.arange(file.height) + 0.5)
        crs = file.crs.to_wkt() if file.crs else ""
        fill_values = () if file.nodata is None else (file.nodata,)
        encoding = Encoding(file.scales[0], file.offsets[0], fill_values, units=file.units[0] or "")

        def read(rows: slice, columns: slice) -> Any:
            return file.read(1, window=Window.from_slices(rows, columns, file.height, file.width))

        yield Grid(crs, x_m, y_m, Concentrations(read, encoding))
