"""The training pipeline for detecting events."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from seapam.annotations.reading import read_labels
from seapam.base.intervals import covered
from seapam.base.storage import write_bytes
from seapam.evaluation import comparison
from seapam.evaluation.by_recorder import recorder_counts
from seapam.evaluation.metrics import measure
from seapam.evaluation.predictions import Predictions
from seapam.models.window_classifier import Estimator
from seapam.simulation.simulate import simulate
from seapam.spec.calls import UNSURE
from seapam.spec.recipe import Recipe
from seapam.spec.study import Experiment
from seapam.training import splits
from seapam.training.cards import detector_card
from seapam.training.diagnostics import EXAMPLES_FILE, draw_examples, write_unmarked
from seapam.training.estimators import explain_estimator
from seapam.training.job import TrainingJob
from seapam.training.learning import TrainingResult, cross_validate_detector, train_detector
from seapam.training.site_noise import sample_site, with_site_threshold
from seapam.training.splits import Fold, Subset
from seapam.training.task_pipeline import (
    VALIDATION_SHARE,
    TaskPipeline,
    TrainedNetwork,
    TrainingSources,
    Workspace,
    training_costs,
)

_ENOUGH_TO_VALIDATE, _LEAST_VALIDATION_SHARE = 100, 0.05  # calls, and a share of them
_FEW_VERDICTS = 500  # confirmed calls, under which none can be spared for validation alone
_REJECTED_SHARE = 0.15  # of the examples, at least; as many again are drawn at false alarms
_VERDICT_EXAMPLES = 300  # in an epoch, unless the calls need more
_REPLAY_MINUTES = 8
_ECHO_S = 0.5  # masked after each simulated call


@dataclass(frozen=True)
class DetectionPipeline(TaskPipeline):
    """Trains a detector of calls, and chooses its threshold on the validation set."""

    classes: tuple[str, ...]  # those that it learns
    sources: TrainingSources = field(default_factory=TrainingSources)
    report: Callable[..., object] = comparison.write_comparison  # of an experiment

    def hold_out(self, seed: int) -> tuple[Subset, Subset]:
        """A fifth of the labels validates, or as little as a twentieth if there are many."""
        calls = max(1, sum(len(labelled.calls) for labelled in self.recordings))
        share = min(VALIDATION_SHARE, max(_ENOUGH_TO_VALIDATE / calls, _LEAST_VALIDATION_SHARE))
        return splits.hold_out(self.recordings, share, seed)

    def train(self, job: TrainingJob, work: Workspace, notes: Sequence[str]) -> TrainedNetwork:
        fewest_to_hold_out = job.recipe.training.cross_validate_under
        if self.sources.reviewed and job.start:
            job = replace(job, recipe=self._for_verdicts(job))
            fewest_to_hold_out = max(fewest_to_hold_out, _FEW_VERDICTS)
        elif self.sources.reviewed and (replay := self.replay_set(work.folder / "replay")):
            job = replace(job, replay_set=replay)
            notes = [
                f"It also learned from {_REPLAY_MINUTES} minutes of simulated background.",
                *notes,
            ]
        calls = sum(len(labelled.calls) for labelled in self.recordings)
        # A goal chooses the epoch, which takes a validation set.
        has_few = calls < fewest_to_hold_out and not job.recipe.training.goal
        fit = cross_validate_detector if has_few else train_detector
        result = fit(job, *work)
        job = result.job
        sample = sample_site(result, self.sources, work)
        if sample and self.sources.reviewed and job.start:
            result = with_site_threshold(result, sample, work.cache.study)
        card = detector_card(result, sample, self.sources, work, [*notes, *result.notes])

        def write_diagnostics(folder: Path) -> None:
            write_bytes(folder / EXAMPLES_FILE, draw_examples(result.examples[0]))
            write_unmarked(folder, job, result)

        return TrainedNetwork(
            job,
            result.module,
            result.graph,
            result.detector,
            result.history,
            card,
            write_diagnostics,
        )

    def _for_verdicts(self, job: TrainingJob) -> Recipe:
        """The recipe for correcting a model by verdicts, which are few.

        The study's augmentations are left out, as their simulated sounds would outnumber the
        rejected ones fifty to one. Any that the user asked for stay. So few steps are taken that
        they need the recipe's full learning rate.
        """
        recipe, training, own = job.recipe, job.recipe.training, self.study.recipe(job.recipe.name)
        return replace(
            recipe,
            augmentations=tuple(
                each for each in recipe.augmentations if each not in own.augmentations
            ),
            training=replace(
                training,
                learning_rate=job.options.learning_rate or own.training.learning_rate,
                few_calls=training.few_calls // 3,  # rejections teach as much as confirmed calls
                hard_share=max(training.hard_share, _REJECTED_SHARE),
                fewest_examples=min(training.fewest_examples, _VERDICT_EXAMPLES),
            ),
        )

    def replay_set(self, folder: Path) -> Subset:
        """Simulated background for a model that starts afresh on verdicts, which hold almost none.

        Its calls are masked as unsure.
        """
        if not self.study.simulator:
            return []
        if not (folder / "labels.csv").exists():  # training resumes only on the very same files
            simulate(self.study.name, folder, minutes=_REPLAY_MINUTES)
        return [
            replace(
                each,
                marks=tuple(replace(m, end_s=m.end_s + _ECHO_S, label=UNSURE) for m in each.marks),
            )
            for each in read_labels(self.study, folder / "audio").recordings
        ]

    def folds(self, grid: Experiment, seed: int) -> list[Fold]:
        return splits.experiment_folds(self.recordings, grid, seed)

    def test(self, job: TrainingJob, test: Subset, work: Workspace) -> dict[str, Any]:
        result, predictions, costs = fit_and_predict(job, test, work)
        detector, study = result.detector, work.cache.study
        return {
            **comparison.compared_metrics(measure(predictions, detector, study, resamples=0)),
            "recorders": recorder_counts(predictions, detector.threshold, study),
            "notes": result.notes,
            "threshold": detector.threshold,
            **costs,
            **_learning_curves(job, result),
        }

    def write_comparison(
        self, folder: Path, rows: Sequence[Mapping[str, Any]], errors: Mapping[str, str]
    ) -> None:
        self.report(folder, rows, errors)


def fit_and_predict(
    job: TrainingJob, test: Subset, work: Workspace
) -> tuple[TrainingResult, list[Predictions], dict[str, Any]]:
    """Train a detector. Returns it, its predictions on a test set, and the costs of both."""
    started = time.perf_counter()
    result = train_detector(job, *work)
    costs = training_costs(job, result.module, result.history, started)
    trained = time.perf_counter()
    predictions = work.predict(result.detector, test)
    speed = sum(covered(each.analysed) for each in predictions) / (time.perf_counter() - trained)
    return result, predictions, costs | {"times_real_time": round(speed, 1)}


def _learning_curves(job: TrainingJob, result: TrainingResult) -> dict[str, Any]:
    """A network's losses by epoch, or an estimator's learning curve and feature importances."""
    if isinstance(job.recipe.network, Estimator):
        return {**explain_estimator(job.recipe, result.examples), "trainable_parameters": None}
    epochs = enumerate(result.history, start=1)
    return {"losses": [(n, epoch.training_loss, epoch.validation_loss) for n, epoch in epochs]}
