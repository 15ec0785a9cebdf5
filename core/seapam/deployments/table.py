"""The table that says where each recorder was, and when."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from functools import cache, cached_property, partial
from pathlib import Path

from seapam.audio.recorders.names import gain_setting
from seapam.base.errors import UsageError
from seapam.base.paths import fold, path_parts
from seapam.deployments.calibrations import CalibrationEntry, parse_channel, read_calibration
from seapam.deployments.path_patterns import Patterns
from seapam.spec.calibration import Calibration
from seapam.tables.deployment_columns import DeploymentSchema, row_path, row_site
from seapam.tables.grids import blaming
from seapam.tables.periods import PeriodReader, instant
from seapam.tables.schema import Table, TableRow, read_table
from seapam.tables.values import degrees, parse_zone

_COLUMNS = ("path", "site", "latitude", "longitude", "timezone", "calibration_db", "start", "end")
_PARTS = ("sensitivity_db", "gain_db", "peak_v")
_ROLES = (*_COLUMNS, *_PARTS, "channel", "file", "override_timezone")
_SCHEMA = DeploymentSchema.of("deployments", _ROLES, example=",".join(_COLUMNS))
_FACTS = ("site", "latitude", "longitude", "zone", "override_zone", "calibration")
_EARLIEST, _LATEST = datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Deployment:
    line: int
    path: str
    site: str = ""
    latitude: float | None = None
    longitude: float | None = None
    zone: tzinfo | None = None
    figures: tuple[CalibrationEntry, ...] = ()
    start: datetime | None = None  # naive unless the cell or its heading names a zone
    end: datetime | None = None
    override_zone: tzinfo | None = None  # what its clocks showed, whatever their files say

    @property
    def calibration(self) -> set[tuple[int, Calibration]]:
        """Its figures by channel, whichever gains they are for."""
        return {(figure.channel, figure.calibration) for figure in self.figures}

    @property
    def clock_zone(self) -> tzinfo | None:
        return self.override_zone or self.zone


@dataclass(frozen=True)
class Deployments:
    table: Path
    rows: tuple[Deployment, ...]
    ignored: tuple[str, ...] = ()  # the headings of other columns
    _checked: dict[frozenset[str], tuple[Deployment, ...]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def matching(self, name: str, path: Path) -> tuple[Deployment, ...]:
        """The rows whose path names this recording most closely, in the table's order."""
        cells = self._patterns.closest(name, path)
        if cells not in self._checked:
            rows = tuple(row for row in self.rows if row.path in cells)
            if clash := _clash(rows):
                one, other, fact = clash
                raise UsageError(
                    f'{self.table}, lines {one.line} and {other.line}: "{one.path}" and'
                    f' "{other.path}" both name {name}, but differ in {fact}. Make one path more'
                    " exact, as in folder/pattern, or give them separate periods."
                )
            self._checked[cells] = rows
        return self._checked[cells]

    @cached_property
    def _patterns(self) -> Patterns:
        return Patterns((row.path for row in self.rows), self.table.parent)


def read_deployments(path: Path) -> Deployments:
    records = read_table(path, _SCHEMA)
    _check_columns(records)
    period = PeriodReader(records)
    calibrate = cache(partial(read_calibration, folder=path.parent))  # rows share their curves
    rows = []
    sites: dict[str, str] = {}  # North and north are one site, spelt as it first was
    for record in records.rows:
        with blaming(records.grid, record.line):
            row = _deployment(record, records, period, calibrate)
        rows.append(replace(row, site=sites.setdefault(fold(row.site), row.site)))
    rows = _with_figures_joined(rows)
    _check_periods(rows, path)
    read = {heading.index for own in records.columns.values() for heading in own}
    ignored = (name for index, name in enumerate(records.grid.names) if name and index not in read)
    return Deployments(path, tuple(rows), tuple(ignored))


