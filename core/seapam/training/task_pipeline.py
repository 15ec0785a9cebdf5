"""The steps that `train` and `experiment` ask of every task: split, fit, evaluate and describe."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from seapam.annotations.labelled import LabelledRecording
from seapam.base.progress import Progress
from seapam.evaluation.predictions import Predictions, predict_recordings
from seapam.models.card import ModelCard
from seapam.models.detector import Detector
from seapam.models.folder import Model, trainable_parameters
from seapam.spec.recipe import Recipe
from seapam.spec.study import Experiment, Study
from seapam.training.feature_cache import FeatureCache
from seapam.training.job import TrainingJob
from seapam.training.splits import Fold, Subset

if TYPE_CHECKING:
    from flax import nnx

    from seapam.training.epochs import Epoch

VALIDATION_SHARE = 0.2


class Workspace(NamedTuple):
    """Where a training keeps its features and its checkpoints, and where it reports progress."""

    cache: FeatureCache
    folder: Path
    progress: Progress

    def predict(
        self, detector: Detector, recordings: Sequence[LabelledRecording]
    ) -> list[Predictions]:
        """A detector's predictions in the reviewed parts of these recordings."""
        study, readers = self.cache.study, self.cache.registry.readers
        return predict_recordings(detector, study, recordings, readers, self.progress)


class TrainingSources(NamedTuple):
    """What a user gave `train`, beyond the labelled recordings."""

    inputs: Sequence[Path] = ()  # with the recordings that have no labels, too
    reviewed: Sequence[Path] = ()  # the results folders whose verdicts are among the labels
    old_model: Model | None = None  # the one to go on from, with the classes that it had


@dataclass(frozen=True)
class TrainedNetwork:
    """All that goes into a new model folder."""

    job: TrainingJob  # as it was done: after cross-validation, both its sets hold every recording
    module: "nnx.Module"
    graph: bytes
    detector: Detector
    history: Sequence["Epoch"]
    card: ModelCard
    # Writes any files by which a user checks the labels into the folder that it is given.
    write_diagnostics: Callable[[Path], None] = lambda folder: None
    detector_model: Model | None = None  # the detector that a call-type classifier follows


@dataclass(frozen=True)
class TaskPipeline(ABC):
    """How one task learns from a user's labelled recordings."""

    study: Study  # as it is declared
    recordings: Sequence[LabelledRecording]

    @property
    def signature(self) -> list[str]:
        """What an experiment's saved folds depend on, beyond their jobs and the software."""
        return []

    def notes(self, parent: Model | None) -> list[str]:
        """Notes for the user on labels, or classes of the model to fine-tune, that go unused."""
        return []

    def adapted(self, recipe: Recipe, parent: Model | None) -> tuple[Recipe, Model | None]:
        """A recipe and a model to fine-tune, with outputs for the classes that will be learned."""
        return recipe, parent

    @abstractmethod
    def hold_out(self, seed: int) -> tuple[Subset, Subset]:
        """The training and validation sets of `train`."""

    @abstractmethod
    def train(self, job: TrainingJob, work: Workspace, notes: Sequence[str]) -> TrainedNetwork:
        """Fit a model, measure it on the validation set, and make its card, with these notes."""

    @abstractmethod
    def folds(self, grid: Experiment, seed: int) -> list[Fold]:
        """The folds of an experiment."""

    @abstractmethod
    def test(self, job: TrainingJob, test: Subset, work: Workspace) -> dict[str, Any]:
        """Fit a model to one fold, and return its metrics on the test set and its costs."""

    @abstractmethod
    def write_comparison(
        self, folder: Path, rows: Sequence[Mapping[str, Any]], errors: Mapping[str, str]
    ) -> None:
        """Write an experiment's tables and plots from what `test` gave, and why recipes failed."""


def training_costs(
    job: TrainingJob, module: "nnx.Module", history: Sequence["Epoch"], started: float
) -> dict[str, Any]:
    """The epochs, trainable parameters and seconds of a training that has just ended."""
    return {
        "epochs": len(history),
        "trainable_parameters": trainable_parameters(module, job.recipe.training),
        "training_s": round(time.perf_counter() - started, 1),
    }
