"""The training pipeline for classifying clips: a classifier of call types."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.annotations.labelled import LabelledRecording
from seapam.base.arrays import Floats
from seapam.base.parallel import in_order, usable_cores
from seapam.base.progress import Progress
from seapam.base.storage import digest
from seapam.evaluation.call_type_comparison import (
    BOTH,
    ORIGINAL,
    SIMULATED,
    call_type_metrics,
    write_call_type_comparison,
)
from seapam.evaluation.clips import as_clips, clip_predictions, detected_types
from seapam.evaluation.metrics import measure
from seapam.evaluation.predictions import Predictions
from seapam.models.call_types import type_logits
from seapam.models.clip_classifier import probabilities
from seapam.models.detector import Detector
from seapam.models.folder import Model
from seapam.models.inference import export_graph, load_graph, on_any_gpu
from seapam.simulation.ocean import Ocean
from seapam.spec.study import Experiment
from seapam.spec.task import ClipClassification
from seapam.training import splits
from seapam.training.cards import classifier_card
from seapam.training.clips import ClipReader, Clips, Variant, call_type_notes, clip_task
from seapam.training.detection import fit_and_predict
from seapam.training.job import TrainingJob, initial_module
from seapam.training.splits import Fold, Subset
from seapam.training.task_pipeline import (
    VALIDATION_SHARE,
    TaskPipeline,
    TrainedNetwork,
    Workspace,
    training_costs,
)

if TYPE_CHECKING:
    from flax import nnx

    from seapam.training.epochs import Epoch

_CLIPS_PER_JOB = 32


@dataclass(frozen=True)
class TrainedClassifier:
    """A trained call-type classifier, with its ONNX graph and its history."""

    module: "nnx.Module"
    graph: bytes
    detector: Detector  # its frames are clips, and its labels the types
    history: list["Epoch"]


def train_classifier(
    job: TrainingJob,
    types: tuple[str, ...],
    clips: tuple[Clips, Clips],
    work: Path,
    progress: Progress,
) -> TrainedClassifier:
    """Train a call-type classifier on (training, validation) clips.

    Training resumes from a checkpoint in `work`, if this job has one.
    """
    from seapam.training.epochs import Checkpoint, run_epochs

    recipe, seed = job.recipe, job.options.seed
    module = initial_module(job, len(types))
    checkpoint = Checkpoint(work / f"{digest([job.signature, types])}.checkpoint")
    module = run_epochs(module, recipe, *clips, checkpoint, seed, progress)
    graph = export_graph(module, recipe.featuriser.frame_shape)
    classifier = Detector(recipe, types, on_any_gpu(recipe, load_graph(graph), lambda: module), 0.5)
    return TrainedClassifier(module, graph, classifier, checkpoint.history)


def type_scores(classifier: Detector, frames: Floats) -> Floats:
    """The probabilities that the exported classifier gives, as (clips, types)."""
    batches = (frames[i : i + _CLIPS_PER_JOB] for i in range(0, len(frames), _CLIPS_PER_JOB))
    logits = in_order(lambda batch: type_logits(classifier, batch), batches, usable_cores())
    return probabilities(np.concatenate(list(logits)))


@dataclass(frozen=True)
class CallTypePipeline(TaskPipeline):
    """Trains a classifier on a clip around each marked call.

    An experiment with an ocean trains and tests on the original clips, on clips with simulated
    echoes, and on both. It also takes detectors that give types themselves.
    """

    task: ClipClassification
    follows: Model | None = None  # the detector of the model that `train` makes
    ocean: Ocean | None = None  # of an experiment

    @property
    def signature(self) -> list[str]:
        ocean_parts = (self.ocean.multipath, self.ocean.added_noise) if self.ocean else ()
        return [digest([self.task.types, [a.__name__ for a in ocean_parts if a]])]

    def hold_out(self, seed: int) -> tuple[Subset, Subset]:
        return splits.hold_out(self.recordings, VALIDATION_SHARE, seed, task=self.task)

    def notes(self, parent: Model | None) -> list[str]:
        task = replace(self.task, types=parent.labels) if parent else self.task
        return call_type_notes(self.recordings, task)

    def train(self, job: TrainingJob, work: Workspace, notes: Sequence[str]) -> TrainedNetwork:
        """Each clip is learned as recorded and, if the recipe has augmentations, once augmented."""
        assert self.follows
        recipe = job.recipe
        types = (
            job.start.labels if job.start else clip_task(job.training_set, self.study, recipe).types
        )
        learned = replace(self, task=replace(self.task, types=types))
        reader = learned._reader(job, work)
        variants = [(), recipe.augmentations] if recipe.augmentations else [()]
        clips = reader.read(job.training_set, variants), reader.read(job.validation_set, [()])
        result = train_classifier(
            job, types, clips, work.folder / work.cache.version, work.progress
        )
        [predictions] = learned.predict(result.detector, job.validation_set, clips[1])
        used = replace(  # so that the card counts only the labels that were used
            job,
            training_set=[as_clips(each, learned.task) for each in job.training_set],
            validation_set=[as_clips(each, learned.task) for each in job.validation_set],
        )
        notes = list(dict.fromkeys([*notes, *learned.notes(None)]))  # a type may only validate
        metrics = learned.metrics(predictions, result.detector)
        card = classifier_card(used, result.history, self.study, notes, metrics, self.follows)
        return TrainedNetwork(job, **vars(result), card=card, detector_model=self.follows)

    def predict(
        self, classifier: Detector, recordings: Sequence[LabelledRecording], clips: Clips
    ) -> list[list[Predictions]]:
        """A classifier's predictions on each variant of the recordings' clips."""
        return [
            list(clip_predictions(recordings, type_scores(classifier, frames), self.task))
            for frames in clips.frames
        ]

    def metrics(self, predictions: Sequence[Predictions], model: Detector) -> dict[str, Any]:
        """The metrics of predictions by clip, over the task's types alone."""
        model, study = (
            replace(model, labels=self.task.types),
            replace(self.study, labels=self.task.types),
        )
        return call_type_metrics(measure(predictions, model, study, resamples=0))

    def folds(self, grid: Experiment, seed: int) -> list[Fold]:
        return splits.halved_folds(self.recordings, grid.folds, seed, self.task)

    def test(self, job: TrainingJob, test: Subset, work: Workspace) -> dict[str, Any]:
        tests = self._test_classifier if job.recipe.types_only else self._test_detector
        return {"types": self.task.types, "tests": list(tests(job, test, work))}

    def write_comparison(
        self, folder: Path, rows: Sequence[Mapping[str, Any]], errors: Mapping[str, str]
    ) -> None:
        write_call_type_comparison(folder, rows, errors)

    def _reader(self, job: TrainingJob, work: Workspace) -> ClipReader:
        readers, seed = work.cache.registry.readers, job.options.seed
        return ClipReader(self.study, readers, job.recipe, self.task, seed, work.progress)

    def _noises(self) -> Iterator[tuple[float | None, Variant]]:
        """Each signal-to-noise ratio to test at, with its augmentation. None is no added noise."""
        yield None, ()
        if self.ocean:
            for snr_db in self.ocean.added_noise.snrs_db:
                yield snr_db, (replace(self.ocean.added_noise, snrs_db=(snr_db,)),)

    def _test_classifier(
        self, job: TrainingJob, test: Subset, work: Workspace
    ) -> Iterator[dict[str, Any]]:
        """Train a classifier on each set of clips, and yield its metrics on each test set."""
        echoes: list[Variant] = [()]
        clip_sets = {ORIGINAL: [0]}  # as indices into `echoes`
        if self.ocean and self.ocean.multipath:
            echoes.append((self.ocean.multipath,))
            clip_sets |= {SIMULATED: [1], BOTH: [0, 1]}
        reader = self._reader(job, work)
        subsets = [reader.read(each, echoes) for each in (job.training_set, job.validation_set)]
        tests = {
            snr_db: reader.read(test, [(*echo, *noise) for echo in echoes])
            for snr_db, noise in self._noises()
        }
        for trained_on, variants in clip_sets.items():
            started = time.perf_counter()
            training, validation = (replace(each, frames=each.frames[variants]) for each in subsets)
            checkpoints = work.folder / work.cache.version / digest([trained_on, self.signature])
            result = train_classifier(
                job, self.task.types, (training, validation), checkpoints, work.progress
            )
            costs = training_costs(job, result.module, result.history, started)
            for snr_db, clips in tests.items():
                by_variant = self.predict(result.detector, test, clips)
                for tested_on, tested in clip_sets.items():
                    predictions = [each for variant in tested for each in by_variant[variant]]
                    condition = {"trained_on": trained_on, "tested_on": tested_on, "snr_db": snr_db}
                    yield costs | condition | self.metrics(predictions, result.detector)

    def _test_detector(
        self, job: TrainingJob, test: Subset, work: Workspace
    ) -> Iterator[dict[str, Any]]:
        """Train a detector that gives types itself, and yield its metrics on the test set."""
        result, predictions, costs = fit_and_predict(job, test, work)
        metrics = self.metrics(list(detected_types(predictions, self.task)), result.detector)
        yield costs | {"trained_on": ORIGINAL, "tested_on": ORIGINAL, "snr_db": None} | metrics
