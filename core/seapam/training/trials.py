"""Trying a detector on recordings that it has not learned from, for a starter model's card."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from seapam.arrays import Floats
from seapam.audio.blocks import Block
from seapam.calls import UNSURE, Mark
from seapam.evaluation.matching import match
from seapam.evaluation.uncertainty import rate_interval, share_interval
from seapam.models.detector import Detector
from seapam.study import Study
from seapam.training.corpus import Corpus
from seapam.training.scenes import Scene

_LEVELS_DB = (10, 15, 25)
_PASTES_PER_CALL = 20
_SIMULATED_CALLS = 100


class CallTrial(NamedTuple):
    source: str
    condition: str
    call: object  # the same for every trial of one call
    score: float  # 0 if it was not detected


class NoiseTrial(NamedTuple):
    kind: str
    site: str
    duration_s: float
    alarms: list[tuple[float, float]]  # the time and score of each false alarm

    @property
    def scores(self) -> list[float]:
        return [score for _, score in self.alarms]


@dataclass
class Trials:
    calls: list[CallTrial] = field(default_factory=list)
    noise: list[NoiseTrial] = field(default_factory=list)

    def __add__(self, other: "Trials") -> "Trials":
        return Trials(self.calls + other.calls, self.noise + other.noise)

    def threshold_for(self, false_alarms_per_hour: float) -> float:
        """The lowest threshold from 0.5, in hundredths, that keeps to this rate."""
        allowed = int(false_alarms_per_hour * sum(t.duration_s for t in self.noise) / 3600)
        scores = sorted((score for trial in self.noise for score in trial.scores), reverse=True)
        excluded = scores[allowed] if allowed < len(scores) else 0
        return float(np.clip(np.floor(100 * excluded + 1) / 100, 0.5, 0.99))

    def false_alarms(self, threshold: float) -> list[dict[str, Any]]:
        """By kind of sound, after a first row for all."""
        kinds: dict[str, list[NoiseTrial]] = defaultdict(list)
        for trial in sorted(self.noise):
            kinds["all"].append(trial)
            kinds[trial.kind].append(trial)
        rows = []
        for kind, trials in kinds.items():
            hours = sum(trial.duration_s for trial in trials) / 3600
            count = sum(score >= threshold for trial in trials for score in trial.scores)
            rows.append(
                {
                    "source": kind,
                    "minutes": round(60 * hours, 1),
                    "count": count,
                    "per_hour": round(count / hours, 1),
                    "interval": [round(x, 1) for x in rate_interval(count, hours)],
                }
            )
        return rows

    def recall(self, threshold: float) -> list[dict[str, Any]]:
        """By source and condition. Intervals count a call once, however often it was pasted."""
        groups: dict[tuple[str, str], list[CallTrial]] = defaultdict(list)
        for trial in self.calls:
            groups[trial.source, trial.condition].append(trial)
        rows = []
        for (source, condition), trials in sorted(groups.items()):
            share = float(np.mean([trial.score >= threshold for trial in trials]))
            calls = len({trial.call for trial in trials})
            rows.append(
                {
                    "source": source,
                    "condition": condition,
                    "calls": calls,
                    "recall": round(share, 3),
                    "interval": [round(x, 2) for x in share_interval(share, calls)],
                }
            )
        return rows


def try_as_recorded(detector: Detector, corpus: Corpus) -> Trials:
    trials = Trials()
    for source in corpus.sources:
        block = Block.of(source.samples, corpus.rate_hz)
        if not source.marks:
            alarms = [(call.start_s, call.score) for call in detector.detect(block)]
            trials.noise.append(NoiseTrial(source.kind, source.group, block.duration_s, alarms))
        for mark, score in _scores(detector, block, source.marks):
            trials.calls.append(CallTrial(source.group, "as recorded", mark, score))
    return trials


def try_in_noise(detector: Detector, corpus: Corpus, study: Study, seed: int) -> Trials:
    """The corpus's calls, and simulated ones, pasted into its backgrounds at several levels."""
    rng, rate_hz, backgrounds = np.random.default_rng(seed), corpus.rate_hz, corpus.backgrounds
    length = study.recipes[0].training.example_s * rate_hz
    calls: list[tuple[str, int, tuple[str, Floats]]] = [
        ("real calls", index, call) for index, call in enumerate(corpus.calls)
    ] * _PASTES_PER_CALL
    calls += [
        ("simulated calls", index, study.simulator.some_call(rng, rate_hz))
        for index in range(_SIMULATED_CALLS)
    ]
    trials = Trials()
    for source, index, (label, call) in calls:
        noise = backgrounds[rng.integers(len(backgrounds))].samples
        start = rng.integers(max(1, len(noise) - length))
        for level_db in _LEVELS_DB:
            scene = Scene(noise[start : start + length], rate_hz, study.band_hz)
            scene.add_call(rng, call - call.mean(), label, scene.duration_s / 2, level_db)
            condition = f"pasted into real noise at {level_db} dB"
            for _, score in _scores(detector, Block.of(scene.samples, rate_hz), scene.marks):
                trials.calls.append(CallTrial(source, condition, (seed, index), score))
    return trials


def _scores(
    detector: Detector, block: Block, marks: Sequence[Mark]
) -> Iterator[tuple[Mark, float]]:
    detections = detector.detect(block) if marks else []
    found = dict(zip(match(detections, marks).tolist(), detections, strict=True))
    for index, mark in enumerate(marks):
        if mark.label != UNSURE:
            yield mark, found[index].score if index in found else 0.0
