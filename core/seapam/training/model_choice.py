"""Which to use after a training: the old model, the old one at another threshold, or the new."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from math import sqrt
from shlex import quote
from typing import Any, NamedTuple

from seapam.annotations.reviews import reviewed_threshold
from seapam.base.intervals import spans, touching
from seapam.base.outcome import Line
from seapam.base.phrases import counted, duration
from seapam.base.uncertainty import wilson_interval
from seapam.evaluation.metrics import choose_threshold, counts_by_group
from seapam.evaluation.predictions import Predictions
from seapam.models.detector import Detector
from seapam.models.false_alarms import noise_s
from seapam.results.tradeoffs import HEADINGS, OperatingPoint, Proportion, aligned, tradeoff_table
from seapam.spec.calls import OTHER
from seapam.spec.study import Study
from seapam.training.learning import TrainingResult
from seapam.training.site_noise import SiteSample
from seapam.training.task_pipeline import TrainingSources, Workspace

OLD, RETUNED, NEW = "old model", "old model, better threshold", "new model"

_SHOWN_THRESHOLDS = (0.3, 0.5, 0.7, 0.9, 0.99)
_STANDARD_ERRORS = 2
_LEAST_RECALL = 0.5
_FEWEST_DROPPED = 4  # detections beside rejections, to show that a sound was learned


class _Trial(NamedTuple):
    """A model's operating point, with its misses and false alarms in each group of recordings."""

    point: OperatingPoint
    calls: int
    errors: Mapping[str, float]

    @classmethod
    def of(
        cls, predictions: Sequence[Predictions], detector: Detector, threshold: float, study: Study
    ) -> "_Trial":
        counts = counts_by_group(predictions, replace(detector, threshold=threshold), study)
        hits, alarms, misses = map(sum, zip(*counts.values(), strict=True))
        precision = Proportion(None, 0, 1)
        if found := hits + alarms:
            precision = Proportion(hits / found, *wilson_interval(hits / found, found))
        recall = hits / (hits + misses) if hits + misses else None
        errors = {group: false + missed for group, (_, false, missed) in counts.items()}
        return cls(OperatingPoint(threshold, recall, alarms, precision), hits + misses, errors)

    def differs_from(self, other: "_Trial") -> bool:
        """Whether the errors differ by more than luck. A group's errors tend to come together."""
        gaps: dict[str, float] = defaultdict(float, self.errors)
        for group, errors in other.errors.items():
            gaps[group] -= errors
        standard_error = sqrt(sum(gap**2 for gap in gaps.values()))
        return abs(sum(gaps.values())) > _STANDARD_ERRORS * standard_error


class _BesideRejections(NamedTuple):
    """Both models' scores in the unreviewed time of recordings whose verdicts are all rejections.

    Cross-validation holds out whole recordings, so it cannot show that a sound of one recording was
    learned. These detections are probably more of the rejected sounds, and none was trained on.
    """

    old: list[float]
    new: list[float]

    @classmethod
    def of(cls, old: Detector, result: TrainingResult, work: Workspace) -> "_BesideRejections":
        rejected = [
            labelled
            for labelled in result.job.training_set
            if {mark.label for mark in labelled.marks} == {OTHER}
        ]

        def unreviewed_scores(detector: Detector) -> list[float]:
            scores: list[float] = []
            for each in work.predict(detector, rejected):
                is_unreviewed = ~touching(spans(each.detections), each.labelled.reviewed)
                scores += [found.score for found in compress(each.detections, is_unreviewed)]
            return scores

        return cls(unreviewed_scores(old), unreviewed_scores(result.detector))

    def counts(self, old: _Trial, new: _Trial) -> tuple[int, int]:
        """How many detections each model makes there, at the threshold of its trial."""
        return (
            sum(score >= old.point.threshold for score in self.old),
            sum(score >= new.point.threshold for score in self.new),
        )


def threshold_tradeoff(
    result: TrainingResult, noise: Sequence[Mapping[str, Any]], study: Study
) -> list[dict[str, Any]]:
    """For a card: the new model's validation figures at its own threshold and some others.

    Each has the rate of false alarms in the card's `noise`, too.
    """
    predictions, detector = result.validation_predictions, result.detector
    scores, hours = [s for record in noise for s in record["scores"]], noise_s(noise) / 3600
    points = []
    for threshold in sorted({detector.threshold, *_SHOWN_THRESHOLDS}):
        point = _Trial.of(predictions, detector, threshold, study).point
        per_hour = round(sum(s >= threshold for s in scores) / hours, 1) if hours else None
        points.append(_saved(point) | {"false_alarms_per_hour": per_hour})
    return points


