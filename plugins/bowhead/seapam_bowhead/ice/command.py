"""`pam bowhead ice`, and the Python call behind it."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from seapam import Location, PartlyRead, Progress, silent
from seapam.tools.pages import wording
from seapam.tools.tables import storage
from seapam_bowhead.ice.table import check_output, write_ice

if TYPE_CHECKING:
    from seapam_bowhead.ice.series import Ice


def sea_ice(
    inputs: Location | Iterable[Location],
    latitude: float,
    longitude: float,
    output: Location,
    progress: Progress = silent,
) -> "Ice":
    """Measure the ice at a position in each daily grid under `inputs`, and write the table."""
    from seapam_bowhead.ice.series import measure_ice

    check_output(storage.as_path(output))
    ice = measure_ice(storage.as_paths(inputs), latitude, longitude, progress)
    write_ice(storage.as_path(output), ice.days)
    return ice


def ice_command(
    *,
    input: Annotated[list[Path], "Daily AMSR2 grids in NetCDF or GeoTIFF, or folders of them."],
    latitude: Annotated[float, "Decimal degrees; south is negative."],
    longitude: Annotated[float, "Decimal degrees; west is negative."],
    output: Annotated[Path, "The CSV table to write."],
    progress: Progress = silent,
) -> str:
    """Give each day's sea-ice concentration within 35 km, and the distance to the ice edge."""
    ice = sea_ice(input, latitude, longitude, output, progress)
    summary = f"{ice.summary()}\nWrote {output}."
    if ice.damaged:
        unread = wording.some(ice.damaged, 10, "\n")
        raise PartlyRead(summary, f"These files could not be read. Download them again.\n{unread}")
    return summary
