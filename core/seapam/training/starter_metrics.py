"""The figures on a starter's card. Each comes from predictions on corpus recordings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.base.intervals import overlapping
from seapam.base.uncertainty import rate_interval, wilson_interval
from seapam.evaluation.metrics import measure, noise_records
from seapam.evaluation.predictions import Predictions
from seapam.models.detector import Detector
from seapam.models.false_alarms import noise_of, noise_s
from seapam.simulation.scenes import Scene
from seapam.spec.block import Block
from seapam.spec.calls import Detection, Mark
from seapam.spec.study import Study
from seapam.training.corpus import CorpusRecording

REAL = "real calls"

_LEVELS_DB = (10, 15, 25)
_PASTES_PER_REAL_CALL = 20

Item = TypeVar("Item")
Key = TypeVar("Key")


class Condition(NamedTuple):
    """A row of a card's `recall`: where some calls come from, and how they were presented."""

    source: str
    name: str
    repeats: int = 1  # how often each call was presented


RecallTest = tuple[Condition, Predictions]
"""Predictions whose marks are the calls to be found in one condition."""


def as_recorded(predictions: Sequence[Predictions]) -> Iterator[RecallTest]:
    """The marked calls of each site, and the weak labels of each site and of all together."""
    for each in predictions:
        recording = _recording(each)
        for mark_kind, marks in _grouped(recording.calls, partial(_kind, recording)).items():
            test = _with_marks(each, marks)
            yield Condition(recording.group, mark_kind), test
            if marks[0].loose:
                yield Condition(REAL, "labelled clips and windows"), test


def pasted_in_noise(
    detector: Detector,
    study: Study,
    recordings: Sequence[CorpusRecording],
    simulated: Iterable[Floats],
    rng: Generator,
) -> Iterator[RecallTest]:
    """The recordings' real calls and some simulated ones, in their noise at several levels."""
    backgrounds = [r for r in recordings if r.is_background and r.top_hz > 0.9 * study.band_hz[1]]
    if not backgrounds:
        return
    real = [r.cut(m.start_s, m.end_s) for r in recordings for m in r.calls if not m.loose]
    calls = [(REAL, _PASTES_PER_REAL_CALL, call) for call in real] * _PASTES_PER_REAL_CALL
    calls += [("simulated calls", 1, call) for call in simulated]
    length = round(study.recipe().training.example_s * detector.rate_hz)
    for source, repeats, call in calls:
        background = backgrounds[rng.integers(len(backgrounds))]
        noise = background.block.samples
        start = rng.integers(max(1, len(noise) - length))
        for level_db in _LEVELS_DB:
            scene = Scene(noise[start : start + length], detector.rate_hz, study.band_hz)
            scene.add_call(rng, call - call.mean(), study.labels[0], scene.duration_s / 2, level_db)
            condition = Condition(source, f"pasted into real noise at {level_db} dB", repeats)
            yield condition, _predicted(detector, background, scene.samples, scene.marks)


def threshold_for_rate(noise: Sequence[Mapping[str, Any]], per_hour: float) -> float:
    """The lowest threshold, in hundredths, at which a card's `noise` keeps to this rate."""
    allowed = int(per_hour * noise_s(noise) / 3600)
    scores = sorted((score for record in noise for score in record["scores"]), reverse=True)
    excluded = scores[allowed] if allowed < len(scores) else 0
    return min(float(np.floor(100 * excluded + 1) / 100), 0.99)


