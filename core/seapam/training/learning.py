"""Training a detector on labelled recordings: the part that `train` and `experiment` share."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, replace
from math import ceil
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.annotations.labelled import LabelledRecording
from seapam.annotations.windows import window_lengths_s, window_notes, with_weak_labels
from seapam.base.arrays import Floats, Ints
from seapam.base.errors import PamError, UsageError
from seapam.base.progress import Progress
from seapam.base.storage import Location, digest
from seapam.evaluation.metrics import choose_threshold
from seapam.evaluation.predictions import Predictions, predict_recordings
from seapam.models.call_finder import CallFinder
from seapam.models.detector import Detector
from seapam.models.folder import GRAPH_FILE, WEIGHTS_FILE, Model, load_model, weights_file
from seapam.models.inference import export_graph, load_graph, on_any_gpu, share_gpu_memory
from seapam.models.window_classifier import Estimator
from seapam.spec.calls import OTHER, UNSURE
from seapam.spec.recipe import Recipe, Training
from seapam.training.examples import Examples
from seapam.training.feature_cache import FeatureCache

if TYPE_CHECKING:
    from flax import nnx

    from seapam.training.epochs import Epoch

_CURVE_SHARES = (0.1, 0.25, 0.5, 0.75, 1)  # of the training windows, for a learning curve
_SEARCH_BATCH = 256

_BALANCES = ("bootstrap", "weights", "none")
_MOST_EPOCHS = 100_000
_CALLS_PER_EXAMPLE = 3


def fit_estimator(recipe: Recipe, examples: Examples) -> bytes:
    """Fit a classical estimator to the training examples, and return its ONNX graph."""
    network = recipe.network
    assert isinstance(network, Estimator)
    features, classes = _feature_table(recipe, examples)
    return network.graph(network.fit(features, classes, examples.labels), features.shape[1])


def explain_estimator(recipe: Recipe, examples: tuple[Examples, Examples]) -> dict[str, Any]:
    """An estimator's learning curve and feature importances.

    Each point of the curve is: training windows, training accuracy, validation accuracy.
    """
    network = recipe.network
    assert isinstance(network, Estimator)
    (features, classes), validation = (_feature_table(recipe, subset) for subset in examples)
    rng, curve = np.random.default_rng(0), []
    shuffled = [rng.permutation(np.flatnonzero(classes == each)) for each in np.unique(classes)]
    for share in _CURVE_SHARES:
        kept = [of_class[: max(2, round(share * len(of_class)))] for of_class in shuffled]
        rows = np.sort(np.concatenate(kept))
        fitted = network.fit(features[rows], classes[rows], examples[0].labels)
        forward = load_graph(network.graph(fitted, features.shape[1]))
        subsets = (features[rows], classes[rows]), validation
        accuracies = (np.mean(forward(x[None])[0].argmax(axis=1) == y) for x, y in subsets)
        curve.append([len(rows), *map(float, accuracies)])
    importances = network.importances(fitted)
    names = getattr(recipe.featuriser, "columns", range(1, features.shape[1] + 1))
    return {
        "learning_curve": curve,
        "importance": {}
        if importances is None
        else dict(zip(names, importances.tolist(), strict=True)),
    }


def _feature_table(recipe: Recipe, examples: Examples) -> tuple[Floats, Ints]:
    """The features and class of every labelled window, with a row for each of its classes."""
    features, classes, labels = [], [], examples.labels
    for chunk in examples.chunks:
        targets = recipe.network.targets(
            chunk.marks, labels, chunk.length, recipe.featuriser.frame_s
        )
        windows, window_classes = np.nonzero(targets[:, : 1 + len(labels)])
        features.append(chunk.frames(0, chunk.length)[windows])
        classes.append(window_classes)
    return np.concatenate(features).astype(np.float32), np.concatenate(classes)


def refilled_graph(model: Model, module: "nnx.Module") -> bytes | None:
    """The graph of `model` with the weights of `module`, which is the same network.

    The exporter keeps no names, so weights are known by their values. It is None unless they and
    the graph's arrays pair off: the exporter may have merged equal ones, or derived others.
    """
    import onnx
    from safetensors.numpy import load

    old, new = load(model.files[WEIGHTS_FILE]), load(weights_file(module))
    if _shapes(old) != _shapes(new):
        return None
    names = {_as_exported(weight): name for name, weight in old.items()}
    graph, filled = onnx.load_from_string(model.files[GRAPH_FILE]), []
    for tensor in graph.graph.initializer:
        if tensor.data_type != onnx.TensorProto.FLOAT or not tensor.dims:
            continue
        if tensor.raw_data not in names:
            return None
        filled.append(name := names[tensor.raw_data])
        tensor.raw_data = _as_exported(new[name])
    return bytes(graph.SerializeToString()) if sorted(filled) == sorted(old) else None


def _shapes(weights: Mapping[str, Floats]) -> dict[str, tuple[int, ...]]:
    return {name: weight.shape for name, weight in weights.items()}


def _as_exported(weight: Floats) -> bytes:
    """A weight's bytes in the layout of an ONNX graph.

    ONNX has a convolution's kernel as (outputs, inputs, *kernel), and all else as Flax does.
    """
    return (np.moveaxis(weight, (-1, -2), (0, 1)) if weight.ndim > 2 else weight).tobytes()


@dataclass(frozen=True)
class TrainOptions:
    """A user's overrides of a recipe's training settings."""

    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    balance: str | None = None  # "bootstrap", "weights" or "none"
    augment: bool = True
    weights: Location | None = None  # published weights: a folder, or a name on huggingface.co
    seed: int = 0

    def __post_init__(self) -> None:
        if self.epochs is not None and not 1 <= self.epochs <= _MOST_EPOCHS:
            raise UsageError(f"Epochs must be from 1 to {_MOST_EPOCHS:,}, not {self.epochs}.")
        if self.batch_size is not None and self.batch_size < 2:
            raise UsageError(f"A batch needs at least 2 examples, not {self.batch_size}.")
        if self.learning_rate is not None and not 0 < self.learning_rate <= 1:
            raise UsageError(
                f"The learning rate must be above 0 and at most 1, not {self.learning_rate}."
            )
        if self.balance not in (None, *_BALANCES):
            raise UsageError(f"The balance is one of {', '.join(_BALANCES)}, not {self.balance}.")
        if self.seed < 0:
            raise UsageError(f"The seed cannot be negative, as {self.seed} is.")

    def applied_to(self, recipe: Recipe) -> Recipe:
        """The recipe with these overrides."""
        names = ("epochs", "batch_size", "learning_rate", "balance")
        changes: dict[str, Any] = {n: getattr(self, n) for n in names if getattr(self, n)}
        if self.learning_rate:
            changes["published_steps"] = None
        return replace(
            recipe,
            training=replace(recipe.training, **changes),
            augmentations=recipe.augmentations if self.augment else (),
        )


@dataclass(frozen=True)
class TrainingJob:
    """Everything that decides the outcome of training one model."""

    recipe: Recipe
    training_set: Sequence[LabelledRecording]
    validation_set: Sequence[LabelledRecording]
    options: TrainOptions
    start: Model | None = None  # the model to fine-tune

    @property
    def signature(self) -> str:
        """A hash of the job. It names the checkpoint, so only the same job resumes from it."""
        recipe: Any = self.recipe
        return digest(
            [
                [(part.name, asdict(part)) for part in (recipe.featuriser, recipe.network)],
                asdict(recipe.training),
                [augment.__name__ for augment in recipe.augmentations],
                [
                    self.options.seed,
                    str(self.options.weights),
                    self.start and self.start.fingerprint,
                ],
                describe(self.training_set),
                describe(self.validation_set),
            ]
        )


@dataclass(frozen=True)
class TrainingResult:
    """A trained detector, with what its card and diagnostics are made from."""

    module: "nnx.Module"
    graph: bytes
    detector: Detector  # with the threshold that suits the validation recordings
    validation_predictions: list[Predictions]
    history: list["Epoch"]
    examples: tuple[Examples, Examples]  # training and validation
    notes: list[str]


def describe(recordings: Sequence[LabelledRecording]) -> list[object]:
    """The identity and labels of each recording, in a form that can be hashed."""
    return [
        (r.recording.name, r.recording.identity, r.channel, r.reviewed, list(map(astuple, r.marks)))
        for r in recordings
    ]


def initial_module(job: TrainingJob, labels: int) -> "nnx.Module":
    """The network before training: the start model's, or new with any pre-trained weights."""
    share_gpu_memory()
    if job.start:
        return job.start.module()
    recipe, weights = job.recipe, job.options.weights
    module = recipe.network.build(recipe.featuriser.frame_shape, labels, job.options.seed)
    if recipe.pretrained:
        recipe.pretrained.load_into(module, weights if weights is None else str(weights))
    return module