def compare_with_old(
    result: TrainingResult, sample: SiteSample | None, sources: TrainingSources, work: Workspace
) -> dict[str, Any] | None:
    """For a card: the three choices on the held-out recordings that the old model never met."""
    if not (model := sources.old_model):
        return None
    study, met = work.cache.study, model.training_recordings
    new = [each for each in result.validation_predictions if each.labelled.fingerprint not in met]
    if not any(each.labelled.calls for each in new):
        return {"choices": {}}
    detector = model.detector().for_scoring()
    old = [
        replace(each, detections=tuple(d for d in each.detections if d.label in study.labels))
        for each in work.predict(detector, [each.labelled for each in new])
    ]
    threshold = reviewed_threshold(sources.reviewed, model)
    better = round(choose_threshold(old, detector, study), 3)
    if sources.reviewed:  # nobody has judged what a lower threshold would add
        better = max(better, threshold)
    trials = {
        OLD: _Trial.of(old, detector, threshold, study),
        RETUNED: _Trial.of(old, detector, better, study),
        NEW: _Trial.of(new, result.detector, result.detector.threshold, study),
    }
    caveats = []
    if sample and sources.reviewed:
        share = trials[NEW].calls / sum(len(each.calls) for each in result.job.validation_set)
        trials[NEW], caveat = _with_unjudged(trials[NEW], sample, result.detector, share)
        caveats.append(caveat)
    # Of choices with equal errors, the first is the smallest change.
    best = min(trials, key=lambda name: sum(trials[name].errors.values()))
    reason = "with the fewest misses and false alarms together"
    if sources.reviewed:
        beside = _BesideRejections.of(detector, result, work)
        if best != NEW and _is_worth_changing(trials[best], trials[NEW], beside):
            best = NEW
            reason = "as it cuts false alarms, and is not clearly worse even on these verdicts"
        before, after = beside.counts(trials[OLD], trials[NEW])
        if before:
            caveats.append(
                "In unreviewed time beside your rejections, the old model makes"
                f" {counted(before, 'detection')} and the new one {after:,}."
            )
    is_starter = model.folder == study.starter
    return {
        "old_model": "starter" if is_starter else str(model.folder.absolute()),
        "recordings": len({each.labelled.recording for each in new}),
        "calls": trials[NEW].calls,
        "choices": {name: _saved(trial.point) for name, trial in trials.items()},
        "recommended": best,
        "reason": reason,
        "too_close": _too_close(trials, best),
        "caveat": " ".join(caveats),
    }


def _is_worth_changing(old: _Trial, new: _Trial, beside: _BesideRejections) -> bool:
    """Whether the new model is the better choice, though it has more errors on the verdicts.

    Verdicts flatter the old model, and the folds learned from fewer of them than the new one did.
    So a new model that cuts false alarms wins, unless it is clearly worse.
    """
    before, after = beside.counts(old, new)
    has_learned = after <= before / 2 and before - after >= _FEWEST_DROPPED
    has_fewer_alarms = (new.point.false_alarms or 0) < (old.point.false_alarms or 0)
    is_close = not new.differs_from(old) and (new.point.recall or 0) >= _LEAST_RECALL
    return (has_learned or has_fewer_alarms) and is_close


def _too_close(trials: Mapping[str, _Trial], best: str) -> list[str]:
    """The other choices whose errors differ from the best one's by no more than luck."""
    rivals = [name for name in trials if name != best]
    if trials[RETUNED].point == trials[OLD].point:  # there is no better threshold
        rivals.remove(RETUNED)
    return [name for name in rivals if not trials[name].differs_from(trials[best])]


def _with_unjudged(
    trial: _Trial, sample: SiteSample, detector: Detector, share: float
) -> tuple[_Trial, str]:
    """The new model's trial on verdicts, corrected for what only it finds, and that in words.

    `share` is the part of the validation calls that the trial has.
    """
    calls, alarms = (
        int((scores >= detector.threshold).sum())
        for scores in (sample.new_calls, sample.new_alarms)
    )
    errors = {**trial.errors, "": share * sample.weight * (alarms - calls)}
    return trial._replace(errors=errors), (
        "Verdicts cover only what the old model found, so the table flatters it. In"
        f" {duration(noise_s(sample.noise(detector)))} of audio the new model also finds what"
        f" nobody has judged: probably {counted(calls, 'call')} and"
        f" {counted(alarms, 'false alarm')}. The recommendation allows for those."
    )


def tradeoff_lines(points: Sequence[Mapping[str, Any]]) -> Iterator[Line]:
    """A summary's table of a card's `thresholds`."""
    rates = (point["false_alarms_per_hour"] for point in points)
    column = ["False alarms an hour", *("not known" if r is None else f"{r:,g}" for r in rates)]
    table = zip(tradeoff_table(map(_loaded, points)), column, strict=True)
    heading, *rows = aligned([[*cells, rate] for cells, rate in table])
    yield "Trade-off", heading
    yield from (("", row) for row in rows)


def comparison_lines(
    comparison: Mapping[str, Any], study: str, old_place: str, new_place: str
) -> Iterator[Line]:
    """A summary's lines on a card's `comparison`. The places are what `--model` takes."""
    if not (choices := comparison["choices"]):
        yield (
            "Compared",
            "Not with the old model, which had learned from all the held-out recordings with calls."
            " Label others, and test both models on those with pam evaluate.",
        )
        return
    calls, recordings = comparison["calls"], comparison["recordings"]
    amounts = f"{counted(calls, 'label')} in {counted(recordings, 'recording')}"
    yield "Compared", f"on {amounts}, held out from both models' training"
    rows = [[name.capitalize(), *_loaded(point).cells()] for name, point in choices.items()]
    yield from (("", row) for row in aligned([["", *HEADINGS], *rows]))
    if comparison["caveat"]:
        yield "", comparison["caveat"]
    best = comparison["recommended"]
    yield "Recommended", f"the {_in_words(best)}, {comparison['reason']}"
    if close := comparison["too_close"]:
        rivals = " or the ".join(map(_in_words, close))
        yield "", f"The held-out labels alone are too few to tell it from the {rivals}."
    place, threshold = quote(new_place if best == NEW else old_place), choices[best]["threshold"]
    yield "", f"pam run {study} --input RECORDINGS --model {place} --threshold {threshold}"


def _in_words(choice: str) -> str:
    return "old model at a better threshold" if choice == RETUNED else choice


def _saved(point: OperatingPoint) -> dict[str, Any]:
    return point._asdict() | {"precision": point.precision._asdict()}


def _loaded(saved: Mapping[str, Any]) -> OperatingPoint:
    precision = Proportion(**saved["precision"])
    return OperatingPoint(saved["threshold"], saved["recall"], saved["false_alarms"], precision)
