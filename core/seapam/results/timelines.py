"""A study's tables as timelines, on which a moment or a call counts once."""

import csv
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seapam.base.arrays import Floats, Ints
from seapam.base.errors import PamError
from seapam.base.instants import DAY_S, Instant
from seapam.base.intervals import Interval, covered, inside_s, same_calls, touching, union
from seapam.base.storage import read_rows
from seapam.deployments.timing import AGREEMENT_S
from seapam.results import tables
from seapam.results.identities import Identity

START, END, SCORE, LABEL, FILE, CHANNEL, ROW, START_S, END_S, LOW_HZ, HIGH_HZ = range(11)
"""The columns of detections and calls. Labels and files are indices; ROW is that of the table.

START and END are on the track's timeline, and START_S and END_S count from the file's start.
"""


_SOURCES = ("start_s", "end_s", "score", "label", "file", "channel", "low_hz", "high_hz")
_WILD_S = 366 * DAY_S
_RESET_S = 5 * 366 * DAY_S
_CLOCK_ERROR_S = 1  # between two files that hold the same call


def best_duplicates(
    spans_s: Floats, scores: Floats, listeners: Floats, kinds: Floats, slack_s: float
) -> Ints:
    """For each detection, the index of the one that scores its call highest.

    Only detections of one kind are compared. `slack_s` allows for the listeners' clocks.
    """
    if not len(scores):
        return np.zeros(0, int)
    spans_s = spans_s - spans_s.min() + [-slack_s, slack_s]
    spans_s += kinds[:, None] * (np.ptp(spans_s) + 1)
    order = np.lexsort((spans_s[:, 1], spans_s[:, 0]))
    (starts_s, ends_s), scores, listeners = spans_s[order].T, scores[order], listeners[order]
    opens = np.r_[True, starts_s[1:] >= np.maximum.accumulate(ends_s)[:-1]]
    cluster, firsts = np.cumsum(opens) - 1, np.flatnonzero(opens)
    tops = np.flatnonzero(scores == np.maximum.reduceat(scores, firsts)[cluster])
    best = tops[np.searchsorted(tops, firsts)][cluster]
    # Most clusters are plainly one call. The rest are untangled one detection at a time.
    pairs = np.sort(cluster * (span := int(listeners.max()) + 1) + listeners.astype(int))
    twice = pairs[1:][np.diff(pairs) == 0] // span
    tangled = np.flatnonzero(
        np.isin(cluster, [*twice, *cluster[starts_s >= ends_s[firsts][cluster]]])
    )
    facts = zip(
        *(column[tangled].tolist() for column in (starts_s, ends_s, listeners)), strict=True
    )
    for same in same_calls(list(facts), in_order=slack_s > 0):
        best[tangled[same]] = tangled[same][scores[tangled[same]].argmax()]
    found = np.empty_like(order)
    found[order] = order[best]
    return found


class Feed(NamedTuple):
    """One channel of one file, or the parts of it that amount to one sample rate."""

    file: int
    channel: int
    rate_hz: float


