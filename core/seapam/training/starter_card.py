"""A starter's card: what it learned from, and how it does on sites that it did not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from seapam.evaluation.predictions import Predictions, predict_recordings
from seapam.models.card import ModelCard
from seapam.models.detector import Detector
from seapam.spec.reader import Reader
from seapam.training.corpus import CorpusRecording
from seapam.training.starter_metrics import (
    REAL,
    Figures,
    RecallTest,
    as_recorded,
    pasted_in_noise,
    threshold_for_rate,
)
from seapam.training.starter_plan import StarterJob, StarterPlan

_CHECK_METHOD = (  # all that a program can vouch for; the plan's caveat says the rest
    "This model, on recordings that it did not learn from and that did not set its threshold."
)
_STAND_IN_METHOD = (
    "This model, on real calls of other animals, which it did not learn from. A mark is found in"
    " place if it has a detection, and cut out if there is any detection in a clip of the mark"
    " alone."
)
_OTHER_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


class SiteFold(NamedTuple):
    """The recordings of some sites, and a detector that has met none of them."""

    recordings: Sequence[CorpusRecording]
    detector: Detector


@dataclass(frozen=True)
class StarterEvaluation:
    """Measures a starter and the models of its folds."""

    plan: StarterPlan
    job: StarterJob
    readers: Sequence[Reader]
    final: Detector  # which has learned from all sites

    def card(
        self,
        folds: Sequence[SiteFold],
        checks: Sequence[CorpusRecording],
        stand_ins: Sequence[CorpusRecording],
    ) -> ModelCard:
        """The card. The folds give its metrics, its threshold and its record of false alarms."""
        plan, study = self.plan, self.job.study
        by_fold = [self._predict(fold.detector, fold.recordings) for fold in folds]
        left_out, checked = _joined(by_fold), self._predict(self.final, checks)
        threshold = self._threshold(left_out)
        figures = Figures(self.final, study).at(threshold)
        if study.task.unit == "window":
            noise = figures.noise_by_source(left_out)
            on_left_out = {"by_source": figures.by_source(left_out, plan.subsets)}
            on_checks = {"by_source": figures.by_source(checked, {})}
        else:
            noise, on_left_out = figures.noise(left_out), self._on_calls(figures, folds, by_fold)
            on_checks = {
                "recall": figures.recall(as_recorded(checked)),
                "false_alarms": figures.false_alarms(checked),
            }
        measurements: dict[str, Any] = {
            "sites_left_out": {
                "method": self._method(len(folds)),
                "folds": [sorted({each.group for each in fold.recordings}) for fold in folds],
                **on_left_out,
            },
            "check_recordings": {
                "method": f"{_CHECK_METHOD} {plan.check_caveat}".strip(),
                **on_checks,
            },
        }
        if stand_ins:
            found = figures.stand_ins(self._predict(self.final, stand_ins))
            measurements["stand_ins"] = {"method": _STAND_IN_METHOD, "found": found}
        return ModelCard(
            summary=plan.summary,
            learned_from=self._learned_from(),
            threshold=threshold,
            never_tested=list(plan.never_tested),
            noise=noise,
            training_recordings=sorted(each.fingerprint for each in self.job.corpus),
            other=measurements,
            key_order=("summary", "learned_from", "threshold"),
        )

    def _predict(
        self, detector: Detector, recordings: Sequence[CorpusRecording]
    ) -> list[Predictions]:
        job = self.job
        return predict_recordings(detector, job.study, recordings, self.readers, job.progress)

    def _trusted(self, predictions: Sequence[Predictions]) -> list[Predictions]:
        return [p for p in predictions if p.labelled.recording.name not in self.plan.doubted]

    def _threshold(self, predictions: Sequence[Predictions]) -> float:
        """The lowest threshold that keeps to the plan's false-alarm rate in trusted backgrounds."""
        plan = self.plan
        if plan.false_alarms_per_hour is None:
            return plan.least_threshold
        backgrounds = {each.recording for each in self.job.corpus if each.is_background}
        trusted = [p for p in self._trusted(predictions) if p.labelled.recording in backgrounds]
        noise = Figures(self.final, self.job.study).noise(trusted)
        return max(plan.least_threshold, threshold_for_rate(noise, plan.false_alarms_per_hour))

    def _on_calls(
        self, figures: Figures, folds: Sequence[SiteFold], by_fold: Sequence[list[Predictions]]
    ) -> dict[str, Any]:
        """The figures of a study of calls on the sites that were left out."""
        left_out = _joined(by_fold)
        tests: list[RecallTest] = list(as_recorded(left_out))
        for seed, (recordings, detector) in enumerate(folds):
            rng = np.random.default_rng(seed)
            calls = self.plan.test_calls(self.job, rng)
            tests += pasted_in_noise(detector, self.job.study, recordings, calls, rng)
        real = [test for test in tests if test[0].source == REAL]
        unbiased = 0
        for fold in by_fold:
            rest = _joined([other for other in by_fold if other is not fold])
            unbiased += _count(figures.at(self._threshold(rest)).false_alarms(fold))
        return {
            "recall": figures.recall(tests),
            "false_alarms": figures.false_alarms(left_out),
            "doubted_recordings": self.plan.doubted,
            "false_alarms_without_them": figures.false_alarms(self._trusted(left_out)),
            "other_sounds_that_fire": figures.others_fired(left_out),
            "false_alarms_at_thresholds_set_on_the_other_folds": unbiased,
            "by_threshold": {
                str(level): _in_brief(figures.at(level), left_out, real)
                for level in _OTHER_THRESHOLDS
            },
        }

    def _learned_from(self) -> dict[str, Any]:
        corpus = self.job.corpus
        calls = [mark for each in corpus for mark in each.calls if each.task.unit == "call"]
        backgrounds = [each for each in corpus if each.is_background]
        return {
            "sources": self.plan.credits,
            "clips": len(corpus),
            "sites": len({each.group for each in corpus}),
            "minutes": _minutes(corpus),
            "real_calls": sum(not mark.loose for mark in calls),
            "labelled_clips_and_windows": sum(mark.loose for mark in calls),
            "background_minutes": _minutes(backgrounds),
            "background_sites": len({each.group for each in backgrounds}),
            "steps": self.job.steps,
        }

    def _method(self, folds: int) -> str:
        plan = self.plan
        sentences = [
            f"{folds} models of this recipe, each trained without one fold of sites and tried on"
            " it."
        ]
        if plan.false_alarms_per_hour is not None:
            sentences.append(
                f"The threshold is the lowest from {plan.least_threshold} at which they give at"
                f" most {plan.false_alarms_per_hour} false alarms an hour outside any doubted"
                " recordings, so that rate is optimistic."
            )
        return " ".join([*sentences, "Intervals are 95%.", plan.left_out_caveat]).strip()


def _in_brief(
    figures: Figures, left_out: Sequence[Predictions], real: Sequence[RecallTest]
) -> dict[str, Any]:
    """The main figures at one threshold, without intervals."""
    return {
        "false_alarms": _count(figures.false_alarms(left_out)),
        "real_recall": {row["condition"]: row["recall"] for row in figures.recall(real)},
        "other_sounds_that_fire": {
            row["label"]: row["share"] for row in figures.others_fired(left_out)
        },
    }


def _count(false_alarms: Sequence[dict[str, Any]]) -> int:
    """The number of false alarms in all kinds of background."""
    return sum(row["count"] for row in false_alarms[:1])


def _joined(by_fold: Sequence[Sequence[Predictions]]) -> list[Predictions]:
    return [each for fold in by_fold for each in fold]


def _minutes(recordings: Sequence[CorpusRecording]) -> float:
    return round(sum(each.block.duration_s for each in recordings) / 60, 1)
