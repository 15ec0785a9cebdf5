"""A study's tables as one timeline for each site, on which a moment or a call counts once."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, pairwise
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seapam.base.arrays import Floats, Ints
from seapam.base.errors import PamError
from seapam.base.instants import DAY_S, Instant
from seapam.base.intervals import Interval, covered, inside_s, same_calls, touching, union
from seapam.base.storage import read_rows
from seapam.deployments.file_clock import FileClock
from seapam.deployments.timing import AGREEMENT_S
from seapam.results import tables
from seapam.results.detections import NO_CALLS, NO_DETECTIONS, Calls, Detections, read_detections
from seapam.results.identities import Identity

_WRONG_CLOCK_S = 366 * DAY_S
_RESET_S = 5 * 366 * DAY_S
_CLOCK_ERROR_S = 1  # between two files that hold the same call


def best_duplicates(
    spans_s: Floats, scores: Floats, sources: Ints | Floats, groups: Floats, slack_s: float
) -> Ints:
    """For each detection, the index of the highest-scoring detection of the same call.

    `sources` numbers the channel or file of each. A call has at most one detection in each source.
    Only detections in one of `groups` are compared. `slack_s` allows for the sources' clocks.
    """
    if not len(scores):
        return np.zeros(0, int)
    spans_s = spans_s - spans_s.min() + [-slack_s, slack_s]
    # Move the groups apart in time, so that one sort serves them all.
    spans_s += groups[:, None] * (np.ptp(spans_s) + 1)
    order = np.lexsort((spans_s[:, 1], spans_s[:, 0]))
    (starts_s, ends_s), scores, sources = spans_s[order].T, scores[order], sources[order]
    # A cluster is a chain of detections that overlap.
    opens_cluster = np.r_[True, starts_s[1:] >= np.maximum.accumulate(ends_s)[:-1]]
    cluster, firsts = np.cumsum(opens_cluster) - 1, np.flatnonzero(opens_cluster)
    tops = np.flatnonzero(scores == np.maximum.reduceat(scores, firsts)[cluster])
    best = tops[np.searchsorted(tops, firsts)][cluster]
    # Most clusters are plainly one call. The rest are resolved one detection at a time.
    source_count = int(sources.max()) + 1
    pairs = np.sort(cluster * source_count + sources.astype(int))
    with_repeats = pairs[1:][np.diff(pairs) == 0] // source_count
    unclear = np.flatnonzero(
        np.isin(cluster, [*with_repeats, *cluster[starts_s >= ends_s[firsts][cluster]]])
    )
    facts = zip(*(column[unclear].tolist() for column in (starts_s, ends_s, sources)), strict=True)
    for same in same_calls(list(facts), in_order=slack_s > 0):
        best[unclear[same]] = unclear[same][scores[unclear[same]].argmax()]
    in_given_order = np.empty_like(order)
    in_given_order[order] = order[best]
    return in_given_order


class Feed(NamedTuple):
    """One channel of one file, or the parts of it that amount to one sample rate."""

    file: int
    channel: int
    rate_hz: float


@dataclass
class SiteTimeline:
    """The effort and calls of one site, or of one recording whose time is not known."""

    site: str
    is_utc: bool | None  # None if times count from the start of the file
    recorded: list[Interval] = field(default_factory=list)  # analysed or not
    analysed_by_feed: dict[Feed, list[Interval]] = field(default_factory=lambda: defaultdict(list))
    # By file, where it is not 0. Files with different numbers share neither effort nor calls.
    overlap_of: dict[int, int] = field(default_factory=dict)
    # In time order, each as the channel and file that scored it highest.
    calls: Detections = NO_DETECTIONS
    confirmed: Calls = NO_CALLS  # what a person confirmed or marked
    dismissed: Calls = NO_CALLS  # what a person rejected, or took this label from

    @cached_property
    def analysed(self) -> list[Interval]:
        """The time that was analysed in any file or channel."""
        return union(span for spans in self.analysed_by_feed.values() for span in spans)

    @cached_property
    def analysed_by_overlap(self) -> dict[int, list[Interval]]:
        """`analysed`, in parts that are different audio even where their times are the same."""
        if not self.overlap_of:
            return {0: self.analysed}
        spans: dict[int, list[Interval]] = defaultdict(list)
        for feed, intervals in self.analysed_by_feed.items():
            spans[self.overlap_of.get(feed.file, 0)] += intervals
        return {overlap: union(intervals) for overlap, intervals in spans.items()}

    @property
    def effort_s(self) -> float:
        """The seconds analysed, with each moment counted once however many channels hold it."""
        return sum(map(covered, self.analysed_by_overlap.values()))

    def effort_in(self, spans_s: Floats) -> Floats:
        """The seconds analysed in each span. After a clock fault, they can exceed its length."""
        parts = (inside_s(spans_s, analysed) for analysed in self.analysed_by_overlap.values())
        return sum(parts, np.zeros(len(spans_s)))

    def at_least(self, rate_hz: int) -> "SiteTimeline":
        """This timeline with only the effort at this sample rate or more."""
        feeds = self.analysed_by_feed
        kept = {feed: spans for feed, spans in feeds.items() if feed.rate_hz >= rate_hz}
        return self if len(kept) == len(feeds) else replace(self, analysed_by_feed=kept)

    @property
    def span_s(self) -> Interval:
        """The time from the first recording to the last.

        Unanalysed recordings that are over a year from any analysed one are left out, as their
        clock was probably wrong.
        """
        spans = self.recorded
        if self.analysed:
            first_s, last_s = (
                self.analysed[0][0] - _WRONG_CLOCK_S,
                self.analysed[-1][1] + _WRONG_CLOCK_S,
            )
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
        """The times that several files cover, by more than their clocks' error."""
        by_file: dict[int, list[Interval]] = defaultdict(list)
        for feed, spans in self.analysed_by_feed.items():
            by_file[feed.file] += spans
        reached_s = -inf
        for start_s, end_s in sorted(span for parts in by_file.values() for span in union(parts)):
            if end_s <= reached_s or reached_s - start_s > AGREEMENT_S:
                yield start_s - _CLOCK_ERROR_S, min(end_s, reached_s) + _CLOCK_ERROR_S
            reached_s = max(reached_s, end_s)