def train_detector(
    job: TrainingJob, cache: FeatureCache, work: Path, progress: Progress
) -> TrainingResult:
    """Train a detector, and choose its threshold on the validation set.

    Training resumes from a checkpoint in `work`, if this job has one.
    """
    from seapam.training.epochs import Checkpoint, goal_notes, precompile_fitter, run_epochs

    recipe, study, seed = job.recipe, cache.study, job.options.seed
    module = initial_module(job, len(study.labels))
    is_estimator = isinstance(recipe.network, Estimator)
    windows_s: set[float] = set()
    if isinstance(recipe.network, CallFinder):
        windows_s = window_lengths_s([*job.training_set, *job.validation_set])
    training_set, validation_set = (
        [with_weak_labels(labelled, windows_s) for labelled in recordings]
        for recordings in (job.training_set, job.validation_set)
    )
    if validation_set != list(job.validation_set):  # a window is not one call
        recipe = replace(recipe, training=replace(recipe.training, threshold_by="window"))
    recipe = replace(
        recipe, training=_settings_for_labels(recipe.training, training_set, job.options)
    )

    def examples_of(
        recordings: Sequence[LabelledRecording], stage: str, seed: int | None = None
    ) -> Examples:
        return Examples(
            cache.chunks(recordings, recipe, seed, progress, stage), recipe, study.labels
        )

    training_examples = examples_of(training_set, "Features to learn")
    precompiled = None
    with ThreadPoolExecutor() as pool:
        if recipe.augmentations:
            # XLA compiles while the augmented copies are made, unless they would change its plan.
            if not (is_estimator or recipe.training.copies or training_examples.needs_locating):
                precompiled = precompile_fitter(module, recipe, training_examples, pool)
            training_examples = examples_of(training_set, "Augmenting", seed)
        examples = training_examples, examples_of(validation_set, "Features to validate")
    checkpoint = Checkpoint(work / f"{cache.version}-{job.signature}.checkpoint")
    if is_estimator:
        graph = fit_estimator(recipe, training_examples)
    else:
        module = run_epochs(module, recipe, *examples, checkpoint, seed, progress, precompiled)
        graph = _onnx_graph(module, job, cache)
    detector = Detector(
        recipe, study.labels, on_any_gpu(recipe, load_graph(graph), lambda: module), 0.5
    )
    search_batch = _SEARCH_BATCH if is_estimator else recipe.training.batch_size
    for subset in examples:  # for sounds that may be unmarked calls
        rng = np.random.default_rng(seed)
        subset.mine(lambda frames: detector.forward(frames.astype(np.float32)), search_batch, rng)
    validation_predictions = predict_recordings(
        detector, study, job.validation_set, cache.registry.readers, progress
    )
    if not recipe.training.goal:
        detector = replace(
            detector, threshold=choose_threshold(validation_predictions, detector, study)
        )
    notes = [*window_notes(windows_s), *goal_notes(checkpoint.history, recipe.training.goal)]
    return TrainingResult(
        module, graph, detector, validation_predictions, checkpoint.history, examples, notes
    )


