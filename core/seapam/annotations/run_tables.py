"""A user's table about a run: which recording, site and clock time each row means."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from seapam.annotations.catalogue import Catalogue
from seapam.annotations.raven import ADD_MEASUREMENTS, Length, SelectionPlacer, read_position
from seapam.base.errors import UsageError
from seapam.base.instants import Instant
from seapam.base.paths import fold, path_parts
from seapam.base.phrases import some
from seapam.base.storage import Location, as_path
from seapam.deployments.exclusions import is_at
from seapam.deployments.file_clock import FileClock
from seapam.deployments.timing import in_zone
from seapam.results import tables
from seapam.results.folder import Results
from seapam.tables.dates import ParsedDate, TimeOfDay, read_clock
from seapam.tables.grids import plain
from seapam.tables.label_columns import SEQUENCE_SPELLINGS
from seapam.tables.schema import Table, TableRow
from seapam.tables.values import TimeReader, parse_zone

_UNIT = "(s|sec|secs|seconds)"
FILE_SPELLINGS = {
    "file": ("(begin)?file(name)?", "(audio|sound|wav|recording)file(name)?"),
    "path": ("(begin|file)?path",),
    "start_s": (f"(start|begin|onset)(time)?{_UNIT}",),
    "end_s": (f"endtime{_UNIT}",),
    **SEQUENCE_SPELLINGS,
}
"""The roles that `RunRecordings.locate` reads."""


_START = "(detection)?(start|begin)"
CLOCK_SPELLINGS = {
    "time": (
        f"({_START})?(date(and)?time|timestamp)",
        f"{_START}(clock)?(time)?",
        "utc|gmt|time(ofday)?",
        "(date|start)?hour(start|ofday)?|hr",
    ),
    "date": (f"({_START})?date",),
    "end": ("(detection)?(end|stop)(date)?(clock)?(time)?",),
    "end_date": ("(detection)?(end|stop)date",),
    "year": ("year",),
    "month": ("month",),
    "day": ("day",),
    "timezone": ("timezone|tz",),
}


class RunRecording(NamedTuple):
    """A recording as a run's table of recordings lists it."""

    site: str
    duration_s: float
    sample_rate: int
    checksum: str


class EffortSpan(NamedTuple):
    """A row of a run's effort table: a span of a file, its status and its clock time."""

    start_s: float
    end_s: float
    status: str
    start: Instant | None


class RunRecordings:
    """The recordings of a run, for looking up the files and times in a user's table."""

    def __init__(self, results: Results, study: str) -> None:
        self._results, self._study = results, study
        self.files = {
            row["file"]: RunRecording(
                row["site"], float(row["duration_s"]), int(row["sample_rate"]), row["checksum"]
            )
            for row in results.rows(tables.RECORDINGS_FILE)
            if row["duration_s"]
        }

    @cached_property
    def effort(self) -> dict[str, list[EffortSpan]]:
        """Each file's effort spans, in order. Channels are not told apart."""
        effort = defaultdict(list)
        for row in self._results.rows(self._study, tables.EFFORT_FILE):
            if row["file"] in self.files:
                start = Instant.parse(row["start_time"]) if row["start_time"] else None
                span_s = float(row["start_s"]), float(row["end_s"])
                effort[row["file"]].append(EffortSpan(*span_s, row["status"], start))
        return {file: sorted(spans) for file, spans in effort.items()}

    def time_of(self, file: str, time_s: float) -> Instant | None:
        """The clock time at `time_s` into a file, allowing for breaks in the recorder's clock."""
        clock = self._clocks.get(file)
        return clock.at(time_s) if clock else None

    @cached_property
    def _clocks(self) -> dict[str, FileClock]:
        """Of the files that have a start time."""
        clocks = {}
        for file, spans in self.effort.items():
            if starts := {span.start_s: span.start for span in spans if span.start}:
                clocks[file] = FileClock.of(starts)
        return clocks

    def named(self, written: str, table: Path) -> str | None:
        """The recording that a table's path means, even if the drive has moved.

        A file of the same name in another folder does not match.
        """
        if written in self.files:
            return written
        match = self._catalogue.named(written, table)
        is_whole = match and match.depth >= min(len(match.parts), len(path_parts(match.name)))
        return match.name if match and is_whole else None

    def owner(self, table: Path) -> str | None:
        """The recording that a table is named after, as Raven names them."""
        owner = self._catalogue.owner(table)
        return owner and self._catalogue.owned(owner, table)

    def locate(self, table: Table) -> Iterator[tuple[TableRow, str | None, float | None]]:
        """Each row with its recording, if that is in the results, and the seconds into it."""
        written = [
            row["path"] if row["path"].endswith(row["file"]) else row["file"] for row in table.rows
        ]
        files = {name: self.named(name, table.path) for name in set(written) if name}
        files = files or {"": self.owner(table.path)}
        places = self._places(table, written, files)
        for row, name in zip(table.rows, written, strict=True):
            file, time_s = places.get(row.line, (files.get(name), None))
            with table.blaming(row):
                if file and not 0 <= (time_s or 0) <= self.files[file].duration_s:
                    raise ValueError(
                        f"{time_s:g} s is outside {file}. Count from the start of each file. Is it"
                        f" a Raven table of several files? {ADD_MEASUREMENTS}"
                    )
            yield row, file, time_s

    def _places(
        self, table: Table, written: list[str], files: dict[str, str | None]
    ) -> dict[int, tuple[str | None, float]]:
        """By line, the recording and the seconds into it of each row that has a time."""
        starts = [row["start_s"] or row["offset_s"] for row in table.rows]
        seconds, positions = TimeReader(table.grid, starts), {}
        for row, name, start in zip(table.rows, written, starts, strict=True):
            if start:
                with table.blaming(row):
                    span = seconds(start), seconds(row["end_s"] or start)
                    positions[row.line] = read_position(name, span, row.__getitem__, seconds)
        places = {
            line: (files.get(each.file), each.begin_s if each.offset_s is None else each.offset_s)
            for line, each in positions.items()
        }
        if not (table.is_raven or "file_sample" in table.headings) or not any(files.values()):
            return places
        paths = self._catalogue.files
        named = {name: paths[file] for name, file in files.items() if file}
        first = None
        with suppress(UsageError):  # the table's own name is only a hint here
            first = paths.get(self.owner(table.path) or "")
        placed = self._placer.place(table.path, list(positions.values()), named, first)
        for line, parts in zip(positions, placed.parts, strict=True):
            if parts:
                places[line] = self._names[parts[0].path], parts[0].span[0]
        return places

    @cached_property
    def _names(self) -> dict[Path, str]:
        return {path: file for file, path in self._catalogue.files.items()}

    @cached_property
    def _placer(self) -> SelectionPlacer:
        def length_of(path: Path) -> Length:
            recording = self.files[self._names[path]]
            return Length(recording.duration_s, recording.sample_rate)

        return SelectionPlacer(
            length_of, lambda folder: (p for p in self._names if p.parent == folder)
        )

    @cached_property
    def _catalogue(self) -> Catalogue:
        paths = {file: self._results.path_of(file) for file in self.files}
        suffixes = {".wav", ".flac", *(path.suffix.lower() for path in paths.values())}
        return Catalogue(paths, suffixes, ())


