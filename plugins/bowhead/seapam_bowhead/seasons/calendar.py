"""Figures over a calendar, at the size and in the formats that journals take."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from seapam import Floats, Ints
from seapam.tools.pages import drawing
from seapam.tools.tables import storage
from seapam_bowhead.seasons.hours import EXCLUDED, Season, date_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH_IN = 7.2  # two columns, 183 mm
_STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titlepad": 3,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "pdf.fonttype": 42,  # text that can be edited
    "text.parse_math": False,  # users' names may hold dollar signs
}
_ONE_PANEL_DAYS = 430
_MISSING, _EXCLUDED = "#dcdcdc", "#c9e6f5"


@contextmanager
def paper_figure(stem: Path, heights_in: Sequence[float]) -> Iterator[tuple["Figure", Any]]:
    """Yields a figure and its column of axes. Adds a legend, and saves it as PNG and PDF."""
    from matplotlib import rc_context

    with rc_context(_STYLE):
        figure, axes = drawing.new_figure(len(heights_in), 1, (_WIDTH_IN, sum(heights_in) + 0.45))
        axes[0].get_gridspec().set_height_ratios(heights_in)
        yield figure, axes
        marks = {
            label: mark
            for each in figure.axes
            for mark, label in zip(*each.get_legend_handles_labels(), strict=True)
        }
        figure.legend(marks.values(), marks, loc="outside lower center", ncols=3, frameon=False)
        for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with storage.replacing(stem.with_name(f"{stem.name}.{kind}")) as draft:
                figure.savefig(draft, format=kind, dpi=300, metadata=metadata)
            figure.set_layout_engine("none")  # the first layout stands


class SeasonLine(NamedTuple):
    """Something measured daily, to show with presence. Days without a value break the line."""

    label: str
    colour: str
    dates: Sequence[date]
    values: Sequence[float]
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Panel:
    """A year or so of one site. Day d covers d to d + 1 along the axis."""

    season: Season
    days: Ints
    origin: int  # the 1 July before its winter

    @classmethod
    def of(cls, season: Season) -> list["Panel"]:
        """A season's panels. A long one is cut each 1 July, which keeps northern winters whole."""
        origins = np.array([_july_before(day) for day in season.days])
        if len(origins) <= _ONE_PANEL_DAYS:
            return [cls(season, season.days, int(origins[len(origins) // 2]))]
        recorded = origins[(season.evidence >= EXCLUDED).any(axis=1)]
        return [cls(season, season.days[origins == o], int(o)) for o in np.unique(recorded)]

    @staticmethod
    def aligned(panels: Sequence["Panel"]) -> list["Panel"]:
        """The panels, widened so that their months lie one above the other."""
        first = min(panel.days[0] - panel.origin for panel in panels)
        last = max(panel.days[-1] - panel.origin for panel in panels)
        return [Panel(p.season, p.origin + np.arange(first, last + 1), p.origin) for p in panels]

    @property
    def title(self) -> str:
        years = dict.fromkeys(str(date_of(day).year) for day in self.days[[0, -1]])
        clock = "" if self.season.is_utc else " (recorder's clock)"
        return f"{self.season.site}, {'–'.join(years)}{clock}"

    @property
    def edges(self) -> Ints:
        return np.r_[self.days, self.days[-1] + 1]

    def daily(self, values: Any) -> Any:
        """Values for each of the season's days, for this panel's: 0 outside the season."""
        index = self.days - self.season.first_day
        return np.where((index >= 0) & (index < len(values)), values.take(index, mode="clip"), 0)

    def frame(self, axes: Any, named: bool = True) -> None:
        """Draw the axis of time, with each month's name in its middle."""
        dates = {int(day): date_of(day) for day in self.edges}
        axes.set_xlim(self.edges[0], self.edges[-1])
        if len(dates) <= 62:
            days = list(dates)[: -1 : next(n for n in count(1) if len(dates) <= 12 * n)]
            names = [f"{dates[day].day} {dates[day]:%b}" if named else "" for day in days]
            axes.set_xticks(np.add(days, 0.5), names)
            return
        axes.set_xticks([day for day in dates if dates[day].day == 1], [])
        middles = [day for day in dates if dates[day].day == 16]
        axes.set_xticks(
            middles, [f"{dates[day]:%b}" if named else "" for day in middles], minor=True
        )
        axes.tick_params(axis="x", which="minor", length=0)

    def shade(self, axes: Any, no_effort: Floats, label: str = "No data") -> None:
        """Shade from the top each day's share without effort. Excluded time stands out."""
        excluded = self.daily(self.season.hours(EXCLUDED)) / self.season.most_hours
        excluded = np.minimum(excluded, no_effort)
        for share, colour, name in (
            (no_effort, _MISSING, label),
            (excluded, _EXCLUDED, "Excluded"),
        ):
            if share.any():
                style = {"color": colour, "label": name, "transform": axes.get_xaxis_transform()}
                axes.stairs(1 - share, self.edges, baseline=1, fill=True, zorder=0, **style)

    def draw_lines(self, axes: Any, lines: Sequence[SeasonLine], on_right: bool = False) -> None:
        """Draw the first line on these axes, unless `on_right`, and a second on the right."""
        for index, line in enumerate(lines):
            line_axes = axes.twinx() if index or on_right else axes
            by_date = dict(zip(line.dates, line.values, strict=True))
            values = np.array([by_date.get(date_of(day), np.nan) for day in self.days])
            known = np.r_[False, ~np.isnan(values), False]
            alone = known[1:-1] & ~known[:-2] & ~known[2:]
            line_axes.plot(
                self.days + 0.5, values, ".-", c=line.colour, lw=0.9, ms=3, markevery=alone
            )
            line_axes.set_ylabel(line.label, color=line.colour)
            line_axes.tick_params(axis="y", colors=line.colour)
            if line.limits:
                line_axes.set_ylim(line.limits)
            else:
                line_axes.axhline(0, color=line.colour, linewidth=0.4, linestyle=":")


def _july_before(day: int) -> int:
    when = date_of(day)
    return (date(when.year - (when.month < 7), 7, 1) - date_of(0)).days
