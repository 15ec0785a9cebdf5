"""Panels, one under another, that share an axis of time."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil, floor, log10

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.instants import DAY_S, HOUR_S, Instant
from seapam.media.drawing import Box, Drawing, Shape, Text

WIDTH = 900
_LEFT, _RIGHT, _TITLE, _GAP = 44, 24, 20, 12
_GRID_COLOUR, _FRAME_COLOUR = "#e6ebee", "#9aa8b2"
_LETTER_WIDTH = 0.56 * Drawing.TEXT_SIZE  # a generous mean width
_MOST_TICKS = 12
_TICK_STEPS_S = (
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 30)),
    *(HOUR_S * hours for hours in (1, 2, 3, 6, 12)),
    *(DAY_S * days for days in (1, 2, 4, 7)),
)


class Panels:
    """A drawing that grows downward, one panel at a time, over one axis of time.

    `edges_s` bound the columns, in seconds since 1970.
    """

    def __init__(self, edges_s: Floats) -> None:
        self.drawing, self.edges_s = Drawing(WIDTH), edges_s
        self.edges = self.x(edges_s)

    def x(self, times_s: Floats) -> Floats:
        """The horizontal position of each time."""
        return np.interp(times_s, self.edges_s[[0, -1]], [_LEFT, WIDTH - _RIGHT])

    def open(self, title: str, height: float) -> Box:
        """Add a titled panel under the others, and return the box to draw in."""
        self.drawing.add(Text(_LEFT, self.drawing.height + _TITLE - 6, title, is_bold=True))
        box = Box(_LEFT, self.drawing.height + _TITLE, WIDTH - _LEFT - _RIGHT, height)
        self.drawing.height += _TITLE + height + _GAP
        return box

    def frame(self, box: Box, xs: Sequence[float] | None = None) -> None:
        """Outline a panel, with tick marks under it at `xs`, or else at round times."""
        if xs is None:
            xs = self.x(np.array([time_s for time_s, _ in self._ticks()])).tolist()
        marks = [np.array([[x, box.y + box.height + down] for down in (0, 3)]) for x in xs]
        self.drawing.add(Shape([box.corners, *marks], _FRAME_COLOUR, 0.7))

    def scale(self, box: Box, ticks: Sequence[float], is_ruled: bool = True) -> None:
        """Label a panel's vertical axis.

        The first tick is at the bottom of the box, and the last at its top.
        """
        for tick, y in zip(ticks, heights(box, np.array(ticks), ticks), strict=True):
            self.drawing.add(Text(box.x - 5, y + 4, f"{tick:,g}".replace("-", "−"), "end"))
            if is_ruled:
                self.drawing.add(
                    Shape([np.array([[box.x, y], [WIDTH - _RIGHT, y]])], _GRID_COLOUR, 0.7)
                )

    def bars(self, box: Box, layers: Mapping[str, Floats], ticks: Sequence[float]) -> None:
        """Draw a stacked bar chart. `layers` gives each colour's values, from the bottom up."""
        self.scale(box, ticks)
        step, below = self.edges[1] - self.edges[0], np.zeros(len(self.edges) - 1)
        width = 0.86 * step if step > 6 else step
        for colour, values in layers.items():
            bottoms, tops = heights(box, below, ticks), heights(box, below + values, ticks)
            columns = zip(self.edges + (step - width) / 2, tops, bottoms - tops, strict=False)
            self.drawing.fill((Box(x, y, width, height) for x, y, height in columns), colour)
            below = below + values
        self.frame(box)

    def dates(self, zone: str) -> None:
        """Label the axis of time under the last panel, and name its time zone."""
        y, last_context = self.drawing.height + 4, ""
        for time_s, (words, context) in self._ticks():
            x = float(self.x(np.array(time_s)))
            self.drawing.add(Text(x, y, words, "middle"))
            if context != last_context:
                self.drawing.add(Text(min(x, WIDTH - 40), y + 14, context, "middle"))
                last_context = context
        self.drawing.add(Text(WIDTH - _RIGHT, y + 30, zone, "end"))
        self.drawing.height += 26

    def key(self, colours: Mapping[str, str], reserved: float = 0) -> None:
        """Add a legend of names and colours. `reserved` is the room to leave on the right."""
        x, y = float(_LEFT), self.drawing.height + 8
        for name, colour in colours.items():
            length = 30 + _LETTER_WIDTH * len(name)
            if x > _LEFT and x + length > WIDTH - reserved:
                x, y = _LEFT, y + 18
            swatch = Box(x, y - 10, 11, 11)
            self.drawing.fill([swatch], colour)
            self.drawing.add(Shape([swatch.corners], _FRAME_COLOUR, 0.6), Text(x + 16, y, name))
            x += length
        self.drawing.height = y + 8

    def _ticks(self) -> Iterator[tuple[float, tuple[str, str]]]:
        """Round times, each with its name and the date or year that it falls in."""
        first_s, last_s = self.edges_s[[0, -1]].tolist()
        least_s = max((last_s - first_s) / _MOST_TICKS, self.edges_s[1] - first_s)
        if step_s := next((step_s for step_s in _TICK_STEPS_S if step_s >= least_s), 0):
            if step_s >= DAY_S:
                times_s = np.arange(first_s, last_s, step_s)
            else:  # at round times, up to and including the right edge
                times_s = np.arange(ceil(first_s / step_s) * step_s, last_s + 1, step_s)
        else:
            first, last = self.edges_s[[0, -1]].astype("M8[s]").astype("M8[M]")
            months = np.arange(first, last + 1)
            every = next(n for n in (1, 2, 3, 6, 12, 24, 60, 120) if 31 * DAY_S * n >= least_s)
            times_s = months[months.astype(int) % every == 0].astype("M8[s]").astype(float)
        for time_s in times_s[times_s >= first_s].tolist():
            day, month, year = date_text(time_s).split()
            if 0 < step_s < DAY_S:
                yield time_s, (Instant(time_s, False).text()[11:16], date_text(time_s))
            else:
                yield time_s, (f"{day} {month}" if step_s else month, year)


def date_text(time_s: float) -> str:
    """A date such as 7 Mar 2024, whatever the computer's language."""
    _, month, day, _, year = Instant(time_s, False).reading.ctime().split()
    return f"{day} {month} {year}"


def heights(box: Box, values: Floats, ticks: Sequence[float]) -> Floats:
    """The vertical position of each value, in a box that spans the first tick to the last."""
    return box.y + box.height * (ticks[-1] - values) / (ticks[-1] - ticks[0])


def round_ticks(low: float, high: float, steps: int = 3) -> list[float]:
    """Whole, round numbers that take in the range, in about so many steps."""
    rough = max(1, (high - low) / steps)
    step = next(n * 10 ** floor(log10(rough)) for n in (1, 2, 5, 10) if n >= _mantissa(rough))
    first = floor(low / step)
    return [step * n for n in range(first, max(first + 1, ceil(high / step)) + 1)]


def _mantissa(number: float) -> float:
    return number / 10 ** floor(log10(number))
