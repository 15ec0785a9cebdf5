"""Testing a detector on recordings that it was not trained on, for a starter model's card."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.uncertainty import rate_interval, wilson_interval
from seapam.evaluation.scoring import match
from seapam.models.detector import Detector
from seapam.models.false_alarms import noise_record
from seapam.simulation.scenes import Scene
from seapam.spec.block import Block
from seapam.spec.calls import UNSURE, Detection, Mark
from seapam.spec.study import Study, Unproven
from seapam.training.corpus import NOISE, Corpus, CorpusSource, load_corpus

REAL = "real calls"
CHECK_METHOD = (
    "This model, on recordings that it did not learn from and that did not set its threshold."
)
"""All that a program can vouch for. Only its author knows whether they guided the design."""


_CLIPS, _WINDOWS = "labelled clips", "labelled windows"
_LEVELS_DB = (10, 15, 25)
_PASTES_PER_CALL = 20
_SIMULATED_CALLS = 100


class CallTrial(NamedTuple):
    """The score that a detector gave to one call, or one other sound, in one condition."""

    source: str
    condition: str
    call: object  # the same for every trial of one call
    score: float  # 0 if it was not detected


class NoiseTrial(NamedTuple):
    """A detector's false alarms in some audio without calls."""

    kind: str
    site: str
    duration_s: float
    alarms: list[tuple[float, float]]  # the time and score of each false alarm
    path: str = ""

    @property
    def scores(self) -> list[float]:
        return [score for _, score in self.alarms]


@dataclass
class Trials:
    """A detector's scores on calls and on noise, from which a card's metrics are computed."""

    calls: list[CallTrial] = field(default_factory=list)
    noise: list[NoiseTrial] = field(default_factory=list)
    # Marks of noise and of other sounds, by label. They were picked out, so they give no fair rate.
    others: list[CallTrial] = field(default_factory=list)
    marked_noise: list[NoiseTrial] = field(default_factory=list)

    def __add__(self, other: "Trials") -> "Trials":
        return Trials(
            calls=self.calls + other.calls,
            noise=self.noise + other.noise,
            others=self.others + other.others,
            marked_noise=self.marked_noise + other.marked_noise,
        )

    def add_call(self, source: str, condition: str, call: object, score: float) -> None:
        """Record the score of one call. `call` is the same for every trial of that call."""
        self.calls.append(CallTrial(source, condition, call, score))

    def add_noise(
        self, kind: str, site: str, duration_s: float, found: Sequence[Detection]
    ) -> None:
        """Record the detections in a recording that holds no call."""
        self.noise.append(NoiseTrial(kind, site, duration_s, [(d.start_s, d.score) for d in found]))

    def figures(self, threshold: float) -> dict[str, Any]:
        """The recall and the false alarms at a threshold, for a card."""
        return {"recall": self.recall(threshold), "false_alarms": self.false_alarms(threshold)}

    def as_checks(self, threshold: float, caveat: str = "") -> dict[str, Any]:
        """A card's `check_recordings`. The caveat says how they have shaped the model's design."""
        return {"method": f"{CHECK_METHOD} {caveat}".strip(), **self.figures(threshold)}

    def as_noise(self) -> list[dict[str, Any]]:
        """A card's `noise`, by which presence is judged."""
        return [
            noise_record(t.site, t.duration_s, t.alarms) for t in self.noise + self.marked_noise
        ]

    def without(self, paths: Collection[str]) -> "Trials":
        """The trials less the noise recordings at these paths."""
        return replace(self, noise=[trial for trial in self.noise if trial.path not in paths])

    def threshold_for(self, false_alarms_per_hour: float) -> float:
        """The lowest threshold from 0.5, in hundredths, that keeps to this rate."""
        allowed = int(false_alarms_per_hour * sum(t.duration_s for t in self.noise) / 3600)
        scores = sorted((score for trial in self.noise for score in trial.scores), reverse=True)
        excluded = scores[allowed] if allowed < len(scores) else 0
        return float(np.clip(np.floor(100 * excluded + 1) / 100, 0.5, 0.99))

    def false_alarms(self, threshold: float) -> list[dict[str, Any]]:
        """The false-alarm rate for each kind of sound, after a first row for all kinds."""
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
        """The recall for each source and condition.

        Intervals count a call once, however often it was pasted.
        """
        groups: dict[tuple[str, str], list[CallTrial]] = defaultdict(list)
        for trial in self.calls:
            groups[trial.source, trial.condition].append(trial)
            if trial.condition in (_CLIPS, _WINDOWS):
                groups[REAL, "labelled clips and windows"].append(trial)
        rows = []
        for (source, condition), trials in sorted(groups.items()):
            calls, share, interval = _detected_share(trials, threshold)
            rows.append(
                {
                    "source": source,
                    "condition": condition,
                    "calls": calls,
                    "recall": share,
                    "interval": interval,
                }
            )
        return rows

    def others_fired(self, threshold: float) -> list[dict[str, Any]]:
        """The share of the marks of each other sound that a detection overlaps."""
        rows = []
        for label in sorted({trial.source for trial in self.others}):
            trials = [trial for trial in self.others if trial.source == label]
            marks, share, interval = _detected_share(trials, threshold)
            rows.append({"label": label, "marks": marks, "share": share, "interval": interval})
        return rows


