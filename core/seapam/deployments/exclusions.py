"""The table of periods to leave out, and the parts of a recording that are no effort."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from math import inf
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from seapam.audio.recording import Recording
from seapam.base.arrays import Floats
from seapam.base.errors import UsageError
from seapam.base.instants import DAY_S, Instant
from seapam.base.intervals import Interval, gaps
from seapam.base.paths import fold
from seapam.base.phrases import some
from seapam.deployments.path_patterns import PathPatterns
from seapam.deployments.table import Deployment
from seapam.deployments.timing import Timing, in_zone
from seapam.tables.dates import could_be_date
from seapam.tables.deployment_columns import OR_IGNORE, DeploymentSchema, row_path, row_site
from seapam.tables.grids import blaming
from seapam.tables.label_columns import columns_of
from seapam.tables.periods import PeriodReader
from seapam.tables.schema import Table, TableRow, read_table
from seapam.tables.values import TimeReader, parse_zone, seconds

_ROLES = ("site", "path", "file", "date", "start", "end", "start_s", "end_s", "timezone", "reason")
_SCHEMA = DeploymentSchema.of(
    "exclusions", _ROLES, example="site,start,end,reason or file,start_s,end_s"
)

OUT_OF_WATER, EXCLUDED = "out_of_water", "excluded"


@dataclass(frozen=True)
class Exclusion:
    """A clock period, seconds within a file, or a whole file. A period may lack one end."""

    line: int
    site: str = ""  # "" for every site
    file: str = ""  # a file, folder or pattern as typed; "" for every file
    start: datetime | None = None  # naive unless the table names a zone
    end: datetime | None = None
    start_s: float | None = None
    end_s: float | None = None
    reason: str = ""
    patterns: PathPatterns | None = field(default=None, repr=False, compare=False)  # the table's

    def covers(self, name: str, path: Path) -> bool:
        """Whether the file cell names this recording. The site and the times are not looked at."""
        if not self.file:
            return True
        return self.file in (self.patterns or PathPatterns([self.file], Path())).naming(name, path)


def read_exclusions(path: Path) -> list[Exclusion]:
    """Read and check the user's table of periods and files to leave out."""
    table = read_table(path, _SCHEMA)
    _check_columns(table)
    table = replace(table, rows=[_with_seconds(row, table) for row in table.rows])
    period = PeriodReader(table)
    time = TimeReader(table.grid, (r[role] for r in table.rows for role in ("start_s", "end_s")))
    patterns = PathPatterns((row_path(row) for row in table.rows if row_path(row)), path.parent)
    exclusions = []
    for row in table.rows:
        with blaming(table.grid, row.line):
            times = (*_period(row, period), *_seconds(row, time))
            if not row_path(row) and times == (None,) * 4:
                raise ValueError("The row names no time and no file. Give a start and an end.")
        exclusions.append(
            Exclusion(row.line, row_site(row), row_path(row), *times, row["reason"], patterns)
        )
    return exclusions


def _check_columns(table: Table) -> None:
    """Refuse a table whose columns could make its rows exclude more than was meant."""
    grid, roles = table.grid, table.columns.keys()
    columns = columns_of(grid.names, None)
    with blaming(grid, grid.lines_above):
        if columns.is_raven:
            raise ValueError(
                "This is a Raven table, whose times may run on from file to file. Make a table of"
                " file, start_s and end_s, with seconds from the start of each file."
            )
        has_times = not roles.isdisjoint(("date", "start", "end", "start_s", "end_s"))
        has_pair = {"start", "end"} <= roles or {"start_s", "end_s"} <= roles
        is_whole_days = "date" in roles and roles.isdisjoint(("start", "end", "start_s", "end_s"))
        seems_timed = has_times or columns.timelike or {"start", "end"} & columns.roles.keys()
        if seems_timed and not has_pair and not is_whole_days:
            raise ValueError(
                f"The columns ({', '.join(grid.names)}) lack a start or an end. Name them start and"
                " end for dates and times, or start_s and end_s for seconds within a file."
            )
        # A column that was not understood would widen every row: to all sites, or whole files.
        is_wide = not has_times or roles.isdisjoint(("site", "path", "file"))
        if is_wide and (unknown := _SCHEMA.unknown_headings(grid.names)):
            raise ValueError(
                f'The column "{unknown[0].text}" is not known, and may say where or when. Name it'
                f" site, file, start or end, {OR_IGNORE}"
            )