@dataclass
class SiteTimeline:
    """One site's recordings, or one recording whose time is not known."""

    site: str
    is_utc: bool | None  # None if times count from the start of the file
    recorded: list[Interval] = field(default_factory=list)  # analysed or not
    listened: dict[Feed, list[Interval]] = field(default_factory=lambda: defaultdict(list))
    # By file, where it is not 0. Files with different numbers share neither effort nor calls.
    overlap_of: dict[int, int] = field(default_factory=dict)
    # In time order, each as the channel and file that scored it highest.
    calls: Floats = field(default_factory=lambda: np.zeros((0, HIGH_HZ + 1)))
    # These two have the columns up to LABEL: what a person heard, and what one ruled out.
    confirmed: Floats = field(default_factory=lambda: np.zeros((0, LABEL + 1)))
    dismissed: Floats = field(default_factory=lambda: np.zeros((0, LABEL + 1)))

    @cached_property
    def analysed(self) -> list[Interval]:
        return union(span for spans in self.listened.values() for span in spans)

    @cached_property
    def analysed_by_overlap(self) -> dict[int, list[Interval]]:
        """`analysed`, in parts that are different audio even where their times are the same."""
        if not self.overlap_of:
            return {0: self.analysed}
        spans: dict[int, list[Interval]] = defaultdict(list)
        for feed, own in self.listened.items():
            spans[self.overlap_of.get(feed.file, 0)] += own
        return {overlap: union(own) for overlap, own in spans.items()}

    @property
    def effort_s(self) -> float:
        return sum(map(covered, self.analysed_by_overlap.values()))

    def effort_in(self, spans_s: Floats) -> Floats:
        """The seconds analysed in each span. After a clock fault, they can exceed its length."""
        parts = (inside_s(spans_s, own) for own in self.analysed_by_overlap.values())
        return sum(parts, np.zeros(len(spans_s)))

    def at_least(self, rate_hz: int) -> "SiteTimeline":
        """With only the effort at this sample rate or more."""
        listened = {feed: own for feed, own in self.listened.items() if feed.rate_hz >= rate_hz}
        return self if len(listened) == len(self.listened) else replace(self, listened=listened)

    @property
    def span_s(self) -> Interval:
        """From the first recording to the last, less any unanalysed one from a clock gone wild."""
        spans = self.recorded
        if self.analysed:
            first_s, last_s = self.analysed[0][0] - _WILD_S, self.analysed[-1][1] + _WILD_S
            spans = [span for span in spans if first_s < span[1] and span[0] < last_s]
        return min(start_s for start_s, _ in spans), max(end_s for _, end_s in spans)

    @property
    def eras_s(self) -> list[Interval]:
        """`span_s`, less any pause of over five years, such as a clock that was reset leaves."""
        first_s, last_s = self.span_s
        eras_s = [(first_s, first_s)]
        for start_s, end_s in sorted(s for s in self.recorded if first_s <= s[0] <= last_s):
            if start_s - eras_s[-1][1] > _RESET_S:
                eras_s.append((start_s, end_s))
            eras_s[-1] = eras_s[-1][0], min(max(eras_s[-1][1], end_s), last_s)
        return eras_s

    def overlaps(self) -> Iterator[Interval]:
        """Time that several files cover, by more than their clocks' error."""
        by_file: dict[int, list[Interval]] = defaultdict(list)
        for feed, spans in self.listened.items():
            by_file[feed.file] += spans
        reached_s = -inf
        for start_s, end_s in sorted(span for own in by_file.values() for span in union(own)):
            if end_s <= reached_s or reached_s - start_s > AGREEMENT_S:
                yield start_s - _CLOCK_ERROR_S, min(end_s, reached_s) + _CLOCK_ERROR_S
            reached_s = max(reached_s, end_s)


class ModelInfo(NamedTuple):
    """What matters here of the model that made the detections."""

    fingerprint: str = ""
    labels: Sequence[str] = ()
    concurrent: bool = False  # whether detections with different labels are different sounds
    background: str | None = None  # the label for no source at all
    min_rates_hz: Mapping[str, int] = {}  # a slower recording is no effort for that label


@dataclass(frozen=True)
class StudyTimelines:
    tracks: list[SiteTimeline]  # by site
    files: list[str]
    identities: list[Identity]  # by file
    first_names: list[str]  # by file: its own name, without folders, when it was first analysed
    originals: dict[int, int]  # of the files that are copies
    track_of: Ints  # by file
    shifts: Floats  # (file, start_s, what to add to the file's time from there on), in order
    labels: list[str]
    finder: ModelInfo
    detections: Floats  # every row of the table
    best: Ints  # for each row, the row that stands for its call

    def shift_s(self, files: Floats, times_s: Floats) -> Floats:
        """What takes these times in these files to their tracks' timelines."""
        edges, owners = self._shift_keys
        within = np.searchsorted(edges, files + 1j * np.maximum(times_s, 0), "right") - 1
        within = np.maximum(within, np.searchsorted(owners, files))
        if (self.shifts[within, 0] != files).any():
            raise LookupError("a recording has detections but no effort")
        return self.shifts[within, 2]

    def time_text(self, name: str, time_s: float) -> str:
        """A time in a file by the clock, as tables have it."""
        file = self._numbers[name]
        if (is_utc := self.tracks[self.track_of[file]].is_utc) is None:
            return ""
        [shift_s] = self.shift_s(np.array([float(file)]), np.array([time_s])).tolist()
        return Instant(time_s + shift_s, is_utc).text("milliseconds")

    @cached_property
    def _shift_keys(self) -> tuple[NDArray[np.complex128], Floats]:
        """Complex numbers sort by their real part, and then by the other."""
        return self.shifts[:, 0] + 1j * self.shifts[:, 1], self.shifts[:, 0].copy()

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: file for file, name in enumerate(self.files)}


