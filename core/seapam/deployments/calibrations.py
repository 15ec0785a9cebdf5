"""Calibrations as people give them: a figure, a curve's file, or a hydrophone's three numbers."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from seapam.base.errors import UsageError
from seapam.base.storage import Location
from seapam.spec.calibration import Calibration, Curve, end_to_end, from_parts, negated
from seapam.tables.grids import NOTHING, Grid, grids_from, plain
from seapam.tables.headings import ColumnsByRole, headings_of, match_roles
from seapam.tables.pages import Page
from seapam.tables.schema import Schema, read_table
from seapam.tables.values import channel_number, decibels, quantity

_MAX_POINTS = 200_000
_LOWEST_TOP_HZ = 500  # a curve that ends lower may be in kHz
_SPELLINGS = {
    "frequency": ("freq.*|f?k?hz|f",),
    "level": (".*(sens|cal|db|endtoend|rvr|ocv|value|level).*|c",),
    "aside": (".*(phase|uncert|error|std|note).*",),
}
_SOUNDTRAP_HEADING = "analogsensitivity"

ALL_CHANNELS = 0
"""Stands for every channel. Real channels count from 1."""

Given = float | Location | None
"""A calibration or a sensitivity as a user gives it: dB, or the path of a curve."""


def read_calibration(
    calibration: Given = None,
    sensitivity: Given = None,
    gain_db: float | str | None = None,
    peak_v: float | str | None = None,
    folder: Path = Path(),
) -> Calibration | None:
    """The calibration that the end-to-end value gives, or all of the other three together.

    The first two are dB, or the path of a curve from `folder`. Returns None if nothing is given.
    """
    whole = None if calibration is None else _end_to_end(str(calibration), folder)
    parts = {"sensitivity": sensitivity, "gain": gain_db, "peak voltage": peak_v}
    if missing := [name for name, part in parts.items() if part is None]:
        if len(missing) == len(parts) or (whole and sensitivity is not None):
            return whole
        if whole:
            raise UsageError(
                "The end-to-end calibration already holds the gain and the peak voltage. Give it"
                " alone, or give the sensitivity in its place."
            )
        raise UsageError(
            f"The calibration lacks the {' and the '.join(missing)}. It takes the sensitivity, the"
            " gain (0 if there is none) and the recorder's peak voltage, or one end-to-end figure."
        )
    gain, peak = quantity(str(gain_db), "db"), quantity(str(peak_v), "v|volts?|vpk?|vpeak")
    if gain is None or peak is None:
        wrong = f'gain "{gain_db}"' if gain is None else f'peak voltage "{peak_v}"'
        raise UsageError(f"The {wrong} is not a number of {'dB' if gain is None else 'volts'}.")
    built = from_parts(_figure_or_curve(str(sensitivity), folder)[0], float(gain), float(peak))
    if whole and (whole.curve != built.curve or abs(whole.db - built.db) > 0.1):
        raise UsageError(
            f"The calibration is {whole.text}, but the sensitivity, gain and peak voltage give"
            f" {built.text}. Keep the one that is right."
        )
    return whole or built


def _end_to_end(text: str, folder: Path) -> Calibration:
    """The end-to-end calibration that a number of dB, or a curve's path, gives."""
    given, heading = _figure_or_curve(text, folder)
    # A SoundTrap's sheet gives the whole instrument's sensitivity, and its peak is 1 V.
    if plain(heading) == _SOUNDTRAP_HEADING and given.at_best_db < 0:
        given = replace(negated(given), text=f"{given.text} negated, as a SoundTrap's curve")
    return end_to_end(given)


def _figure_or_curve(text: str, folder: Path) -> tuple[Calibration, str]:
    """Read a number of dB or a curve's file. Also returns the heading of a curve's dB column."""
    if number := decibels(text.strip()):
        return Calibration(float(number), text=number), ""
    path = os.path.normpath(folder.absolute() / Path(text.replace("\\", "/")).expanduser())
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for an impossible name
        raise UsageError(
            f'The calibration "{text}" is not a number, and there is no file {path}. Give dB, or'
            " the path of a curve."
        )
    table = read_table(Path(path), _CurveSchema("calibration", _SPELLINGS))
    frequency, level = table.headings["frequency"], table.headings["level"]
    return Calibration(0, _curve(table.grid, frequency.index, level.index), path), level.text


