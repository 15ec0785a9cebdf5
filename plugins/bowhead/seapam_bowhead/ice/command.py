"""`pam bowhead ice`, and the Python call behind it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from seapam import Line, Location, Outcome, Progress, silent
from seapam.tools.tables import read_frame, storage
from seapam_bowhead.ice.table import check_output, write_ice

if TYPE_CHECKING:
    import pandas as pd

    from seapam_bowhead.ice.series import Ice


@dataclass(frozen=True, repr=False)
class SeaIce(Outcome):
    """The ice at one position. It can be given as an `ice` table to the other calls."""

    path: Path
    ice: "Ice"

    def __fspath__(self) -> str:
        return str(self.path)

    def days(self) -> "pd.DataFrame":
        """Each day's concentration within 35 km, and its distance to the edge. NaN if not known."""
        return read_frame(self.path)

    def lines(self) -> list[Line]:
        return [self.ice.summary(), f"Wrote {self.path}."]

    def problems(self) -> list[str] | None:
        return [f"{cause}." for cause in self.ice.damaged] or None


def sea_ice(
    inputs: Location | Iterable[Location],
    latitude: float,
    longitude: float,
    output: Location,
    *,
    progress: Progress = silent,
) -> SeaIce:
    """Measure the ice at a position in each daily grid under `inputs`, and write the table."""
    from seapam_bowhead.ice.series import measure_ice

    check_output(path := storage.as_path(output))
    ice = measure_ice(storage.as_paths(inputs), latitude, longitude, progress)
    write_ice(path, ice.days)
    return SeaIce(path, ice)


def ice_command(
    *,
    input: Annotated[list[Path], "Daily AMSR2 grids in NetCDF or GeoTIFF, or folders of them."],
    latitude: Annotated[float, "Decimal degrees; south is negative."],
    longitude: Annotated[float, "Decimal degrees; west is negative."],
    output: Annotated[Path, "The CSV table to write."],
    progress: Progress = silent,
) -> SeaIce:
    """Give each day's sea-ice concentration within 35 km, and the distance to the ice edge.

    Example:
      pam bowhead ice --input grids --latitude 79 --longitude -5 --output ice.csv
    """
    return sea_ice(input, latitude, longitude, output, progress=progress)
