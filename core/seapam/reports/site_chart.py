"""A site's presence, effort and noise as one chart, and as the table behind it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor

import numpy as np

from seapam.base.arrays import Floats, Ints, Mask
from seapam.base.instants import DAY_S, HOUR_S, Instant
from seapam.base.intervals import INSTANT_S, Interval, inside_s
from seapam.media.drawing import Box, Drawing, Picture, Shape, rgb
from seapam.media.panels import Panels, heights, round_ticks
from seapam.reports.site_series import (
    CONFIRMED,
    DETECTED,
    NO_EFFORT,
    NOT_DETECTED,
    POSSIBLY,
    STATES,
    SiteSeries,
)

_J2000_S = 946_728_000
_SUNSET_DEG = -0.833  # the top of the disc is on the horizon, allowing for refraction

_PERIODS = {60: "minute", HOUR_S: "hour", DAY_S: "day"}
_UNITS = {"Seconds": 1, "Minutes": 60, "Hours": HOUR_S}
_LONGEST_S = {60: 3 * HOUR_S, HOUR_S: 4 * DAY_S}  # that is shown by the minute, and by the hour
_SHADES = list(STATES.values())
_SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")
_EFFORT, _NIGHT, _DUSK = "#8fa3b0", "#b4bdd3", "#2b3566"
_NIGHT_BEHIND_BARS, _NIGHT_NO_EFFORT = "#dfe2ee", "#f1f2f8"
_UNLABELLED, _HELD = "#c2dcdf", ("#e9a36b", "#a8431a")
_MOST_PIXELS, _MOST_LINES = 800, 4


def is_night(times_s: Floats, latitude: float, longitude: float) -> Mask:
    """Whether each time, in seconds since 1970, is between sunset and sunrise."""
    days = (times_s - _J2000_S) / DAY_S
    anomaly = np.radians(357.528 + 0.9856003 * days)
    ecliptic_longitude = np.radians(
        280.460 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly)
    )
    tilt, north = np.radians(23.439), np.radians(latitude)
    ascension = np.arctan2(np.cos(tilt) * np.sin(ecliptic_longitude), np.cos(ecliptic_longitude))
    declination = np.arcsin(np.sin(tilt) * np.sin(ecliptic_longitude))
    hour_angle = np.radians(280.46062 + 360.98564737 * days + longitude) - ascension
    height = np.sin(north) * np.sin(declination)
    height += np.cos(north) * np.cos(declination) * np.cos(hour_angle)
    return np.asarray(height < np.sin(np.radians(_SUNSET_DEG)))


@dataclass(frozen=True)
class SiteChart:
    """One site's chart. `ambient` is the label of windows without a source, or else None."""

    series: SiteSeries
    ambient: str | None

    @cached_property
    def step_s(self) -> int:
        """The length of a column: a minute, an hour or a day."""
        first_s, last_s = self.series.timeline.span_s
        return next((s for s, most_s in _LONGEST_S.items() if last_s - first_s <= most_s), DAY_S)

    @cached_property
    def edges_s(self) -> Floats:
        """The times between the columns, in seconds since 1970."""
        first, last = (time_s / self.step_s for time_s in self.series.timeline.span_s)
        return self.step_s * np.arange(floor(first), max(floor(first) + 1, ceil(last - 1e-6)) + 1.0)

    @cached_property
    def effort_s(self) -> Floats:
        """The seconds analysed in each column."""
        return self.series.timeline.effort_in(_spans(self.edges_s))

    @cached_property
    def unit(self) -> str:
        """The unit of the bars that show time, small enough for a sparse schedule to show."""
        return max(
            (n for n, s in _UNITS.items() if s == 1 or 2 * s <= self.effort_s.max()),
            key=_UNITS.__getitem__,
        )

    @cached_property
    def states(self) -> Ints:
        """The presence state of each column. A minute has that of its hour."""
        periods = self.series.days if self.step_s == DAY_S else self.series.hours
        return periods.at(self.edges_s[:-1])

    @cached_property
    def amounts(self) -> dict[str, Floats]:
        """What the bars show, by label or by state."""
        series, edges_s, names = self.series, self.edges_s, list(STATES)
        if self.ambient:
            return {
                label: self._time_in(label_time.held)
                for label, label_time in series.labelled.items()
            }
        shown = (CONFIRMED, DETECTED, POSSIBLY)
        if self.step_s == DAY_S:
            return {
                names[n]: (self._hours() == n).sum(axis=1).astype(float)
                for n in (*shown, NOT_DETECTED)
            }
        calls = np.diff(np.searchsorted(series.timeline.calls.timeline_start_s, edges_s)).astype(
            float
        )
        return {names[state]: calls * (self.states == state) for state in shown}

    def table(self) -> Iterator[tuple[object, ...]]:
        """A header, then a row for each column of the chart. No effort is blank, not 0."""
        series, period = self.series, _PERIODS[self.step_s]
        unit = "hours" if self.step_s == DAY_S else "detections"
        if self.ambient:
            unit = self.unit
        columns = {"effort_s": self.effort_s}
        for name, amount in self.amounts.items():
            effort_s = (
                self._time_in(series.labelled[name].audible) if self.ambient else self.effort_s
            )
            columns[f"{unit}: {name}".lower()] = np.where(
                effort_s + amount > INSTANT_S, amount, np.nan
            )
        for noise in series.noise:
            name = f"noise: {noise.unit}, {noise.band}, {noise.channel_name}"
            columns[name] = noise.mean_db(self.edges_s)
        yield period, *columns
        for start_s, *cells in zip(self.edges_s.tolist(), *columns.values(), strict=False):
            start = Instant(start_s, bool(series.timeline.is_utc)).text()
            yield start, *("" if np.isnan(cell) else round(float(cell), 2) for cell in cells)

    def draw(self) -> Drawing:
        """The whole chart: presence or labels, then noise, then effort, over one axis of time."""
        panels = Panels(self.edges_s)
        colours = self._draw_labels(panels) if self.ambient else self._draw_presence(panels)
        self._draw_noise(panels)
        box = panels.open(f"{self.unit} analysed, by {_PERIODS[self.step_s]}", 34)
        panels.bars(box, {_EFFORT: self.effort_s / _UNITS[self.unit]}, self._time_ticks())
        panels.dates("UTC" if self.series.timeline.is_utc else "Recorder's clock")
        night = _NIGHT if self.step_s == DAY_S else _NIGHT_BEHIND_BARS
        panels.key(colours | ({"Night": night} if self.series.position else {}), reserved=120)
        return panels.drawing

    def _time_in(self, spans: list[Interval]) -> Floats:
        """How much of each column these spans cover, in the unit of the bars."""
        return inside_s(_spans(self.edges_s), spans) / _UNITS[self.unit]

    def _time_ticks(self) -> list[float]:
        most_s = ceil(self.effort_s.max() - 1e-3)
        return [0, max(1, ceil(most_s / _UNITS[self.unit]))]

    def _hours(self) -> Ints:
        """The presence state of each hour: (days, 24)."""
        return self.series.hours.at(self.edges_s[:-1, None] + HOUR_S * np.arange(24.0))

    def _draw_presence(self, panels: Panels) -> dict[str, str]:
        """Draw the panels of a study of calls, and return their legend."""
        is_daily, layers = self.step_s == DAY_S, {STATES[n]: v for n, v in self.amounts.items()}
        box = panels.open(f"Presence by {'day' if is_daily else 'hour'}", 14)
        panels.drawing.add(Picture(box, rgb(_SHADES)[_downsampled(self.states)[None]]))
        panels.frame(box)
        if is_daily:
            panels.bars(panels.open("Hours with each result, by day", 96), layers, [0, 12, 24])
            box = panels.open("Presence by hour of the day", 168)
            self._draw_hours(panels, box, self._hours(), _SHADES)
        else:
            box = self._under_night(panels, f"Detections by {_PERIODS[self.step_s]}", 96)
            panels.bars(box, layers, round_ticks(0, np.max(list(layers.values()))))
        return dict(reversed(STATES.items()))

    def _draw_labels(self, panels: Panels) -> dict[str, str]:
        """Draw panels for each label of windows, as they can overlap. Returns the legend."""
        period, unit, quiet = _PERIODS[self.step_s], self.unit, _UNLABELLED
        hours_s = _spans(np.arange(self.edges_s[0], self.edges_s[-1] + 1, HOUR_S))
        for label, (held, audible, *_) in self.series.labelled.items():
            box = self._under_night(panels, f"{label}: {unit.lower()} by {period}", 34)
            rest = np.maximum(0, self._time_in(audible) - self.amounts[label])
            panels.bars(box, {_HELD[-1]: self.amounts[label], quiet: rest}, self._time_ticks())
            if self.step_s == DAY_S and held and label != self.ambient:
                held_s, audible_s = inside_s(hours_s, held), inside_s(hours_s, audible)
                # Each condition moves an hour on by one shade.
                is_labelled = held_s > INSTANT_S
                is_mostly_labelled = is_labelled & (held_s >= audible_s / 2)
                cells = (audible_s > 0).astype(int) + is_labelled + is_mostly_labelled
                box = panels.open(f"{label}: by hour of the day", 72)
                self._draw_hours(panels, box, cells.reshape(-1, 24), [_SHADES[0], quiet, *_HELD])
        briefly = {"In under half of the hour's audio": _HELD[0]} if self.step_s == DAY_S else {}
        return {"Labelled": _HELD[-1], **briefly, "Not labelled": quiet, "No effort": _SHADES[0]}

    def _under_night(self, panels: Panels, title: str, height: float) -> Box:
        """Add a panel with night shaded behind it, where that can be shown."""
        box = panels.open(title, height)
        if self.series.position and self.step_s < DAY_S:
            night = is_night(
                np.linspace(self.edges_s[0], self.edges_s[-1], 800), *self.series.position
            )
            panels.drawing.add(
                Picture(box, rgb([_SHADES[0], _NIGHT_BEHIND_BARS])[night[None].astype(int)])
            )
        return box

    def _draw_hours(self, panels: Panels, box: Box, cells: Ints, shades: list[str]) -> None:
        """Draw a diel plot of `cells`, which are (days, 24) indices into `shades`.

        Night darkens the hours in which nothing was found.
        """
        rows_an_hour = int(box.height // 24)
        cells = np.repeat(_downsampled(cells), rows_an_hour, axis=1)
        pixels = rgb(shades)[cells]
        if position := self.series.position:
            days_s = self.edges_s[np.linspace(0, len(self.edges_s) - 2, len(cells)).astype(int)]
            times_s = (np.arange(cells.shape[1]) + 0.5) * HOUR_S / rows_an_hour
            night = is_night(days_s[:, None] + times_s, *position)
            pixels[night & (cells == NOT_DETECTED)] = rgb([_NIGHT])
            pixels[night & (cells == NO_EFFORT)] = rgb([_NIGHT_NO_EFFORT])
            pixels[_boundary(night)] = rgb([_DUSK])
        panels.drawing.add(Picture(box, pixels.swapaxes(0, 1)[::-1]))
        panels.scale(box, range(0, 25, 6 if box.height > 100 else 12), is_ruled=False)
        panels.frame(box)

    def _draw_noise(self, panels: Panels) -> None:
        """Draw a panel of noise for each reference, with a line for each channel and band."""
        for unit in dict.fromkeys(noise.unit for noise in self.series.noise):
            with_unit = [noise for noise in self.series.noise if noise.unit == unit]
            shown = with_unit[:_MOST_LINES]
            levels_db = np.array([noise.mean_db(self.edges_s) for noise in shown])
            if np.isnan(levels_db).all():
                continue
            title = f"Noise at {shown[0].band}" if len(with_unit) == 1 else "Noise"
            rest = ""
            if len(with_unit) > len(shown):
                rest = f", for {len(shown)} of {len(with_unit)} channels and bands"
            box = panels.open(f"{title}, {unit}{rest}", 72)
            ticks = round_ticks(np.nanmin(levels_db) - 2, np.nanmax(levels_db) + 2)
            panels.scale(box, ticks)
            for colour, line_db in zip(_SERIES, levels_db, strict=False):
                panels.drawing.add(_step_line(panels.edges, box, line_db, ticks, colour))
            panels.frame(box)
            if len(shown) > 1:
                names = (f"{noise.band}, {noise.channel_name}" for noise in shown)
                panels.key(dict(zip(names, _SERIES, strict=False)))


def strip_url(states: Ints) -> str:
    """A data URL of a small image of consecutive presence states."""
    return Picture(Box(0, 0, 200, 1), rgb(_SHADES)[_downsampled(states, 200)[None]]).url


def _step_line(edges: Floats, box: Box, values: Floats, ticks: list[float], colour: str) -> Shape:
    """A line that is level across each column, and broken where there is no value."""
    points = np.column_stack([_spans(edges).ravel(), np.repeat(heights(box, values, ticks), 2)])
    runs = np.split(points, np.flatnonzero(np.diff(np.isnan(points[:, 1]))) + 1)
    return Shape([run for run in runs if not np.isnan(run[0, 1])], colour, 1.3)


def _spans(edges: Floats) -> Floats:
    return np.column_stack([edges[:-1], edges[1:]])


def _downsampled(states: Ints, most: int = _MOST_PIXELS) -> Ints:
    """At most `most` states. Where several share a pixel the highest wins, so a rare one shows."""
    firsts = np.unique(np.linspace(0, len(states), most, endpoint=False).astype(int))
    return np.maximum.reduceat(states, firsts)


def _boundary(night: Mask) -> Mask:
    """The cells of a (days, times) mask at which night begins or ends."""
    return np.diff(night, axis=1, prepend=night[:, :1])
