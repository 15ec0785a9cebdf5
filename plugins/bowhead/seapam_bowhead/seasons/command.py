"""`pam bowhead presence`, and the Python call behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from seapam import Location, PamError, Results, UsageError
from seapam.tools.pages import derived_folder, seasons, wording
from seapam_bowhead.seasons.inputs import ICE_HELP, RESULTS_HELP, STUDY, ice_lines, open_results

_FOLDER = f"{STUDY}/seasons"
_NAMES = ("bowhead", "bowh", "balaena mysticetus", "b. mysticetus")


@dataclass(frozen=True)
class Presence:
    sites: list[seasons.Season]
    agreements: list[seasons.Agreement]
    notes: list[str]

    def summary(self) -> str:
        parts = [each.summary() for each in self.sites]
        parts.append("A day counts once, under its best hour.")
        return "\n".join([*parts, *(each.summary() for each in self.agreements), *self.notes])


def presence(
    results: Results | Location,
    *,
    ice: Sequence[Location] = (),
    min_calls: int | None = None,
    compare: Sequence[Location] = (),
    compare_labels: Sequence[str] = (),
    compare_timezone: str | None = None,
) -> Presence:
    """Write hours of presence a day, their totals and their figures into `bowhead/seasons`."""
    results = open_results(results)
    if (compare_labels or compare_timezone) and not compare:
        raise UsageError("--compare-label and --compare-timezone need a table: give --compare.")
    recordings = seasons.Recordings(results, STUDY)
    found = seasons.read_seasons(results, STUDY, recordings, min_calls)
    if not any(season.listened.any() for season in found):
        raise PamError(
            f"No recording in {results.folder} has a start time and was analysed, so there is no"
            f" presence to show. recordings.csv and {STUDY}/effort.csv say why."
        )
    lines, agreements = ice_lines(ice, found), []
    undated = [file for file in recordings.files if not recordings.time_of(file, 0)]
    notes = wording.noted("Recordings left out, as they have no start time", undated)
    if compare:
        other = seasons.OtherDetector(found, recordings, _NAMES, compare_labels, compare_timezone)
        other.read(compare)
        agreements = seasons.compare(found, other)
        notes += other.notes
    settings = {
        "min_calls": min_calls,
        "ice": list(map(str, ice)),
        "compare": list(map(str, compare)),
        "compare_labels": list(compare_labels),
        "compare_timezone": compare_timezone,
    }
    with derived_folder(results, _FOLDER, settings, notes) as draft:
        seasons.write_seasons(draft, found)
        seasons.draw_presence(draft / "presence", found, lines)
        if agreements:
            seasons.write_agreement(draft, agreements)
            seasons.draw_agreement(draft / "agreement", agreements)
    return Presence(found, agreements, notes)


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
) -> str:
    """Chart and total the hours of presence a day, with the ice and with another detector."""
    found = presence(
        results,
        ice=ice or (),
        min_calls=min_calls,
        compare=compare or (),
        compare_labels=compare_label or (),
        compare_timezone=compare_timezone,
    )
    return f"{found.summary()}\nThe tables and figures are in {results / _FOLDER}."
