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
from seapam.deployments.path_patterns import PathPatterns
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
    """A row of the deployments table: where some recordings were made, when, and with what."""

    line: int
    path: str
    site: str = ""
    latitude: float | None = None
    longitude: float | None = None
    zone: tzinfo | None = None
    calibration_entries: tuple[CalibrationEntry, ...] = ()
    start: datetime | None = None  # naive unless the cell or its heading names a zone
    end: datetime | None = None
    override_zone: tzinfo | None = None  # what its clocks showed, whatever their files say

    @property
    def calibration(self) -> set[tuple[int, Calibration]]:
        """Its calibrations by channel, whichever gains they are for."""
        return {(entry.channel, entry.calibration) for entry in self.calibration_entries}

    @property
    def clock_zone(self) -> tzinfo | None:
        """The zone that its recorders' clocks were set in."""
        return self.override_zone or self.zone


@dataclass(frozen=True)
class Deployments:
    """The deployments table, in which to look up a recording's rows."""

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
    def _patterns(self) -> PathPatterns:
        return PathPatterns((row.path for row in self.rows), self.table.parent)


def read_deployments(path: Path) -> Deployments:
    """Read and check the user's deployments table."""
    table = read_table(path, _SCHEMA)
    _check_columns(table)
    period = PeriodReader(table)
    calibrate = cache(partial(read_calibration, folder=path.parent))  # rows share their curves
    rows = []
    sites: dict[str, str] = {}  # North and north are one site, spelt as it first was
    for record in table.rows:
        with blaming(table.grid, record.line):
            row = _deployment(record, table, period, calibrate)
        rows.append(replace(row, site=sites.setdefault(fold(row.site), row.site)))
    rows = _with_calibrations_joined(rows)
    _check_periods(rows, path)
    read = {heading.index for headings in table.columns.values() for heading in headings}
    ignored = (name for index, name in enumerate(table.grid.names) if name and index not in read)
    return Deployments(path, tuple(rows), tuple(ignored))


def _check_columns(table: Table) -> None:
    """Refuse a table that lacks paths, other columns or rows, or has a peak-to-peak voltage."""
    grid, roles = table.grid, table.columns.keys()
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
        for heading in table.columns.get("peak_v", ()):
            if re.search("p-?p|pk-pk|peak.to.peak|mv", heading.text, re.I):
                raise ValueError(
                    f'The column "{heading.text}" must hold the peak in volts, which is half of the'
                    " peak-to-peak range. Convert it, and name it peak_v."
                )
        if not table.rows:
            raise ValueError("There are no rows under the header. Add one for each deployment.")


def _deployment(
    record: TableRow,
    table: Table,
    period: PeriodReader,
    calibrate: Callable[..., Calibration | None],
) -> Deployment:
    """Parse one row of the table, or raise ValueError."""
    if not row_path(record):
        raise ValueError("The path is empty. Give a folder or a pattern, or * for all recordings.")
    latitude, longitude = (
        degrees(record[axis], axis, table.columns[axis][0].side) if record[axis] else None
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
    calibration = calibrate(record["calibration_db"] or None, *parts)
    gain = gain_setting(record["gain_db"])
    entries: tuple[CalibrationEntry, ...] = ()
    if calibration:
        entries = (CalibrationEntry(parse_channel(record["channel"]), gain, calibration),)
    site = row_site(record)
    start, end = period(record, zone or override)
    return Deployment(
        line=record.line,
        path=row_path(record),
        site=site,
        latitude=latitude,
        longitude=longitude,
        zone=zone or override,
        calibration_entries=entries,
        start=start,
        end=end,
        override_zone=override,
    )


def _with_calibrations_joined(rows: list[Deployment]) -> list[Deployment]:
    """The rows, with those that differ only in a calibration's channel or gain joined into one."""
    joined: list[Deployment] = []
    places: dict[Deployment, int] = {}
    for row in rows:
        alike = replace(row, line=0, path=fold(row.path), calibration_entries=())
        old = joined[places[alike]] if alike in places else None
        taken = {(entry.channel, entry.gain) for entry in old.calibration_entries} if old else set()
        if old and taken.isdisjoint(
            (entry.channel, entry.gain) for entry in row.calibration_entries
        ):
            joined[places[alike]] = replace(
                old, calibration_entries=old.calibration_entries + row.calibration_entries
            )
        else:
            places[alike] = len(joined)
            joined.append(row)
    return joined


def _check_periods(rows: list[Deployment], table: Path) -> None:
    """Refuse rows that have one path and overlap in time, but disagree."""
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
    """The first two rows that overlap in time but disagree, and the field that they differ in."""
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
