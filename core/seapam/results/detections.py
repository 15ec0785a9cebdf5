"""Calls and detections in memory: one NumPy array for each named column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from seapam.base.arrays import Floats, Ints, Mask
from seapam.base.frames import read_columns


@dataclass(frozen=True, eq=False)
class Calls:
    """Sounds on a site's timeline. Every column has one element for each sound.

    Tables can share their arrays, so never change a column in place.
    """

    file: Ints  # an index into `StudyTimelines.files`
    label: Ints  # an index into `StudyTimelines.labels`
    score: Floats
    timeline_start_s: Floats  # since 1970, or from the file's start if that has no known time
    timeline_end_s: Floats

    def __len__(self) -> int:
        return len(self.file)

    def __getitem__(self, rows: Ints | Mask | slice) -> Self:
        """The table of only these rows."""
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def take(self, rows: Ints) -> Self:
        """As indexing, but consecutive rows, the usual case, are not copied."""
        if len(rows) and (np.diff(rows) == 1).all():
            return self[rows[0] : rows[-1] + 1]
        return self[rows]

    def followed_by(self, others: Sequence[Self]) -> Self:
        """One table of these rows and then those of the others."""
        parts = [vars(table) for table in (self, *others)]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in vars(self)}
        return type(self)(**columns)

    def timeline_spans_s(self, rows: Ints | slice = slice(None)) -> Floats:
        """The starts and ends on the timeline, with the shape (rows, 2)."""
        return np.column_stack((self.timeline_start_s[rows], self.timeline_end_s[rows]))


@dataclass(frozen=True, eq=False)
class Detections(Calls):
    """Rows of `detections.csv`: calls that also have a channel and a box in their file."""

    row: Ints  # the place in `detections.csv`, from 0
    channel: Ints
    start_s: Floats  # from the start of the file
    end_s: Floats
    low_hz: Floats
    high_hz: Floats

    def as_calls(self) -> Calls:
        """The same rows without the other columns, which makes selecting from them cheaper."""
        return Calls(self.file, self.label, self.score, self.timeline_start_s, self.timeline_end_s)

    def shifted(self, shifts_s: Floats) -> Self:
        """The same rows, put on the timeline by adding these shifts to their times in the file."""
        starts_s, ends_s = self.start_s + shifts_s, self.end_s + shifts_s
        return replace(self, timeline_start_s=starts_s, timeline_end_s=ends_s)


_NO_INTS, _NO_FLOATS = np.zeros(0, np.int32), np.zeros(0)
NO_DETECTIONS = Detections(
    file=_NO_INTS,
    label=_NO_INTS,
    score=_NO_FLOATS,
    timeline_start_s=_NO_FLOATS,
    timeline_end_s=_NO_FLOATS,
    row=_NO_INTS,
    channel=_NO_INTS,
    start_s=_NO_FLOATS,
    end_s=_NO_FLOATS,
    low_hz=_NO_FLOATS,
    high_hz=_NO_FLOATS,
)
NO_CALLS = NO_DETECTIONS.as_calls()


def read_detections(path: Path, files: Mapping[str, int], labels: Mapping[str, int]) -> Detections:
    """Read `detections.csv`, with names replaced by their numbers in `files` and `labels`.

    The timeline's times are still those in the file: see `Detections.shifted`.
    """
    names = ("start_s", "end_s", "score", "label", "file", "channel", "low_hz", "high_hz")
    columns = read_columns(path, names, {"file": files, "label": labels})
    start_s, end_s = columns["start_s"].copy(), columns["end_s"].copy()
    return Detections(
        file=columns["file"].astype(np.int32),
        label=columns["label"].astype(np.int32),
        score=columns["score"].copy(),  # a copy is contiguous, and so faster to work on
        timeline_start_s=start_s,
        timeline_end_s=end_s,
        row=np.arange(len(start_s)),
        channel=columns["channel"].astype(np.int32),
        start_s=start_s,
        end_s=end_s,
        low_hz=columns["low_hz"].copy(),
        high_hz=columns["high_hz"].copy(),
    )
