"""One file for each site and hour with detections (section "Song analysis")."""

from array import array
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from seapam import Floats, Results
from seapam.tools.matching import RunRecordings
from seapam.tools.recordings import Instant
from seapam.tools.tables import storage
from seapam_bowhead.seasons.inputs import STUDY

FEWEST_UNITS = 6
_PIECE_S = 600  # the paper's files
_WHOLE_S = 660


class SampleSpan(NamedTuple):
    """A file, or ten minutes of a longer one. A person's decision is about one of these."""

    file: str
    number: int

    @classmethod
    def at(cls, recordings: RunRecordings, file: str, time_s: float) -> "SampleSpan":
        return cls(file, 0 if cls.is_whole(recordings, file) else int(time_s // _PIECE_S))

    @staticmethod
    def is_whole(recordings: RunRecordings, file: str) -> bool:
        return recordings.files[file].duration_s <= _WHOLE_S


@dataclass(frozen=True, eq=False)
class Sample:
    """The span that stands for one site and hour, with its detections."""

    piece: SampleSpan
    site: str
    channel: int
    start_s: float
    end_s: float
    time: Instant | None  # of its middle detection
    units_s: Floats = field(repr=False)  # (detections, 2) starts and ends, in order

    @property
    def file(self) -> str:
        return self.piece.file

    @property
    def day(self) -> int | None:
        return int(self.time.epoch_s // 86_400) if self.time else None


def draw_samples(
    results: Results, recordings: RunRecordings, decided: Mapping[SampleSpan, float], seed: int
) -> list[Sample]:
    """A sample for each site and hour with detections, in order of time.

    A piece that was `decided`, at some second of its file, takes its hour.

    The draw of one hour does not depend on the others, so more audio leaves it as it was. Files
    with enough detections for a song come first, since the rest may hold only false alarms.
    """
    found: dict[SampleSpan, array[float]] = defaultdict(lambda: array("d"))
    for row in results.call_rows(STUDY):
        start_s = float(row["start_s"])
        piece = SampleSpan.at(recordings, row["file"], start_s)
        found[piece].extend((start_s, float(row["end_s"]), int(row["channel"])))
    by_hour: dict[object, list[Sample]] = defaultdict(list)
    for piece in {*found, *decided}:
        sample = _sample(recordings, piece, np.reshape(found[piece], (-1, 3)), decided.get(piece))
        time = sample.time
        by_hour[(sample.site, time.is_utc, time.epoch_s // 3600) if time else piece].append(sample)

    def draw_order(sample: Sample) -> tuple[bool, str, SampleSpan]:
        ticket = [seed, sample.file.rpartition("/")[2], sample.piece.number]
        return len(sample.units_s) < FEWEST_UNITS, storage.digest(ticket), sample.piece

    drawn = [
        sample
        for of_hour in by_hour.values()
        for sample in [each for each in of_hour if each.piece in decided]
        or [min(of_hour, key=draw_order)]
    ]
    return sorted(drawn, key=lambda each: (not each.time, each.time or (), each.piece))


def _sample(
    recordings: RunRecordings, piece: SampleSpan, calls: Floats, decided_s: float | None
) -> Sample:
    """A span's sample, on the channel where most of its calls scored best."""
    channel = int(np.bincount(calls[:, 2].astype(int)).argmax()) if len(calls) else 1
    units_s = calls[np.argsort(calls[:, 0]), :2]
    marks_s = units_s if len(units_s) else np.full((1, 2), decided_s)
    time = recordings.time_of(piece.file, float(marks_s[len(marks_s) // 2, 0]))
    span_s = float(marks_s[0, 0]), float(marks_s.max())
    return Sample(piece, recordings.files[piece.file].site, channel, *span_s, time, units_s)
