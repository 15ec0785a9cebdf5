"""Training, splitting and testing for a classifier of call types."""

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.annotations.labelled import LabelledRecording
from seapam.base.arrays import Floats
from seapam.base.errors import UsageError
from seapam.base.parallel import in_order, usable_cores
from seapam.base.progress import Progress
from seapam.base.storage import digest
from seapam.evaluation.call_type_comparison import BOTH, ORIGINAL, SIMULATED
from seapam.evaluation.predictions import Predictions, predict_recordings
from seapam.evaluation.scoring import call_type_metrics, match
from seapam.models.call_types import type_logits
from seapam.models.clip_classifier import probabilities
from seapam.models.detector import Detector
from seapam.models.folder import trainable_parameters
from seapam.models.inference import export_graph, load_graph, on_any_gpu
from seapam.simulation.ocean import Ocean
from seapam.spec.recipe import Recipe
from seapam.spec.study import Study
from seapam.training.clips import ClipReader, Clips, Variant, typed_marks, types_in
from seapam.training.feature_cache import FeatureCache
from seapam.training.learning import TrainingJob, TrainingResult, initial_module, train_detector
from seapam.training.splits import without_recordings

if TYPE_CHECKING:
    from flax import nnx

    from seapam.training.epochs import Epoch

_CLIPS_PER_JOB = 32

_TENTHS = 10  # parts in a split of 8:1:1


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


def _stratified_parts(
    recordings: Sequence[LabelledRecording],
    types: Sequence[str],
    study: Study,
    most: int,
    fewest: int,
    seed: int,
) -> list[list[LabelledRecording]]:
    """From `fewest` to `most` parts with a like mix of types, and with no group in two.

    Groups without a typed call are dealt out among them.
    """
    from sklearn.model_selection import StratifiedGroupKFold

    calls = [(r.group, mark.label) for r in recordings for mark in typed_marks(r, types, study)]
    groups, labels = np.array(calls).reshape(-1, 2).T
    count = min(most, len(set(groups)), max(np.unique(labels, return_counts=True)[1], default=0))
    held: list[set[str]] = []
    if count >= fewest:
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed % 2**32)
        with warnings.catch_warnings(action="ignore"):  # that a rare type cannot be in every part
            held = [set(groups[i]) for _, i in splitter.split(labels, labels, groups) if len(i)]
    if len(held) < fewest:
        raise UsageError(
            f"There are too few recordings to split: some type must have {fewest} calls, and typed"
            f" calls must be in at least {fewest} recordings or groups, so that a model is judged"
            " on audio that it has not learned from. Label another recording."
        )
    for index, group in enumerate(sorted({r.group for r in recordings} - set(groups))):
        held[index % len(held)].add(group)
    return [
        [labelled for labelled in recordings if labelled.group in part_groups]
        for part_groups in held
    ]


