"""Which site a user's file is about."""

from collections.abc import Collection, Iterable
from pathlib import Path

from seapam.errors import UsageError
from seapam.field.ruling_out import is_at
from seapam.phrases import some
from seapam.sheets.grids import plain
from seapam.sheets.names import fold
from seapam.storage import Location, as_path


def sites_named(typed: str, sites: Collection[str]) -> list[str]:
    return (
        [site for site in sites if fold(site) == fold(typed)]
        or [site for site in sites if is_at(site, typed)]
        or [site for site in sites if plain(site) == plain(typed)]
    )


def at_sites(given: Iterable[Location], sites: Collection[str]) -> list[tuple[list[str], Path]]:
    """Each PATH or SITE=PATH as its sites and its path. A bare path has none, unless all is one."""
    found = []
    for each in given:
        typed, equals, rest = str(each).partition("=")
        if not equals or as_path(each).exists():
            found.append((list(sites) if len(sites) == 1 else [], as_path(each)))
        elif named := sites_named(typed, sites):
            found.append((named, as_path(rest)))
        else:
            raise UsageError(f"There is no site {typed}. The sites are: {some(sites, 10)}.")
    return found