class _CurveSchema(Schema):
    """A calibration curve: a column of frequencies and one of dB, with or without a header."""

    takes_first_header = True

    def match(self, names: Sequence[str]) -> ColumnsByRole:
        return match_roles(names, self.spellings)

    def header_score(self, names: tuple[str, ...]) -> int:
        words = [name for name in names if name and not decibels(name)]
        return int(len(words) > 1 and "frequency" in self.match(words))

    def headerless_grid(self, page: Page, index: int) -> Grid | None:
        for grid in grids_from(page, index):
            if len(grid.names) == 2 and all(map(decibels, grid.names)):
                return replace(grid, names=("frequency", "dB"), lines_above=index, has_header=False)
        return None

    def choose_columns(self, grid: Grid) -> ColumnsByRole:
        found = self.match(grid.names)
        frequency = found["frequency"][0]
        taken = [frequency, *found.get("aside", ())]
        others = [h for h in headings_of(grid.names) if h.text and h not in taken]
        levels = [heading for heading in others if heading in found.get("level", ())] or others
        if len(levels) != 1:
            raise ValueError(
                f"a curve has one column of dB, and this has {len(levels)}"
                f" ({', '.join(heading.text for heading in levels)}). Keep one in each file."
            )
        return {"frequency": [frequency], "level": levels}

    def no_header_message(self, path: Path, pages: Sequence[Page]) -> str:
        return (
            f"{path} is not a calibration curve. That has a column of frequencies and one of dB,"
            " under a header such as frequency_hz,calibration_db."
        )


def _curve(grid: Grid, frequency: int, level: int) -> Curve:
    """The curve in these two columns. Refuses one that is too short, too long or ambiguous."""
    points: dict[float, float] = {}
    for line, hz, db in _points(grid, frequency, level):
        if points.setdefault(hz, db) != db:
            raise UsageError(f"{grid.page.place(line)}: {hz:g} Hz has two different values.")
        if len(points) > _MAX_POINTS:
            raise UsageError(f"{grid.page.path} has more than the limit of {_MAX_POINTS:,} points.")
    if len(points) < 2:
        raise UsageError(f"{grid.page.path} needs at least two frequencies to be a curve.")
    if max(points) < _LOWEST_TOP_HZ and "hz" not in grid.names[frequency].casefold():
        raise UsageError(
            f"The frequencies in {grid.page.path} end at {max(points):g}, so they may be in kHz."
            " Put Hz or kHz in their heading."
        )
    return Curve(*map(tuple, zip(*sorted(points.items()), strict=True)))


def _points(grid: Grid, frequency: int, level: int) -> Iterator[tuple[int, float, float]]:
    """Each row's line, frequency in Hz and level in dB."""
    scale = 1000 if "khz" in grid.names[frequency].casefold() else 1
    grouping = "[.]" if any("," in cells[level] for _, cells in grid.rows()) else ","
    for line, cells in grid.rows():
        if cells[level] in NOTHING:
            continue
        hz = quantity(cells[frequency], "hz" if scale == 1 else "")
        db = decibels(cells[level])
        if hz is None or db is None or float(hz) < 0:
            raise UsageError(
                f'{grid.page.place(line)}: "{cells[frequency]}" and "{cells[level]}" are not a'
                " frequency and its dB."
            )
        if re.fullmatch(rf"[1-9]\d{{0,2}}{grouping}\d{{3}}", cells[frequency]):
            raise UsageError(
                f'{grid.page.place(line)}: "{cells[frequency]}" can be read in two ways. Write'
                " frequencies without a thousands separator, and with the decimal sign of the dB."
            )
        yield line, float(hz) * scale, float(db)


class CalibrationEntry(NamedTuple):
    """A calibration as one row of the deployments table gives it."""

    channel: int
    gain: str  # the recorder's setting that it is for; empty for any
    calibration: Calibration


@dataclass(frozen=True)
class Calibrations:
    """A recording's calibrations. Indexing by a channel gives its own, or else that for all."""

    by_channel: tuple[tuple[int, Calibration], ...] = ()

    @classmethod
    def of(cls, by_channel: Mapping[int, Calibration | None]) -> "Calibrations":
        return cls(tuple((channel, c) for channel, c in sorted(by_channel.items()) if c))

    def __getitem__(self, channel: int) -> Calibration | None:
        known = dict(self.by_channel)
        return known.get(channel) or known.get(ALL_CHANNELS)

    @property
    def text(self) -> str:
        return "; ".join(f"channel {n}: {c.text}" if n else c.text for n, c in self.by_channel)


def parse_channel(text: str) -> int:
    """The channel that a cell such as "2" or "ch 2" names, or `ALL_CHANNELS` if it is empty."""
    return ALL_CHANNELS if text.casefold() in ("", "all", "*") else channel_number(text)
