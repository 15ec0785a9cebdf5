"""The paper's two measures of one grid (section "Environmental data")."""

import zlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from math import ceil, inf, nan

import numpy as np
from pyproj import CRS, Geod, Transformer
from pyproj.exceptions import ProjError
from scipy import ndimage

from seapam import Floats, Mask
from seapam_bowhead.ice.grids import BadGrid, IceGrid

RADIUS_KM = 35
EDGE_PERCENT = 15
PATCH_KM2 = 50 * 3.125**2  # in the cells' nominal area, as the paper counts it

_FIRST_REACH_KM = 150
_DISTORTION = 1.2  # the most by which the map's scale differs between two directions
_HEMISPHERE_M = 7e6
_EARTH = Geod(ellps="WGS84")

_GAP_KM = 25  # the coast itself flickers by a cell or two from day to day


class OffGrid(Exception):
    """The grid does not cover the position."""


@dataclass(frozen=True)
class Place:
    """A position on one layout of cells."""

    latitude: float
    longitude: float
    crs: str
    east_km: Floats  # (columns,) from the position, on the map
    north_km: Floats  # (rows,)
    cell_km: float

    @classmethod
    def on(cls, grid: IceGrid, latitude: float, longitude: float) -> "Place":
        x_m, y_m = _projection(grid.crs).transform(longitude, latitude)
        east_km, north_km = (grid.x_m - x_m) / 1000, (grid.y_m - y_m) / 1000
        cell_km = grid.cell_m / 1000
        if not max(np.abs(east_km).min(), np.abs(north_km).min()) <= cell_km / 2 + 1e-6:
            raise OffGrid
        return cls(latitude, longitude, grid.crs, east_km, north_km, cell_km)

    @property
    def cell(self) -> tuple[int, int]:
        return int(np.abs(self.north_km).argmin()), int(np.abs(self.east_km).argmin())

    @property
    def known_km(self) -> float:
        """The distance to a regional grid's border, beyond which an ice edge may lie unseen."""
        if np.ptp(self.east_km) > _HEMISPHERE_M / 1000:
            return inf
        return float(np.abs([*self.east_km[[0, -1]], *self.north_km[[0, -1]]]).min()) + self.cell_km

    def window(self, reach_km: float) -> tuple[slice, slice]:
        (row, column), cells = self.cell, ceil(reach_km / self.cell_km) + 1
        return (
            slice(max(0, row - cells), min(len(self.north_km), row + cells + 1)),
            slice(max(0, column - cells), min(len(self.east_km), column + cells + 1)),
        )

    def true_km(self, east_km: Floats, north_km: Floats) -> Floats:
        """The distances over the ellipsoid to these offsets on the map.

        The map is 3% too small at the pole, and 4% too large at 60°.
        """
        projection, ones = _projection(self.crs), np.ones(len(east_km))
        x_m, y_m = projection.transform(self.longitude, self.latitude)
        on_map = (x_m + 1000 * east_km).tolist(), (y_m + 1000 * north_km).tolist()
        there = projection.transform(*on_map, direction="INVERSE")
        here = (self.longitude * ones).tolist(), (self.latitude * ones).tolist()
        return np.array(_EARTH.inv(*here, *there)[2]) / 1000

    def offsets_km(self, cells: Mask, window: tuple[slice, slice]) -> tuple[Floats, Floats]:
        rows, columns = np.nonzero(cells)
        return self.east_km[window[1]][columns], self.north_km[window[0]][rows]

    def nearest_km(self, cells: Mask, window: tuple[slice, slice]) -> float:
        """The distance to the nearest of these cells, or infinity."""
        east_km, north_km = self.offsets_km(cells, window)
        if not len(east_km):
            return inf
        on_map_km = np.hypot(east_km, north_km)
        # The scale changes slowly, so it can reorder only cells that are about as far.
        slack = min(_DISTORTION, 1.01 + on_map_km.min() / 5000)
        near = on_map_km <= slack * on_map_km.min()
        return float(self.true_km(east_km[near], north_km[near]).min())


@dataclass(frozen=True)
class Measures:
    """The ice concentration around a position, and its distance to the ice edge."""

    concentration_percent: float
    edge_distance_km: float  # negative inside the ice; NaN if the grid shows no edge
    window: tuple[slice, slice]
    observed: Mask  # in the window


