"""Chunks' results as the rows of the results folder's tables."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import compress, count, groupby, pairwise
from math import inf, log10
from pathlib import Path

import numpy as np

from seapam.base.intervals import spans, touching
from seapam.base.storage import table_writer
from seapam.deployments.placing import PlacedRecording
from seapam.features.background import part_edges_hz
from seapam.models.detector import Detector
from seapam.pipeline.chunks import ChunkResult
from seapam.results import tables
from seapam.results.tables import Effort, Noise
from seapam.spec.calibration import Calibration, reference
from seapam.spec.calls import Detection
from seapam.spec.meter import MeterWriter
from seapam.spec.study import Study

AddDetection = Callable[[str, int, Detection, str, float | None], None]
"""Takes the file, the channel, the call, its start time and that time's uncertainty."""


def table_names(study: Study) -> list[str]:
    """The study's tables, as paths within a results folder."""
    absent = tables.CONTOURS_FILE if study.contour_measures is None else None
    return [f"{study.name}/{name}" for name in tables.STUDY_FILES if name != absent]


@contextmanager
def detection_writer(paths: Mapping[str, Path], study: Study) -> Iterator[AddDetection]:
    """Open a study's detections table, and its contours table if it traces contours."""
    path, measures = paths[f"{study.name}/{tables.DETECTIONS_FILE}"], study.contour_measures
    if measures is None:
        with table_writer(path, tables.DETECTION_COLUMNS) as add_row:
            yield lambda *facts: add_row(_row(*facts))
        return
    columns, numbers = (*tables.DETECTION_COLUMNS, *tables.TRACED_COLUMNS, *measures), count(1)
    contours_path = paths[f"{study.name}/{tables.CONTOURS_FILE}"]
    with (
        table_writer(path, columns) as add_row,
        table_writer(contours_path, tables.CONTOUR_COLUMNS) as points,
    ):

        def add(file: str, channel: int, call: Detection, start: str, doubt: float | None) -> None:
            number, hz = next(numbers), call.contour
            row = (*_row(file, channel, call, start, doubt), number)
            row += (round(call.end_s - call.start_s, 3),)
            row += (hz[0], hz[-1], *(of(hz) for of in measures.values())) if hz else ()
            add_row(row + ("",) * (len(columns) - len(row)))
            times_s = np.linspace(call.start_s, call.end_s, len(hz)).round(4).tolist()
            points.series((number, file, channel), times_s, hz)

        yield add


def _row(
    file: str, channel: int, call: Detection, start: str, uncertainty_s: float | None
) -> tuple[object, ...]:
    return file, channel, *call[:-1], start, uncertainty_s


def noise_cells(
    noise: Noise, band_hz: tuple[float, float], rate_hz: int, calibration: Calibration | None
) -> tuple[float, int, int, str] | None:
    """The level, the band that it stands for, and its reference. A curve may narrow the band."""
    edges_hz = part_edges_hz(band_hz, rate_hz)
    powers = np.array(noise.powers)
    if calibration:
        known = np.isfinite(calibration.gains(edges_hz))
        powers *= calibration.gains(np.sqrt(edges_hz[1:] * edges_hz[:-1]))
        powers, edges_hz = powers[known[1:] & known[:-1]], edges_hz[known]
    if not powers.sum() > 0:
        return None
    level_db = round(10 * log10(powers.sum()), 1)
    return level_db, round(edges_hz[0]), round(edges_hz[-1]), reference(calibration)


@dataclass
class AudioFaults:
    """What only reading the audio reveals, by file."""

    damage: dict[str, str] = field(default_factory=dict)
    clipped_s: dict[str, float] = field(default_factory=dict)
    was_any_read: bool = False