class ModelInfo(NamedTuple):
    """The facts about the model that are needed to count its detections and match verdicts."""

    fingerprint: str = ""
    labels: Sequence[str] = ()
    concurrent: bool = False  # whether detections with different labels are different sounds
    background: str | None = None  # the label for no source at all
    min_rates_hz: Mapping[str, int] = {}  # a slower recording is no effort for that label


@dataclass(frozen=True)
class StudyTimelines:
    """One study's detections, and the timeline of each of its sites."""

    sites: list[SiteTimeline]
    files: list[str]
    identities: list[Identity]  # by file
    first_names: list[str]  # by file: its name, without folders, when it was first analysed
    originals: dict[int, int]  # of the files that are copies
    site_of: Ints  # by file, an index into `sites`
    clocks: dict[int, FileClock]  # of the files with effort. An undated file's starts at 0
    labels: list[str]
    model: ModelInfo
    detections: Detections  # every row of the table
    best: Ints  # for each row, the row that scores its call highest

    def shifts_s(self, files: Ints, times_s: Floats) -> Floats:
        """What to add to these times in these files to put them on their sites' timelines."""
        shifts_s = np.zeros(len(files))
        # A file's rows usually follow each other, so each file is looked up once.
        firsts = np.flatnonzero(np.diff(files, prepend=-1))
        runs = pairwise([*firsts.tolist(), len(files)])
        for file, (first, stop) in zip(files[firsts].tolist(), runs, strict=True):
            if file not in self.clocks:
                raise LookupError("a recording has detections but no effort")
            shifts_s[first:stop] = self.clocks[file].shifts_s(times_s[first:stop])
        return shifts_s

    def time_text(self, name: str, time_s: float) -> str:
        """The clock time at `time_s` into a file, as tables write it. Empty if it is unknown."""
        file = self._file_numbers[name]
        if self.sites[self.site_of[file]].is_utc is None:
            return ""
        return self.clocks[file].at(time_s).text("milliseconds")

    def all_calls(self) -> Detections:
        """Every site's calls in one table, by site and then by time."""
        return NO_DETECTIONS.followed_by([site.calls for site in self.sites if len(site.calls)])

    @cached_property
    def _file_numbers(self) -> dict[str, int]:
        return {name: file for file, name in enumerate(self.files)}