def hold_out_types(
    recordings: Sequence[LabelledRecording], study: Study, recipe: Recipe, seed: int
) -> tuple[list[LabelledRecording], list[LabelledRecording]]:
    """Split into a training set, and a validation set of about a fifth.

    Of the possible fifths, it is the one that leaves the most types in the training set.
    """
    types = types_in(recordings, study, recipe)
    parts = _stratified_parts(recordings, types, study, _TENTHS // 2, 2, seed)
    return max(
        ((without_recordings(recordings, part), part) for part in parts),
        key=lambda subsets: len(
            {mark.label for r in subsets[0] for mark in typed_marks(r, types, study)}
        ),
    )


def halved_folds(
    recordings: Sequence[LabelledRecording],
    types: Sequence[str],
    study: Study,
    folds: int,
    seed: int,
) -> list[tuple[list[LabelledRecording], list[LabelledRecording], list[LabelledRecording]]]:
    """The training, validation and test sets of each fold.

    Half of the held-out fold validates, and half tests. Five folds give 8:1:1, and fewer are the
    first of those five.
    """
    parts = _stratified_parts(recordings, types, study, max(2 * folds, _TENTHS), 3, seed)
    pairs = list(zip(parts[::2], parts[1::2], strict=False))[:folds]
    return [
        (without_recordings(recordings, [*first, *second]), first, second)
        for first, second in pairs
    ]


@dataclass(frozen=True)
class TypeTrial:
    """Trains and tests one fold of a call-type experiment, in place of `experiment._run_fold`.

    With an ocean, it trains and tests on the original clips, on clips with simulated echoes, and on
    both.
    """

    types: tuple[str, ...]
    ocean: Ocean | None

    def __call__(
        self,
        job: TrainingJob,
        test: Sequence[LabelledRecording],
        cache: FeatureCache,
        work: Path,
        progress: Progress,
    ) -> dict[str, Any]:
        trial = self._test_classifier if job.recipe.types_only else self._test_detector
        return {"types": self.types, "tests": list(trial(job, test, cache, work, progress))}

    @property
    def _clip_sets(self) -> dict[str, list[int]]:
        """Each set of clips, as indices into `_echoes`."""
        return {ORIGINAL: [0], SIMULATED: [1], BOTH: [0, 1]} if self.ocean else {ORIGINAL: [0]}

    @property
    def _echoes(self) -> list[Variant]:
        """The variants of a clip: as recorded and, with an ocean, with its echoes."""
        return [(), (self.ocean.multipath,)] if self.ocean and self.ocean.multipath else [()]

    def _noises(self) -> Iterator[tuple[float | None, Variant]]:
        """Each signal-to-noise ratio to test at, with its augmentation. None is no added noise."""
        yield None, ()
        if self.ocean:
            for snr_db in self.ocean.added_noise.snrs_db:
                yield snr_db, (replace(self.ocean.added_noise, snrs_db=(snr_db,)),)

    def _test_classifier(
        self,
        job: TrainingJob,
        test: Sequence[LabelledRecording],
        cache: FeatureCache,
        work: Path,
        progress: Progress,
    ) -> Iterator[dict[str, Any]]:
        """Train a classifier on each set of clips, and yield its metrics on each test set."""
        recipe, seed = job.recipe, job.options.seed
        reader = ClipReader(cache.study, cache.registry.readers, recipe, self.types, seed, progress)
        subsets = [
            reader.read(subset, self._echoes) for subset in (job.training_set, job.validation_set)
        ]
        tests = {
            snr_db: reader.read(test, [(*echoes, *noise) for echoes in self._echoes])
            for snr_db, noise in self._noises()
        }
        for trained_on, variants in self._clip_sets.items():
            started = time.perf_counter()
            training_set, validation_set = (
                replace(subset, frames=subset.frames[variants]) for subset in subsets
            )
            checkpoints = work / cache.version / f"{trained_on}-{self.signature}"
            result = train_classifier(
                job, self.types, (training_set, validation_set), checkpoints, progress
            )
            costs = _costs(job, result, started) | {"trained_on": trained_on}
            for snr_db, clips in tests.items():
                scores = np.stack([type_scores(result.detector, each) for each in clips.frames])
                for tested_on, metrics in self._metrics(clips, scores):
                    yield {**costs, "tested_on": tested_on, "snr_db": snr_db, **metrics}

    @property
    def signature(self) -> str:
        """A hash of the types and the ocean, on which saved folds depend."""
        ocean_parts = (self.ocean.multipath, self.ocean.added_noise) if self.ocean else ()
        return digest([self.types, [a.__name__ for a in ocean_parts if a]])

    def _metrics(self, clips: Clips, scores: Floats) -> Iterator[tuple[str, dict[str, Any]]]:
        """The name of each set of clips, with the metrics on it."""
        for name, variants in self._clip_sets.items():
            targets = np.tile(clips.targets, (len(variants), 1))
            yield name, call_type_metrics(targets, np.concatenate(scores[variants]), self.types)

    def _test_detector(
        self,
        job: TrainingJob,
        test: Sequence[LabelledRecording],
        cache: FeatureCache,
        work: Path,
        progress: Progress,
    ) -> Iterator[dict[str, Any]]:
        """Train a detector that gives types itself, and yield its metrics on the test set."""
        started = time.perf_counter()
        result = train_detector(job, cache, work, progress)
        costs = _costs(job, result, started)
        predictions = predict_recordings(
            result.detector, cache.study, test, cache.registry.readers, progress
        )
        as_recorded = {"trained_on": ORIGINAL, "tested_on": ORIGINAL, "snr_db": None}
        yield {**costs, **as_recorded, **detected_types(predictions, self.types, cache.study)}


def detected_types(
    predictions: Sequence[Predictions], types: Sequence[str], study: Study
) -> dict[str, Any]:
    """A detector's call-type metrics. It must find each call, and scores only the type it gives."""
    names, targets, scores = np.array(types), [], []
    for each in predictions:
        marks = typed_marks(each.labelled, types, study)
        found = dict(zip(match(each.detections, marks).tolist(), each.detections, strict=True))
        for index, mark in enumerate(marks):
            label, score = (found[index].label, found[index].score) if index in found else ("", 0)
            targets.append(names == mark.label)
            scores.append((names == label) * score)
    return call_type_metrics(np.array(targets, float), np.array(scores, float), types)


def _costs(
    job: TrainingJob, result: TrainingResult | TrainedClassifier, started: float
) -> dict[str, Any]:
    """The epochs, trainable parameters and seconds that a training took."""
    return {
        "epochs": len(result.history),
        "trainable_parameters": trainable_parameters(result.module, job.recipe.training),
        "training_s": round(time.perf_counter() - started, 1),
    }