class ClockReader:
    """Parses the clock times of a table's rows, and raises ValueError where one is in doubt."""

    def __init__(self, table: Table, zone: tzinfo | None) -> None:
        self._dates = table.dates("time", "date", "day", "end", "end_date")
        headings = [table.headings[r] for r in ("time", "date", "day") if r in table.headings]
        self._zone = next((parse_zone(h.zone) for h in headings if h.zone), zone)
        self._is_hour = "time" in table.headings and any(
            word in headings[0].bare for word in ("hour", "hr")
        )
        self.met_clock = False  # a spreadsheet stores midnight as a date alone

    def __call__(self, row: TableRow) -> tuple[Instant, Instant | None]:
        """The start, and the end if the row has one."""
        day = row["date"] or "-".join(filter(None, (row["year"], row["month"], row["day"])))
        start = self._parse(day, row["time"])
        self.met_clock |= start.clock is not None
        if not row["end"]:
            return self._instant(start.moment, row), None
        end = self._parse(row["end_date"] or str(start.day), row["end"]).moment
        end = end.replace(tzinfo=end.tzinfo or start.moment.tzinfo)
        first, last = self._instant(start.moment, row), self._instant(end, row)
        if last.epoch_s < first.epoch_s:
            raise ValueError("The end is before the start. Give the end its own date.")
        return first, last

    def _parse(self, day: str, time: str) -> ParsedDate:
        """The date and time in a pair of cells, either of which may be empty."""
        if not time:
            if self._is_hour or not day:
                raise ValueError("The time is missing.")
            return self._dates(day)
        if self._is_hour and time.removesuffix(".0").isdecimal() and float(time) <= 24:
            if float(time) == 24:
                raise ValueError("Hours count from 0 to 23, by the time at which they start.")
            clock: TimeOfDay | None = TimeOfDay(timedelta(hours=float(time)))
        else:
            clock = read_clock(time)
        if clock is None:
            return self._dates(time)
        if not day:
            raise ValueError(f'"{time}" has no date. Write 2024-05-31 14:30, or add a date column.')
        return ParsedDate(self._dates(day).day, clock)

    def _instant(self, moment: datetime, row: TableRow) -> Instant:
        """A time as an instant, in the row's zone or else the table's if it has none."""
        return Instant.of(
            in_zone(moment, parse_zone(row["timezone"]) if row["timezone"] else self._zone)
        )


def sites_named(typed: str, sites: Collection[str]) -> list[str]:
    """The sites that a typed name means: exactly, as their folder, or without punctuation."""
    return (
        [site for site in sites if fold(site) == fold(typed)]
        or [site for site in sites if is_at(site, typed)]
        or [site for site in sites if plain(site) == plain(typed)]
    )


def at_sites(given: Iterable[Location], sites: Collection[str]) -> list[tuple[list[str], Path]]:
    """Each PATH or SITE=PATH as its sites and its path.

    A bare path has no sites, unless the run has only one.
    """
    found = []
    for each in given:
        typed, equals, rest = str(each).partition("=")
        if not equals or as_path(each).exists():
            found.append((list(sites) if len(sites) == 1 else [], as_path(each)))
        elif named := sites_named(typed, sites):
            found.append((named, as_path(rest)))
        else:
            raise UsageError(f"There is no site {typed}. The sites are: {some(sites, 10)}.")
    return found