def _check_columns(records: Table) -> None:
    grid, roles = records.grid, records.columns.keys()
    with blaming(grid, grid.lines_above):
        if roles.isdisjoint(("path", "file")):
            raise ValueError(
                f"There is no path among the columns ({', '.join(grid.names)}). Add one with each"
                " deployment's folder, or * for all recordings."
            )
        if roles <= {"path", "file"}:
            raise ValueError(
                f"Only the path is known among the columns ({', '.join(grid.names)}). Name the"
                f" others any of {', '.join(_COLUMNS[1:])}."
            )
        for heading in records.columns.get("peak_v", ()):
            if re.search("p-?p|pk-pk|peak.to.peak|mv", heading.text, re.I):
                raise ValueError(
                    f'The column "{heading.text}" must hold the peak in volts, which is half of the'
                    " peak-to-peak range. Convert it, and name it peak_v."
                )
        if not records.rows:
            raise ValueError("There are no rows under the header. Add one for each deployment.")


def _deployment(
    record: TableRow,
    records: Table,
    period: PeriodReader,
    calibrate: Callable[..., Calibration | None],
) -> Deployment:
    if not row_path(record):
        raise ValueError("The path is empty. Give a folder or a pattern, or * for all recordings.")
    latitude, longitude = (
        degrees(record[axis], axis, records.columns[axis][0].side) if record[axis] else None
        for axis in ("latitude", "longitude")
    )
    if (latitude is None) != (longitude is None):
        raise ValueError("Half of the position is missing. Give both latitude and longitude.")
    zone, override = (
        parse_zone(record[role]) if record[role] else None
        for role in ("timezone", "override_timezone")
    )
    # Without a sensitivity, a gain is only a recorder's setting, such as "high".
    parts = [record[role] or None for role in _PARTS] if record["sensitivity_db"] else []
    own = calibrate(record["calibration_db"] or None, *parts)
    gain = gain_setting(record["gain_db"])
    figures = (CalibrationEntry(parse_channel(record["channel"]), gain, own),) if own else ()
    facts = (row_site(record), latitude, longitude, zone or override, figures)
    return Deployment(
        record.line, row_path(record), *facts, *period(record, zone or override), override
    )


def _with_figures_joined(rows: list[Deployment]) -> list[Deployment]:
    """Rows that differ only in the channel or the gain that they calibrate are one deployment."""
    joined: list[Deployment] = []
    places: dict[Deployment, int] = {}
    for row in rows:
        alike = replace(row, line=0, path=fold(row.path), figures=())
        old = joined[places[alike]] if alike in places else None
        taken = {(figure.channel, figure.gain) for figure in old.figures} if old else set()
        if old and taken.isdisjoint((figure.channel, figure.gain) for figure in row.figures):
            joined[places[alike]] = replace(old, figures=old.figures + row.figures)
        else:
            places[alike] = len(joined)
            joined.append(row)
    return joined


def _check_periods(rows: list[Deployment], table: Path) -> None:
    by_path = defaultdict(list)
    for row in rows:
        by_path[row.path.count(".."), path_parts(row.path)].append(row)
    for one, other, fact in filter(None, map(_clash, by_path.values())):
        raise UsageError(
            f'{table}, lines {one.line} and {other.line}: "{one.path}" has two values for {fact} at'
            " the same time. Give the rows periods that do not overlap, with times of day if one"
            " ends on the day that the other starts."
        )


def _clash(rows: Iterable[Deployment]) -> tuple[Deployment, Deployment, str] | None:
    """Two rows that hold at one time, and what they differ in."""
    longest = None  # the earlier rows that still hold all agree, so one can stand for them
    for row in sorted(rows, key=lambda row: _span(row)[0]):
        start, end = _span(row)
        if longest and start < _span(longest)[1]:
            for fact in _FACTS:
                if getattr(row, fact) != getattr(longest, fact):
                    return (longest, row, fact) if longest.line < row.line else (row, longest, fact)
        if not longest or end > _span(longest)[1]:
            longest = row
    return None


def _span(row: Deployment) -> tuple[datetime, datetime]:
    return instant(row.start or _EARLIEST, row.zone), instant(row.end or _LATEST, row.zone)