def measure(grid: IceGrid, place: Place) -> Measures:
    """Measure the ice at a place, reading more of the grid until the distance cannot change."""
    most_cells, reach_km = int(PATCH_KM2 / place.cell_km**2 + 1e-6), float(_FIRST_REACH_KM)
    while True:
        # With this margin, a patch that the window cuts is either too far away or large.
        window = place.window(_DISTORTION**2 * reach_km + most_cells * place.cell_km)
        percent = grid.cells.percent(*window)
        ice_km, water_km = (
            place.nearest_km(_shores(_large(cells, most_cells), place, window), window)
            for cells in (percent >= EDGE_PERCENT, percent < EDGE_PERCENT)
        )
        if max(ice_km, water_km) <= reach_km or percent.shape == (len(grid.y_m), len(grid.x_m)):
            break
        reach_km = min(3 * reach_km, max(ice_km, water_km))
    # In a small patch, the position belongs to whichever surrounds it.
    edge_km = -water_km if ice_km < water_km else ice_km
    edge_km = edge_km if abs(edge_km) < place.known_km else nan
    return Measures(_mean_percent(percent, place, window), edge_km, window, ~np.isnan(percent))


def _mean_percent(percent: Floats, place: Place, window: tuple[slice, slice]) -> float:
    on_map_km = np.hypot(place.north_km[window[0], None], place.east_km[window[1]])
    near = (on_map_km < 1.5 * RADIUS_KM) & ~np.isnan(percent)
    inside = percent[near][place.true_km(*place.offsets_km(near, window)) <= RADIUS_KM]
    return float(inside.mean(dtype=float)) if len(inside) and place.known_km > RADIUS_KM else nan


def _large(cells: Mask, most_cells: int) -> Mask:
    """The cells in patches of over `most_cells`. Cells that meet only at a corner are separate."""
    patches, _ = ndimage.label(cells)
    return cells & (np.bincount(patches.ravel()) > most_cells)[patches]


def _shores(cells: Mask, place: Place, window: tuple[slice, slice]) -> Mask:
    """The only cells that can be the nearest: those on a border, and the one at the position."""
    inner = np.zeros_like(cells)
    inner[1:-1, 1:-1] = cells[2:, 1:-1] & cells[:-2, 1:-1] & cells[1:-1, 2:] & cells[1:-1, :-2]
    inner[place.cell[0] - window[0].start, place.cell[1] - window[1].start] = False
    return cells & ~inner


@cache
def _projection(crs: str) -> Transformer:
    try:
        projected = CRS(crs)
        return Transformer.from_crs(projected.geodetic_crs, projected, always_xy=True)
    except ProjError as error:
        raise BadGrid("it does not say what its map projection is") from error


@dataclass(frozen=True)
class Sighting:
    """A day's measures, small enough to keep for years of days."""

    concentration_percent: float
    edge_distance_km: float
    layout: Hashable
    window: tuple[slice, slice]
    packed: bytes


@dataclass
class Sea:
    """The cells that were observed on any day."""

    _layouts: dict[Hashable, tuple[Place, Mask]] = field(default_factory=dict)

    def add(self, place: Place, measures: Measures) -> Sighting:
        shape = len(place.north_km), len(place.east_km)
        layout = place.crs, shape, place.cell_km, place.east_km[0], place.north_km[0]
        if layout not in self._layouts:
            self._layouts[layout] = place, np.zeros(shape, bool)
        self._layouts[layout][1][measures.window] |= measures.observed
        values = measures.concentration_percent, measures.edge_distance_km
        packed = zlib.compress(np.packbits(measures.observed).tobytes(), 1)
        return Sighting(*values, layout, measures.window, packed)

    @property
    def holds_position(self) -> bool:
        return any(sea[place.cell] for place, sea in self._layouts.values())

    @property
    def nearest_km(self) -> float:
        whole = slice(None), slice(None)
        return min((p.nearest_km(sea, whole) for p, sea in self._layouts.values()), default=inf)

    def vouched(self, sighting: Sighting) -> tuple[float, float]:
        """The two measures, each NaN if a gap between that day's swaths could have changed it."""
        place, sea = self._layouts[sighting.layout]
        sea = sea[sighting.window]
        bits = np.unpackbits(np.frombuffer(zlib.decompress(sighting.packed), np.uint8))
        unseen = sea & ~bits[: sea.size].reshape(sea.shape).astype(bool)
        wide = ndimage.minimum_filter(unseen, ceil(_GAP_KM / place.cell_km), mode="constant")
        gap_km = place.nearest_km(wide, sighting.window) - _GAP_KM / 2
        return (
            sighting.concentration_percent if gap_km > RADIUS_KM else nan,
            sighting.edge_distance_km if gap_km > abs(sighting.edge_distance_km) else nan,
        )
