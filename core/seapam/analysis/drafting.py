"""Findings as the rows of the results folder's tables."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, groupby, pairwise
from pathlib import Path

from seapam.analysis.stretches import Findings, Stretch
from seapam.calls import Detection
from seapam.field.placing import Placed
from seapam.models.detector import Detector
from seapam.models.false_alarms import FalseAlarms
from seapam.results import tables
from seapam.results.detections import detection_writer
from seapam.results.presence import presence_rows
from seapam.results.tables import Effort
from seapam.results.tracks import read_tracks
from seapam.storage import read_rows, table_writer
from seapam.study import Study
from seapam.timeline import spans, touching


@dataclass
class Flaws:
    """What only reading the audio reveals, by file."""

    damage: dict[str, str] = field(default_factory=dict)
    clipped_s: dict[str, float] = field(default_factory=dict)


def draft_findings(
    drafts: Mapping[str, Path],
    study: Study,
    placed: Sequence[Placed],
    heard: Iterable[tuple[Stretch, Findings]],
    detector: Detector,
    flaws: Flaws,
) -> None:
    """Write effort, and the detections that reach the detector's threshold."""
    effort_path = drafts[f"{study.name}/{tables.EFFORT_FILE}"]
    with (
        detection_writer(drafts, study) as add_call,
        table_writer(effort_path, tables.EFFORT_COLUMNS) as add_effort,
    ):
        by_file = groupby(heard, lambda part: part[0].recording.name)
        for own, (file, parts) in zip(placed, by_file, strict=True):
            by_channel: dict[int, list[Detection]] = defaultdict(list)
            effort, clipped_s = [], 0.0
            for _, findings in parts:
                for channel, call in findings.detections:
                    if call.score >= detector.threshold:
                        by_channel[channel].append(call)
                effort += findings.effort
                clipped_s += findings.clipped_s
            for call, channel in sorted(_calls(by_channel, own, detector)):
                written = call.rounded()
                start = own.timing.at(written.start_s).text("milliseconds") if own.timing else ""
                add_call(file, channel, written, start, _uncertainty_s(own))
            for row in _joined(effort):
                if row.status in tables.LOST:
                    cause = f"from {row.start_s:.2f} s to {row.end_s:.2f} s, {row.message}"
                    flaws.damage.setdefault(file, cause)
                for part in _parts(row, own):
                    times = round(part.start_s, 6), round(part.end_s, 6)
                    start = own.timing.at(part.start_s).text() if own.timing else ""
                    add_effort((file, row.channel, *times, part.status, part.message, start))
            if clipped_s:
                flaws.clipped_s[file] = clipped_s


def draft_presence(
    drafts: Mapping[str, Path], study: str, labels: Sequence[str], chance: FalseAlarms | None
) -> None:
    """From the other drafts alone."""
    tracks = read_tracks(study, lambda name: read_rows(drafts[name]))
    with table_writer(drafts[f"{study}/{tables.PRESENCE_FILE}"], tables.PRESENCE_COLUMNS) as add:
        for row in presence_rows(tracks, labels, chance):
            add(row)


def recording_row(placed: Placed, flaws: Flaws) -> tuple[object, ...]:
    recording, timing, deployment = placed.recording, placed.timing, placed.deployment
    header, problem = recording.header, recording.problem or flaws.damage.get(recording.name, "")
    facts: tuple[object, ...] = ("", "", "", tables.UNREADABLE)
    if header:
        status = tables.TRUNCATED if problem else tables.OK
        facts = round(header.duration_s, 6), header.rate_hz, header.channels, status
    clipped_s = flaws.clipped_s.get(recording.name)
    clipping = f"{clipped_s:.2f} s of it is clipped" if clipped_s else ""
    time = (timing.at(0).text(), timing.source) if timing else ("", "")
    where: tuple[object, ...] = ("", "", "")
    if deployment:
        where = deployment.latitude, deployment.longitude, deployment.calibration
    return (
        *(recording.name, placed.site, *time, *facts),
        "; ".join(filter(None, (problem, *placed.notes, clipping))),
        *(placed.recorder, _uncertainty_s(placed), *where, recording.checksum),
    )


def _uncertainty_s(placed: Placed) -> float | None:
    return round(placed.timing.uncertainty_s, 3) if placed.timing else None


def _calls(
    by_channel: Mapping[int, Sequence[Detection]], placed: Placed, detector: Detector
) -> Iterator[tuple[Detection, int]]:
    for channel, found in by_channel.items():
        counted = compress(found, ~touching(spans(found), spans(placed.ruled_out)))
        yield from ((call, channel) for call in detector.join(counted))


def _joined(effort: Iterable[Effort]) -> Iterator[Effort]:
    """One row for each run of alike effort, across the edges of blocks."""
    for _, alike in groupby(sorted(effort), lambda row: (row.channel, row.status, row.message)):
        rows = list(alike)
        yield rows[0]._replace(end_s=rows[-1].end_s)


def _parts(row: Effort, placed: Placed) -> Iterator[Effort]:
    """The row, cut wherever the clock jumps, and less what has been ruled out."""
    ruled_out = placed.ruled_out if row.status == tables.ANALYSED else ()
    cuts_s = {edge_s for rule in ruled_out for edge_s in rule[:2]}
    cuts_s.update(placed.timing.starts_s if placed.timing else ())
    inner_s = sorted(cut_s for cut_s in cuts_s if row.start_s < cut_s < row.end_s)
    for start_s, end_s in pairwise([row.start_s, *inner_s, row.end_s]):
        index = bisect_right(ruled_out, start_s, key=lambda rule: rule.start_s) - 1
        is_ruled_out = index >= 0 and start_s < ruled_out[index].end_s
        reason = ruled_out[index][2:] if is_ruled_out else (row.status, row.message)
        yield Effort(row.channel, start_s, end_s, *reason)