def _settings_for_labels(
    training: Training, training_set: Sequence[LabelledRecording], options: TrainOptions
) -> Training:
    """The recipe's settings for shorter examples, if it has any and no label is weak.

    Under a weak label, on a whole file or a window, the call has still to be located.
    """
    calls = [m for each in training_set for m in each.marks if m.label not in (OTHER, UNSURE)]
    if training.brief_example_s is None or any(mark.loose for mark in calls):
        return training
    needed_s = ceil(_CALLS_PER_EXAMPLE * median(mark.end_s - mark.start_s for mark in calls))
    return replace(
        training,
        example_s=min(max(training.brief_example_s, needed_s), training.example_s),
        epochs=options.epochs or training.brief_epochs,
        patience=None,  # the rate has annealed by then, which few validation calls cannot show
    )


def _onnx_graph(module: "nnx.Module", job: TrainingJob, cache: FeatureCache) -> bytes:
    """The module as an ONNX graph. The starter's graph is reused if it is the same network."""
    recipe = job.recipe
    with suppress(PamError):  # a study need not have a starter
        starter = load_model(None, cache.study, cache.registry)
        is_same_network = (
            recipe.network == starter.recipe.network
            and recipe.featuriser.frame_shape == starter.recipe.featuriser.frame_shape
        )
        if is_same_network and (graph := refilled_graph(starter, module)):
            return graph
    return export_graph(module, recipe.featuriser.frame_shape)
