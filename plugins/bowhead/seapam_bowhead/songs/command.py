"""`pam bowhead songs`, and the Python call behind it."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from seapam import Location, Outcome, Progress, Results, silent
from seapam_bowhead.seasons.inputs import ICE_HELP, RESULTS_HELP, listed, open_results

if TYPE_CHECKING:
    from seapam_bowhead.songs.analysis import Songs


def song_types(
    results: Results | Location,
    *,
    ice: Location | Iterable[Location] = (),
    seed: int = 0,
    progress: Progress = silent,
) -> "Songs":
    """Sample, suggest and count songs, and write them into the results' `bowhead/songs`."""
    from seapam_bowhead.songs.analysis import analyse

    return analyse(open_results(results), listed(ice), seed, progress)


def songs_command(
    results: Annotated[Path, RESULTS_HELP],
    *,
    ice: Annotated[list[str] | None, ICE_HELP] = None,
    seed: Annotated[int, "Seeds the choice of a file in each hour."] = 0,
    progress: Progress = silent,
) -> Outcome:
    """Suggest song types for a person to name, and count their days.

    Example:
      pam bowhead songs pam-results --ice ice.csv
    """
    return song_types(results, ice=ice or (), seed=seed, progress=progress)
