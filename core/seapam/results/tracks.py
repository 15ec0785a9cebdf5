"""A study's tables as timelines, on which a moment or a call counts once."""

from array import array
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

import numpy as np

from seapam.arrays import Floats
from seapam.errors import PamError
from seapam.instants import DAY_S, Instant
from seapam.intervals import Interval, same_calls, union
from seapam.results import tables
from seapam.results.tables import Row
from seapam.timeline import touching

START, END, SCORE, LABEL, FILE, CHANNEL, ROW = range(7)
"""The columns of a track's calls. Labels and files are indices; ROW is that of the table."""

_WILD_S = 366 * DAY_S
_CLOCK_ERROR_S = 1  # between two files that hold the same call


@dataclass
class Track:
    """One site's recordings, or one recording whose time is not known."""

    site: str
    is_utc: bool | None  # None if times count from the start of the file
    recorded: list[Interval] = field(default_factory=list)  # analysed or not
    listened: dict[tuple[int, int], list[Interval]] = field(  # by file and channel
        default_factory=lambda: defaultdict(list)
    )
    detections: "array[float]" = field(default_factory=lambda: array("d"))

    @cached_property
    def analysed(self) -> list[Interval]:
        return union(span for spans in self.listened.values() for span in spans)

    @property
    def span_s(self) -> Interval:
        """From the first recording to the last, less any unanalysed one from a clock gone wild."""
        spans = self.recorded
        if self.analysed:
            first_s, last_s = self.analysed[0][0] - _WILD_S, self.analysed[-1][1] + _WILD_S
            spans = [span for span in spans if first_s < span[1] and span[0] < last_s]
        return min(start_s for start_s, _ in spans), max(end_s for _, end_s in spans)

    @cached_property
    def calls(self) -> Floats:
        """In time order, each as the channel and file that scored it highest."""
        calls = np.frombuffer(self.detections).reshape(-1, ROW + 1)
        if len({channel for _, channel in self.listened}) > 1:
            calls = calls[np.argsort(calls[:, FILE], kind="stable")]
            in_files = np.split(calls, np.flatnonzero(np.diff(calls[:, FILE])) + 1)
            calls = np.concatenate([_distinct(own, CHANNEL, 0) for own in in_files])
        shared = touching(calls[:, [START, END]], self._overlaps())
        calls = np.concatenate([calls[~shared], _distinct(calls[shared], FILE, _CLOCK_ERROR_S / 2)])
        return calls[np.argsort(calls[:, START], kind="stable")]

    def _overlaps(self) -> Iterator[Interval]:
        """Time that several files cover, by more than their clocks' error."""
        by_file: dict[int, list[Interval]] = defaultdict(list)
        for (file, _), spans in self.listened.items():
            by_file[file] += spans
        reached_s = -inf
        for start_s, end_s in sorted(span for own in by_file.values() for span in union(own)):
            if end_s <= reached_s or reached_s - start_s > _CLOCK_ERROR_S:
                yield start_s - _CLOCK_ERROR_S, min(end_s, reached_s) + _CLOCK_ERROR_S
            reached_s = max(reached_s, end_s)


@dataclass(frozen=True)
class Tracks:
    tracks: list[Track]  # by site
    files: list[str]
    labels: list[str]


def read_tracks(study: str, rows: Callable[[str], Iterable[Row]]) -> Tracks:
    """`rows` reads a table of the results folder. Its rows may be in any order."""
    tracks: dict[tuple[str, str], Track] = {}
    own: dict[str, tuple[int, Track]] = {}
    labels: dict[str, int] = {}
    shifts: dict[int, list[tuple[float, float]]] = defaultdict(list)  # from a file's time
    try:
        for row in rows(tables.RECORDINGS_FILE):
            is_utc = Instant.parse(row["start_time"]).is_utc if row["start_time"] else None
            key = row["site"], row["file"] if is_utc is None else "/" * (1 + is_utc)
            own[row["file"]] = len(own), tracks.setdefault(key, Track(row["site"], is_utc))
        for row in rows(f"{study}/{tables.EFFORT_FILE}"):
            (file, track), start_s = own[row["file"]], float(row["start_s"])
            shift_s = Instant.parse(row["start_time"]).epoch_s - start_s if row["start_time"] else 0
            insort(shifts[file], (start_s, shift_s))
            start_s, end_s = _span(row, shift_s)
            track.recorded.append((start_s, end_s))
            if row["status"] == tables.ANALYSED:
                track.listened[file, int(row["channel"])].append((start_s, end_s))
        for index, row in enumerate(rows(f"{study}/{tables.DETECTIONS_FILE}")):
            (file, track), label = own[row["file"]], labels.setdefault(row["label"], len(labels))
            facts = float(row["score"]), label, file, int(row["channel"]), index
            within = max(0, bisect_right(shifts[file], (float(row["start_s"]), inf)) - 1)
            track.detections.extend((*_span(row, shifts[file][within][1]), *facts))
    except (LookupError, TypeError, ValueError) as error:
        raise PamError(
            f"The results' tables have been changed so that they no longer add up: {error!r}."
            " Run the analysis again; it keeps your copy."
        ) from error
    return Tracks([tracks[key] for key in sorted(tracks)], list(own), list(labels))


def _span(row: Row, shift_s: float) -> Interval:
    return float(row["start_s"]) + shift_s, float(row["end_s"]) + shift_s


def _distinct(calls: Floats, listener: int, slack_s: float) -> Floats:
    spans: Sequence[tuple[float, float, object]] = [
        (start_s - slack_s, end_s + slack_s, who)
        for start_s, end_s, who in calls[:, [START, END, listener]].tolist()
    ]
    scores = calls[:, SCORE].tolist()
    return calls[
        [max(same, key=scores.__getitem__) for same in same_calls(spans, in_order=slack_s > 0)]
    ]