def read_timelines(
    study: str, path_of: Callable[[str], Path], model: ModelInfo = ModelInfo()
) -> StudyTimelines:
    """Read a study's recordings, effort and detections, whose rows may be in any order.

    `path_of` gives the path of a table from its name within the results folder.
    """
    sites: dict[tuple[str, str], SiteTimeline] = {}
    by_name: dict[str, tuple[int, SiteTimeline]] = {}
    labels: dict[str, int] = defaultdict(count().__next__)
    clock_times: dict[int, dict[float, Instant]] = defaultdict(dict)
    site_keys, identities, first_names, rates_hz = [], [], [], []
    copies = {}
    try:
        for file, row in enumerate(read_rows(path_of(tables.RECORDINGS_FILE))):
            name, start = row["file"], row["start_time"]
            is_utc = Instant.parse(start).is_utc if start else None
            key = _timeline_key(row, is_utc)
            if key not in sites:
                sites[key] = SiteTimeline(row["site"], is_utc)
            by_name[name] = file, sites[key]
            site_keys.append(key)
            identities.append(Identity.of(row))
            first_names.append(row.get("former_name") or name.rpartition("/")[2])
            rates_hz.append(float(row["sample_rate"] or 0))
            if row.get("copy_of"):
                copies[file] = row["copy_of"]
            if overlap := int(row.get("overlap", 0)):
                sites[key].overlap_of[file] = overlap
        for row in read_rows(path_of(f"{study}/{tables.EFFORT_FILE}")):
            if row["status"] == tables.COPY:
                continue
            (file, site), start_s = by_name[row["file"]], float(row["start_s"])
            time = (
                Instant.parse(row["start_time"]) if row["start_time"] else Instant(start_s, False)
            )
            clock_times[file][start_s] = time
            shift_s = time.epoch_s - start_s
            span = start_s + shift_s, float(row["end_s"]) + shift_s
            site.recorded.append(span)
            if row["status"] == tables.ANALYSED:
                rate_hz = float(row.get("usable_rate_hz") or rates_hz[file])
                site.analysed_by_feed[Feed(file, int(row["channel"]), rate_hz)].append(span)
        files = {name: file for name, (file, _) in by_name.items()}
        clocks = {file: FileClock.of(clock_times.pop(file)) for file in list(clock_times)}
        detections = read_detections(path_of(f"{study}/{tables.DETECTIONS_FILE}"), files, labels)
        site_numbers = {key: number for number, key in enumerate(sorted(sites))}
        timelines = StudyTimelines(
            sites=[sites[key] for key in site_numbers],
            files=list(by_name),
            identities=identities,
            first_names=first_names,
            originals={copy: files[original] for copy, original in copies.items()},
            site_of=np.array([site_numbers[key] for key in site_keys], int),
            clocks=clocks,
            labels=list(labels),
            model=model,
            detections=detections,
            best=np.arange(len(detections)),
        )
        detections = detections.shifted(timelines.shifts_s(detections.file, detections.start_s))
    except (LookupError, TypeError, ValueError, csv.Error) as error:
        raise PamError(
            f"The results' tables do not add up: {error!r}. Run the analysis again."
        ) from error
    timelines = replace(timelines, detections=detections)
    _merge_duplicates(timelines)
    return timelines


def _timeline_key(recording: tables.Row, is_utc: bool | None) -> tuple[str, str]:
    """Equal for the recordings whose times can be compared, and which so share a timeline."""
    if is_utc is None:
        return recording["site"], recording.get("copy_of") or recording["file"]
    return recording["site"], "//" if is_utc else "/"  # neither can be a file's name


def _merge_duplicates(timelines: StudyTimelines) -> None:
    """Fill in `timelines.best` and each site's `calls`, so that every call counts once."""
    table, best = timelines.detections, timelines.best
    site_numbers = timelines.site_of[table.file]
    order = np.argsort(site_numbers, kind="stable")
    edges = np.searchsorted(site_numbers[order], np.arange(1, len(timelines.sites)))
    kinds = table.label if timelines.model.concurrent else np.zeros_like(table.label)
    overlap_of = np.zeros(len(timelines.files))
    for site in timelines.sites:
        overlap_of[list(site.overlap_of)] = list(site.overlap_of.values())
    label_count = len(timelines.labels)
    for site, rows in zip(timelines.sites, np.split(order, edges), strict=False):
        if not len(rows):
            continue
        if len({feed.channel for feed in site.analysed_by_feed}) > 1:  # between a file's channels
            groups = table.file[rows].astype(float) * label_count + kinds[rows]
            spans_s = np.column_stack((table.start_s[rows], table.end_s[rows]))
            winners = best_duplicates(spans_s, table.score[rows], table.channel[rows], groups, 0)
            best[rows] = rows[winners]
        if overlaps := list(site.overlaps()):  # between files that cover the same time
            shared = rows[(best[rows] == rows) & touching(table.timeline_spans_s(rows), overlaps)]
            spans_s, files = table.timeline_spans_s(shared), table.file[shared]
            groups = overlap_of[files] * label_count + kinds[shared]
            winners = best_duplicates(
                spans_s, table.score[shared], files, groups, _CLOCK_ERROR_S / 2
            )
            best[shared] = shared[winners]
            best[rows] = best[best[rows]]
        rows = rows[best[rows] == rows]
        site.calls = table.take(rows[np.argsort(table.timeline_start_s[rows], kind="stable")])