def read_timelines(
    study: str, path_of: Callable[[str], Path], finder: ModelInfo = ModelInfo()
) -> StudyTimelines:
    """`path_of` finds a table of the results folder. Its rows may be in any order."""
    by_key: dict[tuple[str, str], SiteTimeline] = {}
    own: dict[str, tuple[int, SiteTimeline]] = {}
    labels: dict[str, int] = defaultdict(count().__next__)
    keys, identities, first_names, rates_hz, shifts = [], [], [], [], []
    copies = {}
    try:
        for file, row in enumerate(read_rows(path_of(tables.RECORDINGS_FILE))):
            name, site, start = row["file"], row["site"], row["start_time"]
            is_utc = Instant.parse(start).is_utc if start else None
            key = site, (row.get("copy_of") or name) if is_utc is None else "/" * (1 + is_utc)
            track = by_key.get(key) or by_key.setdefault(key, SiteTimeline(site, is_utc))
            own[name] = file, track
            keys.append(key)
            identities.append(Identity.of(row))
            first_names.append(row.get("former_name") or name.rpartition("/")[2])
            rates_hz.append(float(row["sample_rate"] or 0))
            if row.get("copy_of"):
                copies[file] = row["copy_of"]
            if overlap := int(row.get("overlap", 0)):
                track.overlap_of[file] = overlap
        for row in read_rows(path_of(f"{study}/{tables.EFFORT_FILE}")):
            if row["status"] == tables.COPY:
                continue
            (file, track), start_s = own[row["file"]], float(row["start_s"])
            shift_s = Instant.parse(row["start_time"]).epoch_s - start_s if row["start_time"] else 0
            shifts.append((file, start_s, shift_s))
            track.recorded.append(span := (start_s + shift_s, float(row["end_s"]) + shift_s))
            if row["status"] == tables.ANALYSED:
                rate_hz = float(row.get("usable_rate_hz") or rates_hz[file])
                track.listened[Feed(file, int(row["channel"]), rate_hz)].append(span)
        files = {name: file for name, (file, _) in own.items()}
        rows = _detections(path_of(f"{study}/{tables.DETECTIONS_FILE}"), files, labels)
        numbers = {key: number for number, key in enumerate(sorted(by_key))}
        tracks = StudyTimelines(
            [by_key[key] for key in numbers],
            list(own),
            identities,
            first_names,
            {copy: files[original] for copy, original in copies.items()},
            np.array([numbers[key] for key in keys], int),
            np.array(sorted(shifts), float).reshape(-1, 3),
            list(labels),
            finder,
            rows,
            np.arange(len(rows)),
        )
        rows[:, START : END + 1] += tracks.shift_s(rows[:, FILE], rows[:, START_S])[:, None]
    except (LookupError, TypeError, ValueError, csv.Error) as error:
        raise PamError(
            f"The results' tables do not add up: {error!r}. Run the analysis again."
        ) from error
    _find_calls(tracks)
    return tracks


def picked(table: Floats, rows: Ints) -> Floats:
    """Not to be changed: rows that follow each other, as most do, are not copied."""
    if len(rows) and (np.diff(rows) == 1).all():
        return table[rows[0] : rows[-1] + 1]
    return table[rows]


def _detections(path: Path, files: Mapping[str, int], labels: Mapping[str, int]) -> Floats:
    """With START and END as in the file. NumPy reads a million rows in under a second."""
    with (
        path.open(encoding="utf-8-sig", errors="replace", newline="") as file,
        warnings.catch_warnings(action="ignore", category=UserWarning),  # of a table with no rows
    ):
        column = next(csv.reader(file), [""]).index
        read = np.loadtxt(
            file,
            delimiter=",",
            quotechar='"',
            comments=None,
            usecols=[column(name) for name in _SOURCES],
            converters={column("file"): files.__getitem__, column("label"): labels.__getitem__},
            ndmin=2,
        )
    rows = read.T[[0, 1, 2, 3, 4, 5, 0, 0, 1, 6, 7]].T  # each column in one piece, for speed
    rows[:, ROW] = np.arange(len(rows))
    return rows


def _find_calls(tracks: StudyTimelines) -> None:
    rows, best = tracks.detections, tracks.best
    homes = tracks.track_of[rows[:, FILE].astype(int)]
    order = np.argsort(homes, kind="stable")
    edges = np.searchsorted(homes[order], np.arange(1, len(tracks.tracks)))
    kinds = rows[:, LABEL] * tracks.finder.concurrent
    overlap_of = np.zeros(len(tracks.files))
    for track in tracks.tracks:
        overlap_of[list(track.overlap_of)] = list(track.overlap_of.values())
    for track, own in zip(tracks.tracks, np.split(order, edges), strict=False):
        if not len(own):
            continue
        if len({feed.channel for feed in track.listened}) > 1:
            in_file = rows[own, FILE] * len(tracks.labels) + kinds[own]
            spans_s = rows[own, START_S : END_S + 1]
            best[own] = own[
                best_duplicates(spans_s, rows[own, SCORE], rows[own, CHANNEL], in_file, 0)
            ]
        if overlaps := list(track.overlaps()):
            shared = own[(best[own] == own) & touching(rows[own, START : END + 1], overlaps)]
            facts = rows[shared, START : END + 1], rows[shared, SCORE], rows[shared, FILE]
            apart = kinds[shared] + overlap_of[rows[shared, FILE].astype(int)] * len(tracks.labels)
            best[shared] = shared[best_duplicates(*facts, apart, _CLOCK_ERROR_S / 2)]
            best[own] = best[best[own]]
        own = own[best[own] == own]
        track.calls = picked(rows, own[np.argsort(rows[own, START], kind="stable")])
