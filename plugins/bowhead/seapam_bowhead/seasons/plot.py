"""Hours of presence a day, alone and against another detector's."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from seapam import Ints
from seapam_bowhead.seasons.agreement import Agreement
from seapam_bowhead.seasons.calendar import Line, Panel, paper_figure
from seapam_bowhead.seasons.hours import DETECTED, FEW, MANY, MISSING, Season

_COLOURS = {DETECTED: "#08306b", MANY: "#3d8bc9", FEW: "#f3dfb4"}
_OTHER_COLOUR = "#8c4a8f"
_PAGE_IN, _PANEL_IN, _LINES_IN = 9, 1.3, 0.9


def draw_presence(
    stem: Path, seasons: Sequence[Season], lines: Mapping[str, Sequence[Line]]
) -> None:
    """A panel for each site and year, over that site's `lines`."""
    for page, panels in _pages(stem, seasons, _PANEL_IN + _LINES_IN * bool(lines)):
        heights = [[_PANEL_IN, _LINES_IN][: 1 + (p.season.site in lines)] for p in panels]
        with paper_figure(page, [height for own in heights for height in own]) as (_, all_axes):
            remaining = iter(all_axes)
            for panel in panels:
                axes, own_lines = next(remaining), lines.get(panel.season.site)
                _stack(axes, panel, panel.season.evidence, seasons)
                most = panel.season.most_hours
                panel.shade(axes, 1 - panel.daily(panel.season.listened.sum(axis=1)) / most)
                panel.frame(axes, named=not own_lines)
                _scale(axes, panel.season, is_mirrored=False)
                if own_lines:
                    panel.frame(below := next(remaining))
                    panel.draw_lines(below, own_lines)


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
