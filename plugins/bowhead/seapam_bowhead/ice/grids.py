"""One day's grid of ice concentration, from NetCDF or GeoTIFF, read a window at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import h5py
import numpy as np
import rasterio
from rasterio.windows import Window

from seapam import Floats

_MOST_CODES = 5  # for land, coast and missing data: Bremen uses 120 in a GeoTIFF, NaN in NetCDF
_MOST_TENTHS = 10  # a value above this can only be a percentage
_ROUNDING = 1e-3
_PERCENT_UNITS = ("%", "percent", "percentage", "per cent")
_FRACTION_UNITS = ("1", "fraction", "0-1", "(0 - 1)")
_NO_UNITS = ("", "-", "none", "unitless", "dimensionless")
_ADVICE = "give grids of concentration, in percent"


class BadGrid(Exception):
    """A file that cannot be used as a grid. The message is the cause, without the file's name."""


@dataclass(frozen=True)
class Encoding:
    """What a file says of its numbers, in the terms of the CF conventions."""

    scale_factor: float = 1
    add_offset: float = 0
    fill_values: tuple[float, ...] = ()  # as stored, like the flags
    flag_values: tuple[float, ...] = ()
    units: str = ""

    def unpack(self, stored: Any) -> Floats:
        """The values in the file's units, with NaN for its codes."""
        if 0 in self.flag_values:
            raise BadGrid(f"its values are classes, not concentrations; {_ADVICE}")
        values = np.array(stored, np.float32)
        # Mapping programs often declare 0 as no data, but it is open water.
        codes = [code for code in (*self.fill_values, *self.flag_values) if code or self.add_offset]
        with np.errstate(over="ignore"):
            values[np.isin(values, np.array(codes, np.float32))] = np.nan
        return values * np.float32(self.scale_factor) + np.float32(self.add_offset)


@dataclass(frozen=True)
class Concentrations:
    """A grid's cells, read a window at a time."""

    read: Callable[[slice, slice], Any]
    encoding: Encoding

    def percent(self, rows: slice, columns: slice) -> Floats:
        """A window of the grid in percent. NaN is land, or sea that was not observed."""
        values = self.encoding.unpack(self.read(rows, columns))
        full = 1 if self._stated_full == 1 else 100
        possible = values[(values > 0) & (values <= 100)]
        if len(possible) and (full == 1 or possible.max() <= _MOST_TENTHS):
            full = self._full  # most windows show their scale, and spare reading the whole grid
        coded = (values < -_ROUNDING * full) | (values > (1 + _ROUNDING) * full)
        if len(np.unique(values[coded])) > _MOST_CODES:
            raise BadGrid(
                f"its values do not run from 0 to {full}; version 5.4 of the product runs to 100"
            )
        values[coded] = np.nan
        return np.asarray(np.clip(values * (100 / full), 0, 100))

    @property
    def _stated_full(self) -> int | None:
        """The value of solid ice: 100, 1, or None without units. Other units are refused."""
        units = self.encoding.units.strip().lower()
        if units in _NO_UNITS:
            return None
        if units not in _PERCENT_UNITS + _FRACTION_UNITS:
            raise BadGrid(f'its values are in "{self.encoding.units}"; {_ADVICE}')
        return 100 if units in _PERCENT_UNITS else 1

    @cached_property
    def _full(self) -> int:
        """The value of solid ice, 1 or 100, by the units and by all the grid's values."""
        values = self.encoding.unpack(self.read(slice(None), slice(None)))
        values, stated = values[(values > 0) & (values <= 100)], self._stated_full
        if values.max() > _MOST_TENTHS:
            return stated or 100
        if (values == np.round(values)).all() and (stated != 100 or values.max() == 1):
            raise BadGrid(f"it holds only small whole numbers, as a map of extent does; {_ADVICE}")
        is_fraction = values <= 1 + _ROUNDING
        if len(np.unique(values[~is_fraction])) > _MOST_CODES:
            return stated or 100
        # Fractions stop at 1, in solid ice. Percentages in open water have no reason to.
        has_solid_ice = np.count_nonzero(abs(values - 1) < 1e-6) > 1
        if stated == 100 and has_solid_ice:
            raise BadGrid(f"its units are percent, but its values run from 0 to 1; {_ADVICE}")
        if not stated and not has_solid_ice:
            raise BadGrid(
                "its values could be fractions or tiny percentages; give it the units 1 or %"
            )
        return stated or 1


@dataclass(frozen=True)
class IceGrid:
    """One day's concentrations, with their map projection and cell centres."""

    crs: str
    x_m: Floats  # (columns,) of cell centres
    y_m: Floats  # (rows,), rising or falling
    cells: Concentrations

    @property
    def cell_m(self) -> float:
        return abs(float(self.x_m[1] - self.x_m[0]))


@contextmanager
def open_grid(path: Path) -> Iterator[IceGrid]:
    """Open a NetCDF or GeoTIFF grid, or raise `BadGrid`."""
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
def _netcdf(path: Path) -> Iterator[IceGrid]:
    """Open a NetCDF grid by its x and y. Its GeoTransform attribute has the rows upside down."""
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
        yield IceGrid(crs, x_m, y_m, Concentrations(lambda *cut: z[cut], encoding))


def _text(attribute: Any) -> str:
    text = "" if isinstance(attribute, h5py.Empty) else np.ravel(attribute)[0]
    return text.decode() if isinstance(text, bytes) else str(text)


def _numbers(attribute: Any) -> tuple[float, ...]:
    return tuple(np.ravel(attribute).astype(float).tolist())


@contextmanager
def _geotiff(path: Path) -> Iterator[IceGrid]:
    """Open a GeoTIFF grid."""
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

        yield IceGrid(crs, x_m, y_m, Concentrations(read, encoding))
