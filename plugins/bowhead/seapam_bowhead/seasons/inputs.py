"""What the figures of presence and of song both start from."""

from collections.abc import Collection, Iterable
from os import PathLike, fspath

from seapam import Location, Results, UsageError
from seapam.tools.matching import at_sites
from seapam.tools.pages import phrases
from seapam_bowhead.ice.table import read_ice
from seapam_bowhead.seasons.calendar import SeasonLine
from seapam_bowhead.seasons.hours import Season

STUDY = "bowhead"
RESULTS_HELP = "A results folder from `pam run bowhead`."
ICE_HELP = "Tables from `pam bowhead ice`: CSV, or SITE=CSV for each of several sites."


def open_results(results: Results | Location) -> Results:
    if not isinstance(results, Results):
        results = Results(results)
    if STUDY not in results.studies:
        raise UsageError(f"{results.folder} has no bowhead results. Run `pam run bowhead` first.")
    return results


def listed(given: Location | Iterable[Location]) -> list[str]:
    """One path or several, as a list of strings."""
    return [fspath(each) for each in ([given] if isinstance(given, str | PathLike) else given)]


def ice_lines(
    tables: Iterable[Location], all_seasons: Collection[Season]
) -> dict[str, list[SeasonLine]]:
    """Each site's lines of ice: distance to the edge, then concentration, coloured as the paper."""
    names, lines = sorted({season.site for season in all_seasons}), {}
    for sites, path in at_sites(tables, names):
        if not sites:
            raise UsageError(
                f"{path} is of one position. Say which, as --ice SITE={path}. The sites with times"
                f" are: {phrases.some(names, 10) or 'none'}."
            )
        days = read_ice(path)
        dates = [day.date for day in days]
        for site in sites:
            if site in lines:
                raise UsageError(f"{site} has two ice tables. Make one from all its grids.")
            spans = [season.span for season in all_seasons if season.site == site]
            if not any(first <= day <= last for day in dates for first, last in spans):
                raise UsageError(
                    f"{path} has no day from {spans[0][0]} to {spans[0][1]}, when {site} recorded."
                    " Run `pam bowhead ice` on those days' grids."
                )
            edge_km = [day.edge_distance_km for day in days]
            percent = [day.concentration_percent for day in days]
            lines[site] = [
                SeasonLine("Distance to\nice edge (km)", "black", dates, edge_km),
                SeasonLine("Sea ice (%)", "#d95f02", dates, percent, (-4, 104)),
            ]
    return lines
