"""Telling land from sea that was not observed, which the grids code alike."""

import zlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from math import ceil, inf, nan

import numpy as np
from scipy import ndimage

from seapam import Mask
from seapam_bowhead.ice.measuring import RADIUS_KM, Measures, Place

_GAP_KM = 25  # the coast itself flickers by a cell or two from day to day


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
