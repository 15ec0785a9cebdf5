"""A run's recordings: when each moment of them was, and which one a user's table means."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from math import inf
from pathlib import Path
from typing import NamedTuple

from seapam.instants import Instant
from seapam.labels.catalogue import Catalogue
from seapam.results import tables
from seapam.results.folder import Results
from seapam.sheets.names import path_parts
from seapam.sheets.roles import Table, TableRow
from seapam.sheets.times import TimeReader

_UNIT = "(s|sec|secs|seconds)"
FILE_SPELLINGS = {
    "file": ("(begin)?file(name)?", "(audio|sound|wav|recording)file(name)?"),
    "path": ("(begin|file)?path",),
    "offset_s": (f"fileoffset{_UNIT}?",),
    "start_s": (f"(start|begin|onset)(time)?{_UNIT}",),
}
"""The roles that `Recordings.locate` reads."""


class Recording(NamedTuple):
    site: str
    duration_s: float
    sample_rate: int
    checksum: str


class Stretch(NamedTuple):
    start_s: float
    end_s: float
    status: str
    start: Instant | None


class Recordings:
    def __init__(self, results: Results, study: str) -> None:
        self._results, self._study = results, study
        self.files = {
            row["file"]: Recording(
                row["site"], float(row["duration_s"]), int(row["sample_rate"]), row["checksum"]
            )
            for row in results.rows(tables.RECORDINGS_FILE)
            if row["duration_s"]
        }

    @cached_property
    def effort(self) -> dict[str, list[Stretch]]:
        """By file, in order. Channels are not told apart."""
        effort = defaultdict(list)
        for row in self._results.rows(self._study, tables.EFFORT_FILE):
            if row["file"] in self.files:
                start = Instant.parse(row["start_time"]) if row["start_time"] else None
                span_s = float(row["start_s"]), float(row["end_s"])
                effort[row["file"]].append(Stretch(*span_s, row["status"], start))
        return {file: sorted(own) for file, own in effort.items()}

    def time_of(self, file: str, time_s: float) -> Instant | None:
        """Allows for breaks in the recorder's clock."""
        own = self.effort.get(file, [])
        stretch = own[max(0, bisect_right(own, (time_s, inf)) - 1)] if own else None
        if not stretch or not stretch.start:
            return None
        return stretch.start._replace(epoch_s=stretch.start.epoch_s + time_s - stretch.start_s)

    def named(self, written: str, table: Path) -> str | None:
        """The recording, even if the drive has moved, but not another folder's of the same name."""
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
        role = "offset_s" if "offset_s" in table.headings else "start_s"
        seconds = TimeReader(table.grid, (row[role] for row in table.rows))
        written = [
            row["path"] if row["path"].endswith(row["file"]) else row["file"] for row in table.rows
        ]
        files = {name: self.named(name, table.path) for name in set(written) if name}
        files = files or {"": self.owner(table.path)}
        for row, name in zip(table.rows, written, strict=True):
            with table.blaming(row):
                if table.is_raven and len(files) > 1 and role != "offset_s":
                    raise ValueError(
                        "The table covers several files, so its times run on from one to the next."
                        " Add the measurement File Offset (s) in Raven and save the table again."
                    )
                file, time_s = files.get(name), seconds(row[role]) if row[role] else None
                if file and not 0 <= (time_s or 0) <= self.files[file].duration_s:
                    raise ValueError(
                        f"{time_s:g} s is outside {file}. Count from the start of each file; in"
                        " Raven, add the measurements Begin File and File Offset (s)."
                    )
            yield row, file, time_s

    @cached_property
    def _catalogue(self) -> Catalogue:
        paths = {file: self._results.path_of(file) for file in self.files}
        suffixes = {".wav", ".flac", *(path.suffix.lower() for path in paths.values())}
        return Catalogue(paths, suffixes, ())
