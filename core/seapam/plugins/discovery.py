"""Which plugins are installed, from their packages' metadata alone."""

import sys
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points, version
from pathlib import Path
from typing import NamedTuple

from seapam.plugins.installing import HOST, official_distributions


class Installed(NamedTuple):
    point: EntryPoint
    distribution: str
    version: str
    requirements: list[str]


def discover() -> tuple[str, list[Installed]]:
    """The host's version, and the plugins: its own, the project's, then the rest by name."""
    return _discover(tuple((folder, _changed_ns(folder)) for folder in sys.path))


@lru_cache(maxsize=1)
def _discover(_: object) -> tuple[str, list[Installed]]:
    """Installing a package changes its folder's date, so a notebook sees a new plugin."""
    own = official_distributions()
    found = [
        Installed(point, facts["Name"], facts["Version"], facts.get_all("Requires-Dist") or [])
        for point in entry_points(group=HOST)
        if point.dist and (facts := point.dist.metadata)
    ]
    found.sort(key=lambda each: (each.distribution, each.point.name))
    found.sort(key=lambda each: (each.distribution != HOST, each.distribution not in own))
    return version(HOST), found


def _changed_ns(folder: str) -> int:
    with suppress(OSError):
        return Path(folder).stat().st_mtime_ns
    return 0
