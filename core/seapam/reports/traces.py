"""One call's trace out of `contours.csv`, which for a year of whistles is too long to read."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from seapam.results.tables import Row

_POINT = re.compile(rb"(\d+),.*,([\d.]+),([\d.]+)\s*")


def trace_of(path: Path, detection: Row) -> list[tuple[float, float]]:
    """Its times and frequencies. Empty if it has no trace."""
    if not detection.get("detection") or not path.exists():
        return []
    number = int(detection["detection"])
    with path.open("rb") as file:
        offsets = range(path.stat().st_size)
        start = bisect_left(offsets, number, key=lambda at: next(_points(file, at), [number])[0])
        onward = _points(file, start)
        return [point[1:] for point in takewhile(lambda point: point[0] == number, onward)]


def _points(file: BinaryIO, offset: int) -> Iterator[tuple[int, float, float]]:
    """From the first whole line after the offset."""
    file.seek(offset)
    file.readline()
    found = filter(None, map(_POINT.fullmatch, file))
    return ((int(point[1]), float(point[2]), float(point[3])) for point in found)
