"""One recorder's files that claim the same time.

A recorder cannot make two recordings at once. So unless the files hold the same sound there, as an
excerpt or a converted copy does, its clock is at fault, and neither file may stand for the other.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from heapq import heappop, heappush
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seapam.base.intervals import Interval, inside_s, intersection, union
from seapam.base.phrases import counted, some
from seapam.deployments.copies import SameSound
from seapam.deployments.placing import Drive, PlacedRecording
from seapam.deployments.sites import SERIAL
from seapam.deployments.timing import AGREEMENT_S, Timing

# Some recorders write a file for each channel: AMAR173.4.…, …_ch2, …_Tr1, channelA_…, …_L.
_CHANNEL = re.compile(
    r"(?<![a-z])(?:ch|chan|channel|tr|track|hyd|hydrophone|mic)[-_ ]?(?:\d+|[a-z])(?![a-z\d])"
    r"|amar\d+\.\d+\.|[-_. ](?:l|r|left|right)$",
    re.IGNORECASE,
)
_COMPARED_CLASHES = 2  # a stuck clock can put thousands of files on one moment
_NOTE = "another file of this recorder has other sound for the same time, so its times are doubtful"


class _Recorder(NamedTuple):
    """One recorder, or one channel of it, as far as its files show."""

    site: str
    is_utc: bool
    channel: tuple[str, ...]
    name: str | None = None
    folder: Path | None = None


def mark_overlaps(drive: Drive, same_sound: SameSound) -> Drive:
    """The drive, with clashing files kept apart, their times marked uncertain, and a doubt."""
    by_recorder = defaultdict(list)
    for file in drive.placed:
        if file.timing and file.is_in_use:
            by_recorder[_recorder_of(file)].append(file)
    marked, clashing = {}, defaultdict(list)
    for files in by_recorder.values():
        if _are_apart(files):
            continue
        files.sort(key=lambda file: (_extent(file)[0], -_extent(file)[1]))
        for file in _mark_clashes(files, _layers(files, same_sound)):
            marked[file.recording.name] = file
            clashing[file.site].append(file)
    return replace(
        drive,
        placed=[marked.get(file.recording.name, file) for file in drive.placed],
        notes=[*drive.notes, *_assumptions(by_recorder)],
        doubts=[*drive.doubts, *(_clash_warning(site, files) for site, files in clashing.items())],
    )


def _are_apart(files: Sequence[PlacedRecording]) -> bool:
    """Whether no file overlaps the one before it, as on nearly every drive."""
    extents = sorted(map(_extent, files))
    return not any(_is_overlap(later, earlier[1]) for earlier, later in pairwise(extents))


def _recorder_of(placed: PlacedRecording) -> _Recorder:
    """The recorder that made a file.

    Folders that a table joins into one site are different recorders, if nothing says more.
    """
    recording = placed.recording
    channel = tuple(_CHANNEL.findall(recording.path.stem.lower()))
    recorder = _Recorder(placed.site, _timing(placed).is_utc, channel)
    if placed.has_reset_clock:  # such times cannot show that two recorders shared a moment
        return recorder
    has_serial = recording.header and SERIAL.search(recording.header.recorder)
    is_joined = placed.deployment and placed.deployment.site
    folder = recording.path.parent if is_joined and not has_serial else None
    return recorder._replace(name=placed.recorder, folder=folder)


def _assumptions(by_recorder: Mapping[_Recorder, Sequence[PlacedRecording]]) -> Iterator[str]:
    """A note on the sites where only their folders tell two recorders from one."""
    recorded: dict[_Recorder, list[list[Interval]]] = defaultdict(list)
    for recorder, files in by_recorder.items():
        if recorder.folder:
            recorded[recorder._replace(folder=None)].append(union(map(_extent, files)))
    sites = set()
    for recorder, by_folder in recorded.items():
        _, excess_s = _crowded([span for spans in by_folder for span in spans])
        if max(excess_s, default=0) > AGREEMENT_S:
            sites.add(recorder.site)
    if sites:
        yield (
            f"At {some(sorted(sites))}, folders that cover the same time are taken for different"
            " recorders, so a call in both counts once. If they are one recorder's cards, its clock"
            " was wrong."
        )


def _layers(files: Sequence[PlacedRecording], same_sound: SameSound) -> list[int]:
    """A layer number for each file, such that any two that clash differ. Most are 0.

    The files must be in order of time.
    """
    layers, latest = [], files[0]  # of layer 0, the file that ends last
    busy: list[tuple[float, int]] = []  # the other layers, by when their last files end
    recent = deque[tuple[PlacedRecording, int]](maxlen=_COMPARED_CLASHES)  # of their files
    for file in files:
        start_s, end_s = _extent(file)
        parents = (layer for other, layer in recent if _agree(other, file, same_sound))
        if layer := next(parents, 0):  # an excerpt of a file that clashes
            layers.append(layer)
        elif file is latest or _agree(latest, file, same_sound) is not False:
            latest = max(latest, file, key=lambda other: _extent(other)[1])
            layers.append(0)
        else:
            is_free = busy and not _is_overlap((start_s, end_s), busy[0][0])
            layer = heappop(busy)[1] if is_free else len(busy) + 1
            heappush(busy, (end_s, layer))
            recent.append((file, layer))
            layers.append(layer)
    return layers


def _agree(earlier: PlacedRecording, later: PlacedRecording, same_sound: SameSound) -> bool | None:
    """Whether two files hold the same sound where they overlap. None if they do not overlap."""
    if not _is_overlap(_extent(later), _extent(earlier)[1]):
        return None
    first, second = _timing(earlier), _timing(later)
    for period in intersection(first.spans(), second.spans()):
        for (in_first_s, _), (in_second_s, _) in zip(
            first.within(period), second.within(period), strict=False
        ):
            return same_sound(earlier.recording, later.recording, in_first_s - in_second_s)
    return None  # one lies in the other's pauses


def _is_overlap(span: Interval, reached_s: float) -> bool:
    """Whether a span really overlaps audio that ends at `reached_s`.

    It must do so by more than the rounding of a name's time explains, or for all of its length.
    """
    start_s, end_s = span
    return reached_s - start_s > AGREEMENT_S or end_s <= reached_s


def _mark_clashes(
    files: Sequence[PlacedRecording], layers: Sequence[int]
) -> Iterator[PlacedRecording]:
    """The files that clash, each with its layer, a note and a greater uncertainty.

    The uncertainty grows by all the audio that does not fit into the crowded periods that the file
    touches.
    """
    if not any(layers):
        return
    by_layer = defaultdict(list)
    for file, layer in zip(files, layers, strict=True):
        by_layer[layer].append(_extent(file))
    recorded = [span for layer_extents in by_layer.values() for span in union(layer_extents)]
    periods, excess_s = _crowded(recorded)
    extents = [_extent(file) for file in files]
    shared_s = inside_s(extents, periods).tolist()
    starts_s, ends_s = np.array(periods).T
    for file, layer, (start_s, end_s), overlap_s in zip(
        files, layers, extents, shared_s, strict=True
    ):
        if layer or overlap_s > min(AGREEMENT_S, (end_s - start_s) / 2):
            touched = slice(ends_s.searchsorted(start_s, "right"), starts_s.searchsorted(end_s))
            timing = _timing(file)
            timing = replace(timing, uncertainty_s=timing.uncertainty_s + sum(excess_s[touched]))
            notes = (*file.notes, _NOTE)
            yield replace(file, timing=timing, notes=notes, overlap=layer, overlap_s=overlap_s)


def _crowded(spans: Sequence[Interval]) -> tuple[list[Interval], list[float]]:
    """The periods that several spans cover at once, and the seconds of excess audio in each.

    The excess is what is left over once one span has filled the period.
    """
    edges = sorted([(start_s, 1) for start_s, _ in spans] + [(end_s, -1) for _, end_s in spans])
    periods: list[Interval] = []
    excess_s: list[float] = []
    count = 0
    for (from_s, step), (to_s, _) in pairwise(edges):
        count += step
        if count < 2 or to_s == from_s:
            continue
        if not periods or periods[-1][1] < from_s:
            periods.append((from_s, to_s))
            excess_s.append(0)
        periods[-1] = periods[-1][0], to_s
        excess_s[-1] += (count - 1) * (to_s - from_s)
    return periods, excess_s


def _clash_warning(site: str, files: Sequence[PlacedRecording]) -> str:
    return (
        f"At {site}, {counted(len(files), 'file')} of one recorder overlap in time but hold"
        f" different sound: {some([file.recording.name for file in files])}. Perhaps they are"
        " parts of one recording, or the clock was unset or put back. Every call and all the effort"
        " are counted, but their hours may be wrong. Correct the names, or give --time-pattern. If"
        " they are from several recorders, put each one's files in a folder of its own."
    )


def _extent(placed: PlacedRecording) -> Interval:
    """From a file's earliest moment to its latest, in seconds since 1970."""
    spans = _timing(placed).spans()
    return min(start_s for start_s, _ in spans), max(end_s for _, end_s in spans)


def _timing(placed: PlacedRecording) -> Timing:
    assert placed.timing
    return placed.timing