@dataclass(frozen=True)
class Figures:
    """Computes a card's figures at the threshold of `detector`. Intervals are 95%."""

    detector: Detector
    study: Study

    def at(self, threshold: float) -> "Figures":
        """The same at another threshold."""
        return replace(self, detector=replace(self.detector, threshold=threshold))

    def recall(self, tests: Iterable[RecallTest]) -> list[dict[str, Any]]:
        """The recall in each condition. Intervals count a call once, however often it was used."""
        rows = []
        for condition, alike in sorted(_grouped(tests, lambda test: test[0]).items()):
            found, marks = self._found([predictions for _, predictions in alike])
            if marks:
                calls = ceil(marks / condition.repeats)
                share, interval = _share(found / marks, calls)
                names = {"source": condition.source, "condition": condition.name}
                rows.append({**names, "calls": calls, "recall": share, "interval": interval})
        return rows

    def false_alarms(self, predictions: Sequence[Predictions]) -> list[dict[str, Any]]:
        """The false-alarm rate in each kind of background, after a first row for all kinds.

        Marks of noise and of other sounds were picked out, so they give no fair rate.
        """
        backgrounds = [each for each in predictions if _recording(each).is_background]
        kinds = _grouped(backgrounds, lambda each: _recording(each).kind)
        rows = []
        for kind, alike in [("all", backgrounds), *sorted(kinds.items())]:
            if alike and (by_call := self._measure(alike)["by_call"])["hours"]:
                count, hours = by_call["false_positives"], by_call["hours"]
                rows.append(
                    {
                        "source": kind,
                        "minutes": round(60 * hours, 1),
                        "recordings": len(alike),
                        "recordings_that_fire": sum(bool(self._written(each)) for each in alike),
                        "count": count,
                        "per_hour": round(count / hours, 1),
                        "interval": [round(end, 1) for end in rate_interval(count, hours)],
                    }
                )
        return rows

    def others_fired(self, predictions: Sequence[Predictions]) -> list[dict[str, Any]]:
        """The share of the marks of each other sound that have a detection."""
        by_label = defaultdict(list)
        for each in predictions:
            for label, marks in _grouped(_recording(each).others, lambda m: m.label).items():
                by_label[label].append(_with_marks(each, marks))
        rows = []
        for label, tests in sorted(by_label.items()):
            found, count = self._found(tests)
            if count:
                share, interval = _share(found / count, count)
                rows.append({"label": label, "marks": count, "share": share, "interval": interval})
        return rows

    def stand_ins(self, predictions: Sequence[Predictions]) -> list[dict[str, Any]]:
        """How many calls of similar species are found, in place and cut out."""
        in_place, cut_out = defaultdict(list), defaultdict(list)
        for each in predictions:
            recording = _recording(each)
            for label, marks in _grouped(recording.calls, lambda m: m.label).items():
                is_whole = _is_whole(marks[0], recording)
                key = label, "whole clips" if is_whole else recording.group
                in_place[key].append(_with_marks(each, marks))
                for mark in marks:
                    clip = recording.cut(mark.start_s, mark.end_s)
                    whole = Mark(0, len(clip) / self.detector.rate_hz, label)
                    cut_out[key].append(_predicted(self.detector, recording, clip, [whole]))
        rows = []
        for (label, source), tests in sorted(in_place.items()):
            found, count = self._found(tests)
            counts = {"in_place": found, "cut_out": self._found(cut_out[label, source])[0]}
            rows.append({"label": label, "source": source, "marks": count, **counts})
        return rows

    def by_source(
        self,
        predictions: Sequence[Predictions],
        subsets: Mapping[str, Callable[[CorpusRecording], bool]],
    ) -> list[dict[str, Any]]:
        """For tagging windows: how often each source is found where it is, and where it is not."""
        rows = []
        for source in self.study.labels:
            known = self._of_source(predictions, source)
            for presence, is_present in (("present", True), ("absent", False)):
                alike = [each for each in known if bool(each.labelled.marks) == is_present]
                sets = {presence: alike} | {
                    f"{presence}: {name}": [each for each in alike if is_in(_recording(each))]
                    for name, is_in in subsets.items()
                }
                rows += [
                    {"source": source, "clips_where_it_is": name, **self._shares(clips, source)}
                    for name, clips in sets.items()
                    if clips
                ]
        return rows

    def noise(self, predictions: Sequence[Predictions]) -> list[dict[str, Any]]:
        """For a study of calls: a card's `noise`, by which presence is judged."""
        return list(noise_records(predictions, self.detector))

    def noise_by_source(self, predictions: Sequence[Predictions]) -> list[dict[str, Any]]:
        """For tagging windows: each source's `noise`, from the clips that are known to lack it."""
        noise = []
        for source in self.study.labels:
            absent = [p for p in self._of_source(predictions, source) if not p.labelled.marks]
            noise += noise_of(self.noise(absent), source)
        return noise

    def _measure(self, predictions: Sequence[Predictions]) -> dict[str, Any]:
        return measure(predictions, self.detector, self.study, resamples=0)

    def _written(self, predictions: Predictions) -> list[Detection]:
        """The detections that reach the threshold."""
        return [each for each in predictions.detections if each.score >= self.detector.threshold]

    def _found(self, tests: Sequence[Predictions]) -> tuple[int, int]:
        """The number of marks that a detection of any label overlaps, and of all marks."""
        by_mark = [
            over for each in tests for over in overlapping(each.labelled.marks, self._written(each))
        ]
        return sum(map(bool, by_mark)), len(by_mark)

    def _of_source(self, predictions: Sequence[Predictions], source: str) -> list[Predictions]:
        """One source's marks and detections, where it could be heard and the truth is known."""
        return [
            replace(
                _with_marks(each, [m for m in each.labelled.marks if m.label == source]),
                detections=tuple(d for d in each.detections if d.label == source),
            )
            for each in predictions
            if source not in _recording(each).unknown
            and self.study.task.can_hear(source, _recording(each).block.recorded_hz)
        ]

    def _shares(self, clips: Sequence[Predictions], source: str) -> dict[str, Any]:
        """The shares of these clips, and of their windows, in which a source is found."""
        metrics = self._measure(clips)
        by_file, by_window = (metrics[f"by_{u}"]["per_class"][source] for u in ("file", "window"))
        found = by_file["true_positives"] + by_file["false_positives"]
        tagged = by_window["true_positives"] + by_window["false_positives"]
        windows = tagged + by_window["true_negatives"] + by_window["false_negatives"]
        share, interval = _share(found / len(clips), len(clips))
        return {
            "clips": len(clips),
            "sites": len({each.labelled.group for each in clips}),
            "minutes": round(60 * by_window["hours"], 1),
            "clips_found_in": found,
            "share_of_clips": share,
            "interval": interval,
            "share_of_windows": round(tagged / max(windows, 1), 3),
        }


