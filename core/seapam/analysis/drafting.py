"""Findings as the rows of the results folder's tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path

from seapam.analysis.listening import Findings, Stretch
from seapam.analysis.planning import Recording
from seapam.calls import Detection
from seapam.models.detector import Detector
from seapam.results import tables
from seapam.results.tables import Effort
from seapam.storage import table_writer


def draft_study_tables(
    drafts: Mapping[str, Path],
    study: str,
    heard: Iterable[tuple[Stretch, Findings]],
    detector: Detector,
) -> dict[str, str]:
    """Write detections and effort. Returns the damage that only reading revealed, by file."""
    damage = {}
    calls_path, effort_path = (
        drafts[f"{study}/{name}"] for name in (tables.DETECTIONS_FILE, tables.EFFORT_FILE)
    )
    with (
        table_writer(calls_path, tables.DETECTION_COLUMNS) as add_call,
        table_writer(effort_path, tables.EFFORT_COLUMNS) as add_effort,
    ):
        for file, parts in groupby(heard, lambda part: part[0].recording.name):
            by_channel: dict[int, list[Detection]] = defaultdict(list)
            effort = []
            for _, findings in parts:
                for channel, call in findings.detections:
                    by_channel[channel].append(call)
                effort += findings.effort
            calls = [(call, c) for c, found in by_channel.items() for call in detector.join(found)]
            for call, channel in sorted(calls):
                times = round(call.start_s, 3), round(call.end_s, 3)
                band = round(call.low_hz), round(call.high_hz)
                add_call((file, channel, *times, *band, call.label, round(call.score, 4), ""))
            for row in _joined(effort):
                times = round(row.start_s, 6), round(row.end_s, 6)
                add_effort((file, row.channel, *times, row.status, row.message))
                if row.status == tables.UNREADABLE and file not in damage:
                    damage[file] = f"from {row.start_s:.2f} s to {row.end_s:.2f} s, {row.message}"
    return damage


def draft_recordings(
    drafts: Mapping[str, Path], recordings: Iterable[Recording], damage: Mapping[str, str]
) -> None:
    with table_writer(drafts[tables.RECORDINGS_FILE], tables.RECORDING_COLUMNS) as add:
        for recording in recordings:
            header, message = recording.header, recording.problem or damage.get(recording.name, "")
            facts: tuple[object, ...] = ("", "", "", tables.UNREADABLE)
            if header:
                status = tables.TRUNCATED if message else tables.OK
                facts = round(header.duration_s, 6), header.rate_hz, header.channels, status
            add((recording.name, "", "", "", *facts, message, recording.checksum))


def _joined(effort: Iterable[Effort]) -> Iterator[Effort]:
    """One row for each run of alike effort, across the edges of blocks."""
    for _, alike in groupby(sorted(effort), lambda row: (row.channel, row.status, row.message)):
        rows = list(alike)
        yield rows[0]._replace(end_s=rows[-1].end_s)
