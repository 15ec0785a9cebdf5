"""Training a detector on labelled recordings: the part that `train` and `experiment` share."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seapam.annotations.labelled import LabelledRecording
from seapam.annotations.windows import window_lengths_s, window_notes, with_weak_labels
from seapam.base.errors import PamError
from seapam.base.progress import Progress
from seapam.evaluation.metrics import choose_threshold
from seapam.evaluation.predictions import Predictions, predict_recordings
from seapam.models.base_model import BASE_FOLDER
from seapam.models.call_finder import CallFinder
from seapam.models.detector import Detector
from seapam.models.folder import GRAPH_FILE, WEIGHTS_FILE, load_model, weights_file
from seapam.models.inference import load_graph, on_any_gpu
from seapam.models.window_classifier import Estimator
from seapam.training import splits
from seapam.training.estimators import fit_estimator
from seapam.training.examples import Examples
from seapam.training.feature_cache import FeatureCache
from seapam.training.graphs import KnownGraph, graph_of
from seapam.training.job import TrainingJob, initial_module, settings_for_labels

if TYPE_CHECKING:
    from flax import nnx

    from seapam.training.epochs import Epoch
    from seapam.training.fitting import Fitter

_SEARCH_BATCH = 256
_FOLDS = 3


class ValidationFold(NamedTuple):
    """A detector, and its predictions on labelled recordings that it did not learn from."""

    detector: Detector
    predictions: list[Predictions]


@dataclass(frozen=True)
class TrainingResult:
    """A trained detector, with what its card and diagnostics are made from."""

    job: TrainingJob  # as it was done: after cross-validation, both its sets hold every recording
    module: "nnx.Module"
    graph: bytes
    detector: Detector  # with the threshold that suits the validation recordings
    folds: list[ValidationFold]  # one, with `detector` itself, unless it was cross-validated
    history: list["Epoch"]
    examples: tuple[Examples, ...]  # training, and any that were held out
    notes: list[str]

    @property
    def validation_predictions(self) -> list[Predictions]:
        """The predictions of all folds."""
        return [each for fold in self.folds for each in fold.predictions]


def train_detector(
    job: TrainingJob, cache: FeatureCache, work: Path, progress: Progress
) -> TrainingResult:
    """Train a detector, and choose its threshold on the validation set.

    Training resumes from a checkpoint in `work`, if this job has one.
    """
    trainer = _DetectorTrainer(job, cache, work, progress)
    fitted = trainer.fit(job.training_set, job.validation_set)
    return trainer.result(job, fitted, [trainer.validate(fitted, job.validation_set)])


def cross_validate_detector(
    job: TrainingJob, cache: FeatureCache, work: Path, progress: Progress
) -> TrainingResult:
    """Train a detector on both of the job's sets, for when labels are too few to spare any.

    Its threshold is chosen with three more, each trained without one fold of the recordings.
    """
    recordings = [*job.training_set, *job.validation_set]
    job = replace(job, training_set=recordings, validation_set=[])
    trainer = _DetectorTrainer(job, cache, work, progress)
    fitted, folds = trainer.fit(recordings), []
    for part in splits.folds(recordings, _FOLDS, job.options.seed):
        folds.append(trainer.validate(trainer.fit(splits.without(recordings, part)), part))
    return trainer.result(replace(job, validation_set=recordings), fitted, folds)


class _Fitted(NamedTuple):
    """A network after training, as a detector with no chosen threshold."""

    module: "nnx.Module"
    graph: bytes
    detector: Detector
    history: list["Epoch"]
    examples: tuple[Examples, ...]


class _DetectorTrainer:
    """Fits a job's network to any of its recordings. Later fits reuse what the first compiled."""

    def __init__(
        self, job: TrainingJob, cache: FeatureCache, work: Path, progress: Progress
    ) -> None:
        self._job, self._cache, self._work, self._progress = job, cache, work, progress
        self._module = initial_module(job, len(cache.study.labels))
        self._windows_s: set[float] = set()
        if isinstance(job.recipe.network, CallFinder):
            self._windows_s = window_lengths_s([*job.training_set, *job.validation_set])
        training = job.recipe.training
        if not (job.start or job.recipe.pretrained or job.starts_from_base_model):
            training = replace(training, few_calls=0, body_rate=1)  # it knows nothing to keep
        validation_set = list(job.validation_set or job.training_set)
        if self._with_weak_labels(validation_set) != validation_set:
            training = replace(training, threshold_by="window")  # a window is not one call
        labelled = self._with_weak_labels(job.training_set)
        training = settings_for_labels(training, labelled, job.options)
        self._recipe = replace(job.recipe, training=training)
        self._fitter: Fitter | None = None
        self._graphs = list(_known_graphs(job, cache))

    def fit(
        self,
        training_set: Sequence[LabelledRecording],
        validation_set: Sequence[LabelledRecording] = (),
    ) -> _Fitted:
        """Train from the job's first weights. Without a validation set, the last epoch is kept."""
        from seapam.training.epochs import Checkpoint, run_epochs

        module, seed = self._module, self._job.options.seed
        job = replace(self._job, training_set=training_set, validation_set=validation_set)
        checkpoint = Checkpoint(self._work / f"{self._cache.version}-{job.signature}.checkpoint")
        examples, recipe = self._examples_for(job), self._recipe
        if isinstance(recipe.network, Estimator):
            graph = fit_estimator(recipe, examples[0])
        else:
            validation = examples[1] if validation_set else None
            arguments = checkpoint, seed, self._progress, self._fitter
            module = run_epochs(module, recipe, examples[0], validation, *arguments)
            graph = graph_of(module, recipe.featuriser.frame_shape, self._graphs)
            self._graphs = [KnownGraph(graph, weights_file(module))]
            # Later fits take as many steps, so they resemble this one and need no compiling.
            fewest = max(recipe.training.fewest_examples, examples[0].per_epoch)
            self._recipe = replace(
                recipe, training=replace(recipe.training, fewest_examples=fewest)
            )
        forward = on_any_gpu(recipe, load_graph(graph), lambda: module)
        detector = Detector(recipe, self._cache.study.labels, forward, 0.5)
        return _Fitted(module, graph, detector, checkpoint.history, examples)

    def validate(self, fitted: _Fitted, recordings: Sequence[LabelledRecording]) -> ValidationFold:
        """Run a fitted detector on recordings that it did not learn from."""
        study, readers = self._cache.study, self._cache.registry.readers
        found = predict_recordings(fitted.detector, study, recordings, readers, self._progress)
        return ValidationFold(fitted.detector, found)

    def result(
        self, job: TrainingJob, fitted: _Fitted, folds: Sequence[ValidationFold]
    ) -> TrainingResult:
        """Choose the threshold on the folds, and search for sounds that may be unmarked calls."""
        from seapam.training.epochs import goal_notes

        detector, training = fitted.detector, self._recipe.training
        is_estimator = isinstance(self._recipe.network, Estimator)
        for subset in fitted.examples:
            subset.mine(
                lambda frames: fitted.detector.forward(frames.astype(np.float32)),
                _SEARCH_BATCH if is_estimator else training.batch_size,
                np.random.default_rng(job.options.seed),
            )
        threshold = detector.threshold
        if not training.goal:
            predictions = [each for fold in folds for each in fold.predictions]
            threshold = choose_threshold(predictions, detector, self._cache.study)
        return TrainingResult(
            job,
            fitted.module,
            fitted.graph,
            replace(detector, threshold=threshold),
            [f._replace(detector=replace(f.detector, threshold=threshold)) for f in folds],
            fitted.history,
            fitted.examples,
            [*window_notes(self._windows_s), *goal_notes(fitted.history, training.goal)],
        )

    def _examples_for(self, job: TrainingJob) -> tuple[Examples, ...]:
        """A job's training examples with their augmented copies, and any validation examples.

        XLA compiles while the later ones are made, unless the copies would change its plan.
        """
        from seapam.training.epochs import precompile_fitter

        recipe, learned = self._recipe, [*job.training_set, *job.replay_set]
        examples = [self._examples(learned, "Features to learn")]
        plan_may_change = recipe.training.copies or examples[0].needs_locating
        can_compile = not (recipe.augmentations and plan_may_change)
        with ThreadPoolExecutor() as pool:
            if can_compile and not (self._fitter or isinstance(recipe.network, Estimator)):
                self._fitter = precompile_fitter(self._module, recipe, examples[0], pool)
            if recipe.augmentations:
                examples = [self._examples(learned, "Augmenting", job.options.seed)]
            if job.validation_set:
                examples.append(self._examples(job.validation_set, "Features to validate"))
        return tuple(examples)

    def _examples(
        self, recordings: Sequence[LabelledRecording], stage: str, seed: int | None = None
    ) -> Examples:
        recipe, labelled = self._recipe, self._with_weak_labels(recordings)
        chunks = self._cache.chunks(labelled, recipe, seed, self._progress, stage)
        return Examples(chunks, recipe, self._cache.study.labels)

    def _with_weak_labels(self, recordings: Sequence[LabelledRecording]) -> list[LabelledRecording]:
        return [with_weak_labels(labelled, self._windows_s) for labelled in recordings]


def _known_graphs(job: TrainingJob, cache: FeatureCache) -> Iterator[KnownGraph]:
    """The graphs of the base model and the study's starter, if they are the recipe's network."""
    recipe = job.recipe
    if job.starts_from_base_model:
        yield KnownGraph(
            *((BASE_FOLDER / name).read_bytes() for name in (GRAPH_FILE, WEIGHTS_FILE))
        )
    with suppress(PamError):  # a study need not have a starter
        starter = load_model(None, cache.study, cache.registry)
        is_same_network = (
            recipe.network == starter.recipe.network
            and recipe.featuriser.frame_shape == starter.recipe.featuriser.frame_shape
        )
        if is_same_network:
            yield KnownGraph(starter.files[GRAPH_FILE], starter.files[WEIGHTS_FILE])