def _recording(predictions: Predictions) -> CorpusRecording:
    assert isinstance(predictions.labelled, CorpusRecording)
    return predictions.labelled


def _with_marks(predictions: Predictions, marks: Iterable[Mark]) -> Predictions:
    return replace(predictions, labelled=replace(predictions.labelled, marks=tuple(marks)))


def _predicted(
    detector: Detector, origin: CorpusRecording, samples: Floats, marks: Sequence[Mark]
) -> Predictions:
    """A detector's predictions for samples that were made from a recording, and their calls."""
    block, marked = Block.of(samples, detector.rate_hz), replace(origin, marks=tuple(marks))
    labelled = replace(marked, marks=tuple(marked.calls))
    return Predictions(labelled, tuple(detector.detect(block)), ((0, block.duration_s),))


def _is_whole(mark: Mark, recording: CorpusRecording) -> bool:
    return mark.end_s - mark.start_s == recording.block.duration_s


def _kind(recording: CorpusRecording, mark: Mark) -> str:
    """The name of the condition in which a marked call is tested."""
    if not mark.loose:
        return "as recorded"
    return "labelled clips" if _is_whole(mark, recording) else "labelled windows"


def _share(share: float, count: int) -> tuple[float, list[float]]:
    """A share of `count` trials and its Wilson interval, rounded for a card."""
    return round(share, 3), [round(end, 2) for end in wilson_interval(share, count)]


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
