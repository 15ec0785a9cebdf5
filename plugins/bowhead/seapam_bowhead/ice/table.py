"""The table that `pam bowhead ice` writes, and that the figures read."""

from collections.abc import Iterable
from datetime import date
from math import isnan, nan
from pathlib import Path
from typing import NamedTuple

from seapam import UsageError
from seapam.tools.tables import Schema, read_table, storage


class IceDay(NamedTuple):
    """One row of the ice table. What is not known is NaN."""

    date: date
    concentration_percent: float
    edge_distance_km: float


_DEEP_IN_ICE_KM = 35  # the radius of the concentration, all of which is then ice
_SPELLINGS = {
    "date": ("date|day",),
    "concentration_percent": ("concentration(percent)?",),
    "edge_distance_km": ("edgedistance(km)?",),
}


def check_output(path: Path) -> None:
    """Refuse a path that holds anything other than an earlier ice table."""
    if path.is_dir():
        raise UsageError(f"The output {path} is a folder. Give a file, such as {path / 'ice.csv'}.")
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            if file.readline(100).strip() != ",".join(IceDay._fields).encode():
                raise UsageError(
                    f"{path} exists and is not a table that this command wrote, so it will not be"
                    " overwritten. Give another output."
                )


def write_ice(path: Path, days: Iterable[IceDay]) -> None:
    rows = ((day, *(None if isnan(v) else round(v, 1) for v in values)) for day, *values in days)
    storage.write_table(path, IceDay._fields, rows)


def read_ice(path: Path) -> list[IceDay]:
    """The days of an ice table, in order of date."""
    table = read_table(path, Schema("sea ice", _SPELLINGS, [IceDay._fields]))
    dates, days = table.dates("date"), {}
    for row in table.rows:
        with table.blaming(row):
            day = dates(row["date"]).day
            percent = table.number(row["concentration_percent"], nan)
            edge_km = table.number(row["edge_distance_km"], nan)
            if percent < 0 or percent > 100:
                raise ValueError(f"The concentration must be from 0 to 100, not {percent:g}.")
            if percent <= 1 and edge_km < -_DEEP_IN_ICE_KM:
                raise ValueError(
                    f"A concentration of {percent:g}% is not possible {-edge_km:g} km inside the"
                    " ice. If the table holds fractions, multiply them by 100."
                )
            if day in days:
                raise ValueError(f"{day} is listed twice. Give a table of one position.")
            days[day] = IceDay(day, percent, edge_km)
    return sorted(days.values())
