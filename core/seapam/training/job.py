"""A training job: a recipe, the recordings on each side of a split, and the user's options."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, replace
from math import ceil
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.annotations.labelled import LabelledRecording
from seapam.base.errors import UsageError
from seapam.base.storage import Location, digest
from seapam.models.base_model import BaseCallFinder
from seapam.models.folder import Model
from seapam.models.inference import share_gpu_memory
from seapam.spec.calls import OTHER
from seapam.spec.recipe import Recipe, Training
from seapam.training.examples import MOST_STRETCH

if TYPE_CHECKING:
    from flax import nnx

_BALANCES = ("bootstrap", "weights", "none")
_MOST_EPOCHS = 100_000
_CALLS_PER_EXAMPLE = 3
_LEAST_RATE_SHARE = 0.15
_SHIFT_SHARE = 0.2  # of the shortest example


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
        if not self.augment:
            changes["augment_frames"] = False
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
    replay_set: Sequence[LabelledRecording] = ()  # is learned from too, and never validated on

    @property
    def starts_from_base_model(self) -> bool:
        """Whether a new network is built with the base model's weights."""
        network, frame_shape = self.recipe.network, self.recipe.featuriser.frame_shape
        return isinstance(network, BaseCallFinder) and network.is_pretrained(frame_shape)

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
                describe([*self.training_set, *self.replay_set]),
                describe(self.validation_set),
            ]
        )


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


def settings_for_labels(
    training: Training, training_set: Sequence[LabelledRecording], options: TrainOptions
) -> Training:
    """A recipe's settings, adapted to the number of labels and to their lengths."""
    calls = [call for labelled in training_set for call in labelled.calls]
    if training.few_calls and (count := _scarcer_examples(training_set)) < training.few_calls:
        share = count / training.few_calls
        slowed = training.learning_rate * max(share**2, _LEAST_RATE_SHARE)
        training = replace(
            training,
            learning_rate=options.learning_rate or slowed,
            body_rate=training.body_rate * share**2,
        )
        if share < 0.5:
            epochs = options.epochs or ceil(2 * training.epochs / 3)
            training = replace(training, epochs=epochs, augment_frames=False)
    if training.shortest_example_s:
        return _with_fitted_examples(training, training_set)
    # Under a weak label, on a whole file or a window, the call has still to be located.
    if training.brief_example_s is None or any(call.loose for call in calls):
        return training
    needed_s = ceil(_CALLS_PER_EXAMPLE * median(call.end_s - call.start_s for call in calls))
    return replace(
        training,
        example_s=min(max(training.brief_example_s, needed_s), training.example_s),
        epochs=options.epochs or training.brief_epochs,
        patience=None,  # the rate has annealed by then, which few validation calls cannot show
    )


def _scarcer_examples(recordings: Sequence[LabelledRecording]) -> float:
    """The number of calls or, if there is less background, how many typical marks would fill it."""
    calls = [call for labelled in recordings for call in labelled.calls]
    background_s = sum(
        labelled.task.class_amounts(labelled.marks, labelled.reviewed).get(OTHER, 0)
        for labelled in recordings
    )
    if not background_s:  # the classes are each other's background
        return len(calls)
    return min(len(calls), background_s / median(call.end_s - call.start_s for call in calls))


def _with_fitted_examples(training: Training, recordings: Sequence[LabelledRecording]) -> Training:
    """The settings with the shortest example that holds every window, and most other labels, whole.

    A label on a file that is longer than `example_s` does not count, as its call is searched for.
    """
    assert training.shortest_example_s
    lengths_s, windows_s = [], []
    for labelled in recordings:
        for call in labelled.calls:
            length_s = call.end_s - call.start_s
            if call.loose and length_s < labelled.recording.duration_s:
                windows_s.append(length_s)
            elif length_s <= training.example_s:
                lengths_s.append(length_s)
    needed_s = training.example_s
    if lengths_s or windows_s:
        usual_s = float(np.quantile(lengths_s, 0.9)) if lengths_s else 0
        longest_s = max(usual_s, MOST_STRETCH * max(windows_s, default=0))
        needed_s = longest_s + _SHIFT_SHARE * training.shortest_example_s
    # Long windows come in smaller batches, so that memory does not grow with them.
    fitting = int(training.batch_size * training.example_s / needed_s)
    return replace(
        training,
        example_s=max(needed_s, training.shortest_example_s),
        batch_size=min(training.batch_size, max(2, fitting)),
    )
