"""`pam bowhead presence`, and the Python call behind it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from seapam import Ints, Line, Location, Outcome, PamError, Results, UsageError
from seapam.tools.matching import RunRecordings
from seapam.tools.pages import phrases
from seapam.tools.results import derived_folder
from seapam.tools.tables import read_frame
from seapam_bowhead.seasons.agreement import Agreement, compare_hours, write_agreement
from seapam_bowhead.seasons.calendar import Panel, SeasonLine, paper_figure
from seapam_bowhead.seasons.hours import (
    DETECTED,
    FEW,
    MANY,
    MISSING,
    Season,
    read_seasons,
    seasons_stamp,
    write_seasons,
)
from seapam_bowhead.seasons.inputs import (
    ICE_HELP,
    RESULTS_HELP,
    STUDY,
    ice_lines,
    listed,
    open_results,
)
from seapam_bowhead.seasons.other_detector import OtherDetector

if TYPE_CHECKING:
    import pandas as pd

_COLOURS = {DETECTED: "#08306b", MANY: "#3d8bc9", FEW: "#f3dfb4"}
_OTHER_COLOUR = "#8c4a8f"
_PAGE_IN, _PANEL_IN, _LINES_IN = 9, 1.3, 0.9

_FOLDER = f"{STUDY}/seasons"
_NAMES = ("bowhead", "bowh", "balaena mysticetus", "b. mysticetus")


def draw_presence(
    stem: Path, seasons: Sequence[Season], lines: Mapping[str, Sequence[SeasonLine]]
) -> None:
    """A panel for each site and year, over that site's `lines`."""
    for page, panels in _pages(stem, seasons, _PANEL_IN + _LINES_IN * bool(lines)):
        heights = [[_PANEL_IN, _LINES_IN][: 1 + (p.season.site in lines)] for p in panels]
        with paper_figure(page, [height for of_panel in heights for height in of_panel]) as (
            _,
            all_axes,
        ):
            remaining = iter(all_axes)
            for panel in panels:
                axes, site_lines = next(remaining), lines.get(panel.season.site)
                _stack(axes, panel, panel.season.evidence, seasons)
                most = panel.season.most_hours
                panel.shade(axes, 1 - panel.daily(panel.season.listened.sum(axis=1)) / most)
                panel.frame(axes, named=not site_lines)
                _scale(axes, panel.season, is_mirrored=False)
                if site_lines:
                    panel.frame(below := next(remaining))
                    panel.draw_lines(below, site_lines)


def draw_agreement(stem: Path, agreements: Sequence[Agreement]) -> None:
    """This run upwards and the other detector downwards, in the hours in which both listened."""
    by_season = {id(each.season): each for each in agreements}
    seasons = [each.season for each in agreements]
    for page, panels in _pages(stem, seasons, 2):
        with paper_figure(page, [2] * len(panels)) as (_, all_axes):
            for axes, panel in zip(all_axes, panels, strict=True):
                agreement = by_season[id(panel.season)]
                _stack(
                    axes, panel, np.where(agreement.shared, panel.season.evidence, MISSING), seasons
                )
                theirs = panel.daily((agreement.shared & agreement.theirs).sum(axis=1))
                style = {"color": _OTHER_COLOUR, "label": "Other detector"}
                axes.stairs(-theirs, panel.edges, fill=True, **style)
                unshared = panel.daily(agreement.shared.any(axis=1)) == 0
                panel.shade(axes, unshared.astype(float), "No hour in which both listened")
                panel.frame(axes)
                axes.axhline(0, color="black", linewidth=0.6)
                _scale(axes, panel.season, is_mirrored=True)


def _pages(
    stem: Path, seasons: Sequence[Season], panel_in: float
) -> Iterator[tuple[Path, list[Panel]]]:
    """Each page's file name, without a suffix, and its panels."""
    panels = Panel.aligned([panel for season in seasons for panel in Panel.of(season)])
    per_page = int(_PAGE_IN // panel_in)
    for index, first in enumerate(range(0, len(panels), per_page)):
        name = f"{stem.name}-{index + 1}" if index else stem.name
        yield stem.with_name(name), panels[first : first + per_page]


def _scale(axes: Any, season: Season, is_mirrored: bool) -> None:
    most = season.most_hours
    ticks = np.arange(0, most + 1, ceil(most / (2 if is_mirrored else 4)))
    ticks = np.union1d(ticks, -ticks * is_mirrored)
    axes.set_yticks(ticks, np.abs(ticks))
    label = "Hours a day" if most == 24 else f"Hours a day, of {most}"
    axes.set(ylim=(-most * is_mirrored, most), ylabel=label)


def _stack(axes: Any, panel: Panel, evidence: Ints, seasons: Sequence[Season]) -> None:
    """Draw each day's hours of presence, stacked by kind of evidence."""
    rules = {season.many for season in seasons}
    labels = {
        DETECTED: "Detected",
        MANY: f"Possibly detected: {rules.pop() if len(rules) == 1 else 'many calls'}",
        FEW: "Possibly detected: fewer calls",
    }
    bottom = np.zeros(len(panel.days))
    for kind, colour in _COLOURS.items():
        top = bottom + panel.daily((evidence == kind).sum(axis=1))
        if (top > bottom).any():
            axes.stairs(
                top, panel.edges, baseline=bottom, fill=True, color=colour, label=labels[kind]
            )
        bottom = top
    axes.set_title(panel.title)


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
    recordings = RunRecordings(results, STUDY)
    found = read_seasons(results, STUDY, recordings, min_calls)
    if not any(season.listened.any() for season in found):
        raise PamError(
            f"No recording in {results.folder} has a start time and was analysed, so there is no"
            f" presence to show. recordings.csv and {STUDY}/effort.csv say why."
        )
    lines, agreements = ice_lines(ice, found), []
    undated = [file for file in recordings.files if not recordings.time_of(file, 0)]
    notes = phrases.noted("Recordings left out, as they have no start time", undated)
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