def _with_seconds(row: TableRow, table: Table) -> TableRow:
    """The row, with plain numbers under start and end taken as seconds, as in a label table."""
    start, end = row["start"], row["end"]
    if row.has("start_s") and "end" not in table.columns:  # pam's own detections
        return replace(row, columns=row.columns | {"start": []})
    are_numbers = all(":" not in text and seconds(text) is not None for text in (start, end))
    is_split = row["date"] or any(len(headings) > 1 for headings in table.columns.values())
    if not row_path(row) or not are_numbers or is_split or row.has("start_s"):
        return row
    if could_be_date(start) and could_be_date(end):
        with blaming(table.grid, row.line):
            raise ValueError(
                f'"{start}" may be seconds or a date. Name the columns start_s and end_s, or write'
                " dates as 2024-05-31 14:30."
            )
    moved = {"start": [], "end": [], "start_s": row.columns["start"], "end_s": row.columns["end"]}
    return replace(row, columns=row.columns | moved)


def _period(row: TableRow, period: PeriodReader) -> tuple[datetime | None, datetime | None]:
    """A row's start and end by the clock, or None for an end that it does not give."""
    if row.has("start_s") or row.has("end_s"):
        if row.has("start") or row.has("end"):
            raise ValueError("The row has both clock times and seconds in a file. Keep one pair.")
        return None, None
    zone = parse_zone(row["timezone"]) if row["timezone"] else None
    start, end = (time and time.replace(tzinfo=time.tzinfo or zone) for time in period(row, zone))
    return start, end


def _seconds(row: TableRow, time: TimeReader) -> tuple[float | None, float | None]:
    """A row's start and end in seconds within a file, or None for both."""
    if not row["start_s"] and not row["end_s"]:
        return None, None
    if not (row_path(row) and row["start_s"] and row["end_s"]):
        raise ValueError("Seconds need a file, a start_s and an end_s. Give all three.")
    start_s, end_s = time(row["start_s"]), time(row["end_s"])
    if not 0 <= start_s < end_s:
        raise ValueError(
            f"{start_s:g} s to {end_s:g} s is not a span of a file. Give a start of 0 or more, and"
            " an end after it."
        )
    return start_s, end_s


_Row = TypeVar("_Row", Deployment, Exclusion)


class RuledOut(NamedTuple):
    """A span of a file that is not effort, with the status and the reason for effort.csv."""

    start_s: float
    end_s: float
    status: str
    message: str


def period_s(
    row: Deployment | Exclusion, table: str, zone: tzinfo | None, timing: Timing, file: str
) -> Interval:
    """A row's start and end in seconds since 1970, on the same clock as a recording's timing.

    Unlike recorders, the people who write tables follow daylight saving.
    """
    edges_s = []
    for time, unbounded in ((row.start, -inf), (row.end, inf)):
        edge = Instant.of(in_zone(time, zone)) if time else Instant(unbounded, timing.is_utc)
        edges_s.append(edge.epoch_s)
        # No zone is a day from another, so it matters only this close to the recording.
        if edge.is_utc != timing.is_utc and any(
            timing.within((edge.epoch_s - DAY_S, edge.epoch_s + DAY_S))
        ):
            unknown = "the table's" if timing.is_utc else "the recorder's"
            raise UsageError(
                f"Line {row.line} of the {table} table cannot be compared with {file}, because"
                f" {unknown} time zone is not known. Give --timezone, such as --timezone UTC, or a"
                " timezone column in the deployments table."
            )
    return edges_s[0], edges_s[1]


