"""`pam bowhead presence`, and the Python call behind it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from seapam import Line, Location, Outcome, PamError, Results, UsageError
from seapam.tools.matching import Recordings
from seapam.tools.pages import derived_folder, wording
from seapam.tools.tables import read_frame
from seapam_bowhead.seasons.agreement import Agreement, compare_hours, write_agreement
from seapam_bowhead.seasons.hours import Season, read_seasons, seasons_stamp, write_seasons
from seapam_bowhead.seasons.inputs import (
    ICE_HELP,
    RESULTS_HELP,
    STUDY,
    ice_lines,
    listed,
    open_results,
)
from seapam_bowhead.seasons.other_detector import OtherDetector
from seapam_bowhead.seasons.plot import draw_agreement, draw_presence

if TYPE_CHECKING:
    import pandas as pd

_FOLDER = f"{STUDY}/seasons"
_NAMES = ("bowhead", "bowh", "balaena mysticetus", "b. mysticetus")


@dataclass(frozen=True, repr=False)
class Presence(Outcome):
    """Seasons of presence. A date is a day by its site's `clock`."""

    folder: Path
    sites: list[Season]
    agreements: list[Agreement]
    notes: list[str]

    def days(self) -> "pd.DataFrame":
        """The hours listened to and the hours of presence, by site and day."""
        return read_frame(self.folder / "days.csv")

    def totals(self) -> "pd.DataFrame":
        """The same by site."""
        return read_frame(self.folder / "totals.csv")

    def agreement(self) -> "pd.DataFrame":
        """How the hours agree with those of the detector given as `compare`."""
        return read_frame(self.folder / "agreement.csv")

    def lines(self) -> Iterator[Line]:
        yield from (each.summary() for each in self.sites)
        yield "A day counts once, under its best hour."
        yield from (each.summary() for each in self.agreements)
        yield from self.notes
        yield f"The tables and figures are in {self.folder}."


def presence(
    results: Results | Location,
    *,
    ice: Location | Iterable[Location] = (),
    min_calls: int | None = None,
    compare: Location | Iterable[Location] = (),
    compare_labels: str | Sequence[str] = (),
    compare_timezone: str | None = None,
) -> Presence:
    """Write hours of presence a day, their totals and their figures into `bowhead/seasons`.

    `ice` are tables from `sea_ice`, and `compare` another detector's. Either may be "SITE=PATH".
    `min_calls` is the number in an hour that counts as many; by default it follows the effort.
    """
    results, ice, compare = open_results(results), listed(ice), listed(compare)
    compare_labels = listed(compare_labels)
    if (compare_labels or compare_timezone) and not compare:
        raise UsageError("--compare-label and --compare-timezone need a table: give --compare.")
    recordings = Recordings(results, STUDY)
    found = read_seasons(results, STUDY, recordings, min_calls)
    if not any(season.listened.any() for season in found):
        raise PamError(
            f"No recording in {results.folder} has a start time and was analysed, so there is no"
            f" presence to show. recordings.csv and {STUDY}/effort.csv say why."
        )
    lines, agreements = ice_lines(ice, found), []
    undated = [file for file in recordings.files if not recordings.time_of(file, 0)]
    notes = wording.noted("Recordings left out, as they have no start time", undated)
    if compare:
        other = OtherDetector(found, recordings, _NAMES, compare_labels, compare_timezone)
        other.read(compare)
        agreements = compare_hours(found, other)
        notes += other.notes
    settings = {
        "sources": seasons_stamp(found),
        "min_calls": min_calls,
        "ice": list(map(str, ice)),
        "compare": list(map(str, compare)),
        "compare_labels": list(compare_labels),
        "compare_timezone": compare_timezone,
    }
    with derived_folder(results, _FOLDER, settings, notes) as draft:
        write_seasons(draft, found)
        draw_presence(draft / "presence", found, lines)
        if agreements:
            write_agreement(draft, agreements)
            draw_agreement(draft / "agreement", agreements)
    return Presence(results.folder / _FOLDER, found, agreements, notes)


def presence_command(
    results: Annotated[Path, RESULTS_HELP],
    *,
    ice: Annotated[list[str] | None, ICE_HELP] = None,
    min_calls: Annotated[
        int | None, "The calls in an hour that are many. By default 4 to 22, by its effort."
    ] = None,
    compare: Annotated[
        list[str] | None, "Another detector's tables, or folders of them: PATH or SITE=PATH."
    ] = None,
    compare_label: Annotated[list[str] | None, "Those tables' labels for a bowhead."] = None,
    compare_timezone: Annotated[str | None, "The zone of their times, such as UTC."] = None,
) -> Presence:
    """Chart and total the hours of presence a day, with the ice and with another detector.

    Example:
      pam bowhead presence pam-results --ice ice.csv
    """
    return presence(
        results,
        ice=ice or (),
        min_calls=min_calls,
        compare=compare or (),
        compare_labels=compare_label or (),
        compare_timezone=compare_timezone,
    )
