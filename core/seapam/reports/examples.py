"""A few detections to look at and listen to."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from seapam.base.arrays import Mask
from seapam.base.storage import read_rows
from seapam.media.clips import Clip, draw_clip
from seapam.media.drawing import data_url
from seapam.media.sounds import HIGHEST_TOP_HZ, make_sound
from seapam.results import tables, verdicts
from seapam.results.derived import with_audio
from seapam.results.detections import NO_DETECTIONS
from seapam.results.study_results import StudyResults
from seapam.results.tables import Row
from seapam.spec.reader import AudioFile

_POINT = re.compile(rb"(\d+),.*,([\d.]+),([\d.]+)\s*")

_EXAMPLES, _FEWEST_A_LABEL = 12, 2
_LONGEST_S, _EXCERPT_S = 12, 4  # of a longer detection, only the middle is shown


def trace_of(path: Path, detection: Row) -> list[tuple[float, float]]:
    """A detection's contour from `contours.csv`, as (time, frequency). Empty if it has none.

    The table is sorted by detection and may be large, so it is searched by bisection.
    """
    if not detection.get("detection") or not path.exists():
        return []
    number = int(detection["detection"])
    with path.open("rb") as file:
        offsets = range(path.stat().st_size)
        start = bisect_left(offsets, number, key=lambda at: next(_points(file, at), [number])[0])
        onward = _points(file, start)
        return [point[1:] for point in takewhile(lambda point: point[0] == number, onward)]


def _points(file: BinaryIO, offset: int) -> Iterator[tuple[int, float, float]]:
    """Each (detection, time, frequency) from the first whole line after a byte offset."""
    file.seek(offset)
    file.readline()
    found = filter(None, map(_POINT.fullmatch, file))
    return ((int(point[1]), float(point[2]), float(point[3])) for point in found)


@dataclass(frozen=True)
class Example:
    """A detection in the report's gallery, with its spectrogram and its sound."""

    row: Row
    verdict: str
    clip: Clip
    is_whole: bool
    contour: list[tuple[float, float]]
    sound_url: str
    shift: str


class _ChosenDetection(NamedTuple):
    """A detection that will be an example. `rank` is its place in the gallery."""

    file: str
    rank: int
    row: Row
    verdict: str


def examples(study: StudyResults) -> tuple[list[Example], int]:
    """A study's examples, and the number that are left out as their recording is missing.

    They are ordered by label, the confirmed first, and then by score.
    """
    ranks = {row: rank for rank, row in enumerate(_choose_rows(study))}
    table = study.results.table_path(study.name, tables.DETECTIONS_FILE)
    chosen = []
    for index, row in zip(sorted(ranks), read_rows(table, sorted(ranks)), strict=True):
        verdict = study.verdicts.get(index)
        if verdict:
            row["label"] = verdict.label
        verdict_kind = verdict.verdict if verdict else ""
        chosen.append(_ChosenDetection(row["file"], ranks[index], row, verdict_kind))
    found = with_audio(study.results, chosen)
    drawn = {each.rank: _example(study, each, audio) for each, audio in found if audio}
    return [drawn[rank] for rank in sorted(drawn)], len(chosen) - len(drawn)


def _choose_rows(study: StudyResults) -> list[int]:
    """The rows of `detections.csv` to show, shared evenly between the labels."""
    timelines = study.timelines
    parts = NO_DETECTIONS, *(site.calls for site in timelines.sites)
    labels = np.concatenate([calls.label for calls in parts])
    scores = np.concatenate([calls.score for calls in parts])
    table_rows = np.concatenate([calls.row for calls in parts])
    present = {timelines.labels[int(label)]: label for label in np.unique(labels)}
    is_confirmed = study.given(table_rows, (verdicts.CONFIRMED, verdicts.RELABELLED))

    def spread(among: Mask, most: int) -> list[int]:
        """Up to `most` rows, evenly spread by rank, so that doubtful detections show too."""
        ranked = table_rows[among][np.argsort(-scores[among], kind="stable")]
        ranks = np.linspace(0, len(ranked) - 1, min(most, len(ranked))).round().astype(int)
        return ranked[ranks].astype(int).tolist()

    per_label, rows = max(_FEWEST_A_LABEL, _EXAMPLES // max(1, len(present))), []
    for label in filter(present.__contains__, study.labels):
        has_label = labels == present[label]
        confirmed = spread(
            has_label & is_confirmed,
            max(per_label // 3, 1, per_label - int(np.sum(has_label & ~is_confirmed))),
        )
        rows += confirmed + spread(has_label & ~is_confirmed, per_label - len(confirmed))
    return rows


def _example(study: StudyResults, chosen: _ChosenDetection, audio: AudioFile) -> Example:
    """A chosen detection's spectrogram, contour and sound."""
    row, (low_hz, high_hz) = chosen.row, study.settings["band_hz"]
    channel, start_s, end_s = int(row["channel"]), float(row["start_s"]), float(row["end_s"])
    is_whole = end_s - start_s <= _LONGEST_S and not study.ambient
    if not is_whole and (spare_s := end_s - start_s - _EXCERPT_S / 1.6) > 0:
        start_s, end_s = start_s + spare_s / 2, end_s - spare_s / 2  # a clip adds 30% to each side
    clip = draw_clip(audio, channel, start_s, end_s, study.settings["model"]["sample_rate"])
    # A ship is known by its real pitch, however far up the band goes.
    band_hz = low_hz, min(high_hz, HIGHEST_TOP_HZ) if study.ambient else high_hz
    sound = make_sound(audio, channel, clip.start_s, clip.end_s, band_hz, compact=True)
    contour = trace_of(study.results.table_path(study.name, tables.CONTOURS_FILE), row)
    url = data_url(sound.wav, "wav", "audio")
    return Example(row, chosen.verdict, clip, is_whole, contour, url, sound.note)