class PeriodIndex(Generic[_Row]):
    """Finds quickly the rows whose periods could touch a recording, in whatever zones."""

    def __init__(self, rows: Sequence[_Row]) -> None:
        self.rows: Sequence[_Row] = rows
        self._starts_s = np.array([Instant.of(r.start).epoch_s if r.start else -inf for r in rows])
        self._ends_s = np.array([Instant.of(r.end).epoch_s if r.end else inf for r in rows])

    def near(self, timing: Timing) -> list[_Row]:
        """The rows whose periods come within two days of the recording."""
        return [self.rows[int(index)] for index in np.flatnonzero(self._away_s(timing) < 2 * DAY_S)]

    def nearest(self, timing: Timing) -> list[_Row]:
        """A list of the one row whose period is closest to the recording."""
        return [self.rows[int(self._away_s(timing).argmin())]]

    def _away_s(self, timing: Timing) -> Floats:
        """Each row's distance in time from the recording. It is negative if they overlap."""
        first_s, last_s = min(timing.epochs_s), max(timing.epochs_s) + timing.duration_s
        return np.maximum(self._starts_s - last_s, first_s - self._ends_s)


class ExclusionRules:
    """Applies the user's exclusions, and remembers which were of use."""

    def __init__(self, exclusions: Sequence[Exclusion]) -> None:
        self._all = exclusions
        self._used: set[Exclusion] = set()
        self._timed = PeriodIndex([row for row in exclusions if row.start or row.end])
        self._by_file = defaultdict(list)
        for row in exclusions:
            if not (row.start or row.end):
                self._by_file[row.file].append(row)

    def applied_to(
        self,
        recording: Recording,
        site: str,
        timing: Timing | None,
        zone: tzinfo | None,
        out_of_water_s: Sequence[Interval],
    ) -> tuple[RuledOut, ...]:
        """A recording's ruled-out spans, in order. Where reasons overlap, the first one stands."""
        ruled = [RuledOut(*span, OUT_OF_WATER, "outside the deployment") for span in out_of_water_s]
        for row in self._candidates(recording, timing):
            if row.site and not is_at(site, row.site):
                continue
            spans = [(row.start_s or 0, inf if row.end_s is None else row.end_s)]
            if timing and (row.start or row.end):
                spans = list(
                    timing.within(period_s(row, "exclusion", zone, timing, recording.name))
                )
            for start_s, end_s in spans:
                if start_s < recording.duration_s:
                    self._used.add(row)
                # Only the few spans around this one can overlap it.
                first, stop = (bisect_left(ruled, (edge_s,)) for edge_s in (start_s, end_s))
                taken = (old[:2] for old in ruled[max(0, first - 1) : stop])
                reason = row.reason or f"line {row.line} of the exclusion table"
                for span in gaps(taken, (start_s, min(end_s, recording.duration_s))):
                    insort(ruled, RuledOut(*span, EXCLUDED, reason))
        return tuple(ruled)

    def check_sites(self, sites: Collection[str]) -> None:
        """Refuse a table that names sites, but none of these.

        A shared table may list other sites too, but one that lists only others is misspelt.
        """
        named = [row for row in self._all if row.site]
        typed = {row.site for row in named}
        if named and not any(is_at(site, name) for name in typed for site in sites):
            raise UsageError(
                f"Line {named[0].line} of the exclusion table names the site {named[0].site}, but"
                f" the sites here are: {some(sorted(sites), 10)}."
            )

    def notes(self) -> Iterator[str]:
        """A note on the rows that have touched no recording so far."""
        if unused := [row.line for row in self._all if row not in self._used]:
            yield f"These lines of the exclusion table touch no recording: {some(unused, 10)}."

    def _candidates(self, recording: Recording, timing: Timing | None) -> Iterator[Exclusion]:
        """The rows that name this file and could touch its time, whatever their sites."""
        patterns = self._all[0].patterns if self._all else None
        for cell in sorted(patterns.naming(recording.name, recording.path)) if patterns else ():
            yield from self._by_file.get(cell, ())
        near = self._timed.near(timing) if timing and self._timed.rows else ()
        yield from (row for row in near if row.covers(recording.name, recording.path))


def is_at(site: str, typed: str) -> bool:
    """Whether a site is the one that a user typed, or lies under the folder that they typed."""
    return f"{fold(site)}/".startswith(f"{fold(typed)}/")