def _detected_share(
    trials: Sequence[CallTrial], threshold: float
) -> tuple[int, float, list[float]]:
    """The number of distinct calls, the share of trials detected, and its Wilson interval."""
    share = float(np.mean([trial.score >= threshold for trial in trials]))
    calls = len({trial.call for trial in trials})
    return calls, round(share, 3), [round(x, 2) for x in wilson_interval(share, calls)]


def try_as_recorded(detector: Detector, corpus: Corpus) -> Trials:
    """Test a detector on a corpus's recordings as they are.

    A weak label is found, and a mark of another sound fires, if a detection overlaps it.
    """
    trials = Trials()
    for source in corpus.sources:
        block = Block.of(source.samples, corpus.rate_hz)
        found = detector.detect(block)
        if not source.marks and not source.others:
            trials.noise.append(_noise_trial(source, source.kind, found, 0, block.duration_s))
        trials.marked_noise += [
            _noise_trial(source, NOISE, found, *span) for span in source.noise_spans
        ]
        for mark, score in _scores(found, source.marks):
            whole = mark.end_s - mark.start_s == block.duration_s
            condition = (_CLIPS if whole else _WINDOWS) if mark.loose else "as recorded"
            trials.add_call(source.group, condition, (source.path, mark), score)
        trials.others += [
            CallTrial(mark.label, "as recorded", (source.path, mark), best_score(found, mark))
            for mark in source.others
        ]
    return trials


def try_in_noise(detector: Detector, corpus: Corpus, study: Study, seed: int) -> Trials:
    """Test a detector on real and simulated calls, pasted into real noise at several levels."""
    rng, rate_hz = np.random.default_rng(seed), corpus.rate_hz
    backgrounds = [
        source for source in corpus.backgrounds if source.top_hz > 0.9 * study.band_hz[1]
    ]
    if not backgrounds:
        return Trials()
    length = study.recipes[0].training.example_s * rate_hz
    calls: list[tuple[str, int, tuple[str, Floats]]] = [
        (REAL, index, call) for index, call in enumerate(corpus.calls)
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
            found = detector.detect(Block.of(scene.samples, rate_hz))
            for _, score in _scores(found, scene.marks):
                trials.add_call(source, condition, (seed, index), score)
    return trials


def _scores(found: Sequence[Detection], marks: Sequence[Mark]) -> Iterator[tuple[Mark, float]]:
    """Each sure or weak mark with the score of its detection, which is 0 if it was missed."""
    matched = dict(zip(match(found, marks).tolist(), found, strict=True))
    for index, mark in enumerate(marks):
        if mark.loose:
            yield mark, best_score(found, mark)
        elif mark.label != UNSURE:
            yield mark, matched[index].score if index in matched else 0.0


def best_score(found: Sequence[Detection], mark: Mark) -> float:
    """The highest score of the detections that overlap a mark, or 0."""
    overlapping = (d for d in found if d.start_s < mark.end_s and d.end_s > mark.start_s)
    return max((detection.score for detection in overlapping), default=0.0)


def _noise_trial(
    source: CorpusSource, kind: str, found: Sequence[Detection], start_s: float, end_s: float
) -> NoiseTrial:
    """The false alarms between two times of a recording that hold no call."""
    inside = (d for d in found if start_s <= (d.start_s + d.end_s) / 2 < end_s)
    alarms = [(max(0, detection.start_s - start_s), detection.score) for detection in inside]
    return NoiseTrial(kind, source.group, end_s - start_s, alarms, source.path)


def with_unproven_caveat(
    unproven: Unproven, detector: Detector, card: dict[str, Any]
) -> tuple[Detector, dict[str, Any]]:
    """A detector and card for a model that no real call of its species has validated.

    Without a card's `noise`, no number of detections is more than `possibly_detected`.
    """
    kept = {key: value for key, value in card.items() if key != "noise"}
    return replace(detector, labels=(unproven.label,)), {**kept, "caveat": unproven.caveat}


def part_from_stand_ins(data: Path, study: Study, labels: tuple[str, ...]) -> tuple[Corpus, Corpus]:
    """The recordings that cannot hold an animal with these labels, and those that mark one."""
    whole = load_corpus(data, replace(study, labels=labels), "train", loose=True)
    marked = tuple(source for source in whole.sources if source.marks)
    return Corpus(whole.rate_hz, tuple(whole.backgrounds)), Corpus(whole.rate_hz, marked)


def try_stand_ins(detector: Detector, corpus: Corpus, threshold: float) -> dict[str, Any]:
    """Test a detector on similar species' calls: how many it finds, in place and cut out."""
    found: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for source in corpus.sources:
        block = Block.of(source.samples, corpus.rate_hz)
        detections = detector.detect(block)
        for mark in (mark for mark in source.marks if mark.label != UNSURE):
            clip = Block.of(corpus.cut(source.samples, mark.start_s, mark.end_s), corpus.rate_hz)
            alone = max((detection.score for detection in detector.detect(clip)), default=0)
            whole = mark.end_s - mark.start_s == block.duration_s
            scores = best_score(detections, mark), alone
            found[mark.label, "whole clips" if whole else source.group].append(scores)
    return {
        "method": (
            "This model, on real calls of other animals, which it did not learn from. A mark is"
            " found in place if a detection overlaps it, and cut out if there is any detection"
            " in a clip of the mark alone."
        ),
        "found": [
            {
                "label": label,
                "source": group,
                "marks": len(scores),
                "in_place": sum(in_place >= threshold for in_place, _ in scores),
                "cut_out": sum(alone >= threshold for _, alone in scores),
            }
            for (label, group), scores in sorted(found.items())
        ],
    }