class TableWriter:
    """One study's tables, written as its results come, by file and then time."""

    def __init__(
        self,
        paths: Mapping[str, Path],
        study: Study,
        detector: Detector,
        meter_writer: MeterWriter | None,
        faults: AudioFaults,
        stack: ExitStack,
    ) -> None:
        def table(name: str, columns: Sequence[str]) -> Callable[[Iterable[object]], None]:
            return stack.enter_context(table_writer(paths[f"{study.name}/{name}"], columns))

        self._add_call = stack.enter_context(detection_writer(paths, study))
        self._add_effort = table(tables.EFFORT_FILE, tables.EFFORT_COLUMNS)
        self._add_noise = table(tables.NOISE_FILE, tables.NOISE_COLUMNS)
        self._band_hz, self._detector, self._faults = study.band_hz, detector, faults
        self._meter_writer = meter_writer
        self._calls: dict[int, list[Detection]] = defaultdict(list)  # not yet written, by channel
        self._effort: list[Effort] = []
        self._clipped_s = 0.0

    def add(self, placed: PlacedRecording, result: ChunkResult, stop_s: float) -> None:
        """Take the result of a chunk that ends at `stop_s`. Weak detections are dropped."""
        calls: dict[int, list[Detection]] = defaultdict(list)
        for channel, call in result.detections:
            if self._detector.keeps(call):
                calls[channel].append(call)
                self._calls[channel].append(call)
        self._effort += result.effort
        self._clipped_s += result.clipped_s
        for noise in result.noise:
            self._write_noise(placed, noise)
        listened = {row.channel for row in result.effort if row.status == tables.ANALYSED}
        for channel, reading in result.readings:
            assert self._meter_writer
            joined = self._detector.join(calls[channel]) if channel in listened else None
            self._meter_writer.add(placed, channel, reading, joined)
        if not self._detector.joins and stop_s < placed.recording.duration_s:
            next_block_s = self._detector.block_start_s(stop_s - self._detector.context_s[0])
            self._write_calls(placed, before_s=next_block_s)

    def end_file(self, placed: PlacedRecording) -> None:
        """Write a file's remaining detections and its effort."""
        file = placed.recording.name
        self._write_calls(placed, before_s=inf)
        for row in _joined(self._effort):
            if row.status in tables.LOST:
                cause = f"from {row.start_s:.2f} s to {row.end_s:.2f} s, {row.message}"
                self._faults.damage.setdefault(file, cause)
            else:
                self._faults.was_any_read = True
            for part in _parts(row, placed):
                times = round(part.start_s, 6), round(part.end_s, 6)
                start = placed.time_text(part.start_s)
                status = part.status, part.message
                self._add_effort((file, row.channel, *times, *status, start, row.usable_rate_hz))
        if self._clipped_s:
            self._faults.clipped_s[file] = self._clipped_s
        self._calls, self._effort, self._clipped_s = defaultdict(list), [], 0.0

    def add_copy(self, copy: PlacedRecording) -> None:
        """Write the effort of a copy, which is not analysed because its original is."""
        assert copy.recording.header
        span_s, cause = (0, round(copy.recording.duration_s, 6)), f"of {copy.copy_of}"
        for channel in range(1, copy.recording.header.channels + 1):
            row = copy.recording.name, channel, *span_s, tables.COPY, cause
            self._add_effort((*row, copy.time_text(0), None))

    def _write_calls(self, placed: PlacedRecording, before_s: float) -> None:
        due = {}
        for channel, waiting in self._calls.items():
            due[channel] = [call for call in waiting if call.start_s < before_s]
            waiting[:] = [call for call in waiting if call.start_s >= before_s]
        for call, channel in sorted(_calls(due, placed, self._detector)):
            written = call.rounded()
            start = placed.time_text(written.start_s, "milliseconds")
            self._add_call(placed.recording.name, channel, written, start, _uncertainty_s(placed))

    def _write_noise(self, placed: PlacedRecording, noise: Noise) -> None:
        channel, start_s, end_s, _ = noise
        if placed.ruled_out and touching([(start_s, end_s)], spans(placed.ruled_out))[0]:
            return
        assert placed.recording.header
        rate_hz = min(placed.recording.header.rate_hz, self._detector.rate_hz)
        if cells := noise_cells(noise, self._band_hz, rate_hz, placed.calibration[channel]):
            when = start_s, round(end_s - start_s, 6), placed.time_text(start_s)
            self._add_noise((placed.recording.name, channel, *when, *cells))


def recording_row(placed: PlacedRecording, faults: AudioFaults) -> tuple[object, ...]:
    """A recording's row of `recordings.csv`."""
    recording, timing, deployment = placed.recording, placed.timing, placed.deployment
    header, problem = recording.header, recording.problem or faults.damage.get(recording.name, "")
    facts: tuple[object, ...] = ("", "", "", tables.UNREADABLE)
    if header:
        status = tables.TRUNCATED if problem else tables.OK
        facts = round(header.duration_s, 6), header.rate_hz, header.channels, status
    clipped_s = faults.clipped_s.get(recording.name)
    clipping = f"{clipped_s:.2f} s of it is clipped" if clipped_s else ""
    time = (timing.at(0).text(), timing.source) if timing else ("", "")
    where = (deployment.latitude, deployment.longitude) if deployment else ("", "")
    return (
        *(recording.name, placed.site, *time, *facts),
        "; ".join(filter(None, (problem, *placed.notes, clipping))),
        *(placed.recorder, _uncertainty_s(placed), *where),
        *(placed.calibration.text, recording.checksum, recording.audio_checksum),
        *(recording.former_name, placed.copy_of, placed.overlap, placed.gain),
    )


def _uncertainty_s(placed: PlacedRecording) -> float | None:
    return round(placed.timing.uncertainty_s, 3) if placed.timing else None


def _calls(
    by_channel: Mapping[int, Sequence[Detection]], placed: PlacedRecording, detector: Detector
) -> Iterator[tuple[Detection, int]]:
    """Each call with its channel, after dropping excluded periods and joining windows."""
    for channel, found in by_channel.items():
        counted = compress(found, ~touching(spans(found), spans(placed.ruled_out)))
        yield from ((call, channel) for call in detector.join(counted))


def _joined(effort: Iterable[Effort]) -> Iterator[Effort]:
    """One row for each run of alike effort, across the edges of blocks."""
    for _, alike in groupby(sorted(effort), lambda row: (row.channel, row.status, row.message)):
        rows = list(alike)
        yield rows[0]._replace(end_s=rows[-1].end_s)


def _parts(row: Effort, placed: PlacedRecording) -> Iterator[Effort]:
    """The row, cut wherever the clock jumps, and less what has been ruled out."""
    ruled_out = placed.without_effort if row.status == tables.ANALYSED else ()
    cuts_s = {edge_s for rule in ruled_out for edge_s in rule[:2]}
    cuts_s.update(placed.timing.starts_s if placed.timing else ())
    inner_s = sorted(cut_s for cut_s in cuts_s if row.start_s < cut_s < row.end_s)
    for start_s, end_s in pairwise([row.start_s, *inner_s, row.end_s]):
        index = bisect_right(ruled_out, start_s, key=lambda rule: rule.start_s) - 1
        is_ruled_out = index >= 0 and start_s < ruled_out[index].end_s
        reason = ruled_out[index][2:] if is_ruled_out else (row.status, row.message)
        yield Effort(row.channel, start_s, end_s, reason[0], reason[1])
