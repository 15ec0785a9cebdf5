"""The training loop: stages of epochs, with a checkpoint after each and early stopping."""

import json
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from flax import nnx
from safetensors.numpy import load, save

from seapam.base.errors import PamError
from seapam.base.parallel import ahead
from seapam.base.progress import Progress, Step
from seapam.base.storage import load_bytes, save_bytes
from seapam.spec.recipe import Recipe, Training
from seapam.training.batches import BatchSource, Resumable, ValidationSet
from seapam.training.examples import Examples
from seapam.training.fitting import Fitter

_LEAST_GAIN = 1e-4
_STEPS_AHEAD = 4  # are queued on the device when a loss is read


@dataclass(frozen=True)
class Epoch:
    """The losses and validation metrics of one epoch."""

    stage: int
    training_loss: float
    validation_loss: float | None = None  # None without a validation set
    validation_accuracy: float | None = None  # of clips, for which it chooses the epoch
    sensitivity: float | None = None  # these two for a recipe that has a goal
    false_positive_rate: float | None = None

    def selection_error(self, goal: tuple[float, float] | None) -> float:
        """The error by which the best epoch is chosen: the lower the better.

        `goal` is a sensitivity and a false-positive rate. The error is under 0 only if it is met.
        """
        if self.validation_loss is None:
            return self.training_loss
        if goal is None:
            accuracy = self.validation_accuracy
            return self.validation_loss if accuracy is None else 1 - accuracy
        sensitivity = self.sensitivity or 0
        false_rate = 1 if self.false_positive_rate is None else self.false_positive_rate
        if sensitivity >= goal[0] and false_rate < goal[1]:
            return false_rate / goal[1] - 1
        # The loss only breaks ties between epochs that miss the goal equally.
        return (
            max(goal[0] - sensitivity, 0)
            + max(false_rate - goal[1], 0)
            + self.validation_loss / 100
        )


@dataclass
class Checkpoint:
    """The saved state of training. `path` is named after all that the outcome depends on."""

    path: Path
    history: list[Epoch] = field(default_factory=list)
    snapshots: dict[str, dict[str, Any]] = field(default_factory=dict)  # each stage's best; "last"

    def save(self, data: Sequence[Resumable]) -> None:
        """Save the history, the snapshots and the state of the training and validation data."""
        state = [list(map(astuple, self.history)), [each.state() for each in data]]
        arrays = {f"{n}/{k}": v for n, arrays in self.snapshots.items() for k, v in arrays.items()}
        arrays["notes"] = np.frombuffer(json.dumps(state).encode(), np.uint8)
        save_bytes(self.path, save(arrays))

    def load(self, data: Sequence[Resumable]) -> None:
        """Restore what `save` wrote, if it is there."""
        content = load_bytes(self.path)
        if content is None:
            return  # there is none, or it is damaged: start afresh
        arrays = load(content)
        history, states = json.loads(arrays.pop("notes").tobytes())
        for key, array in arrays.items():
            name, _, leaf = key.partition("/")
            self.snapshots.setdefault(name, {})[leaf] = array.copy()
        self.history = [Epoch(*row) for row in history]
        for each, state in zip(data, states, strict=False):
            each.restore(state)


def precompile_fitter(
    module: nnx.Module, recipe: Recipe, examples: Examples, pool: Executor
) -> Fitter:
    """The fitter that `run_epochs` needs for examples like these. It compiles in `pool`."""
    training, steps = examples.schedule(recipe.training)
    plan = training, training.epochs * steps, training.stages[0]
    fitter, rng = Fitter(module, recipe.network.loss, *plan), np.random.default_rng(0)
    batch = examples.batch(rng, examples.draw(rng, training.batch_size))
    pool.submit(fitter.compile_step, *batch)  # any error will come again at the first step
    pool.submit(fitter.forward, batch.frames)
    return fitter


def run_epochs(
    module: nnx.Module,
    recipe: Recipe,
    training_data: BatchSource,
    validation: ValidationSet | None,
    checkpoint: Checkpoint,
    seed: int,
    progress: Progress,
    precompiled: Fitter | None = None,
) -> nnx.Module:
    """Train, and return the module at its best validation epoch or, with no validation, its last.

    Stopping and resuming does not change the result.
    """
    training, steps = schedule = training_data.schedule(recipe.training)
    data: list[Resumable] = [training_data]
    if validation is None:
        training = replace(training, patience=None, goal=None)
    else:
        data.append(validation)
    checkpoint.load(data)
    lowest, goal = np.inf, training.goal
    for number, stage in enumerate(training.stages):
        plan = training, training.epochs * steps, stage
        if precompiled and not number and precompiled.plan == plan:
            fitter = precompiled
            fitter.restart()
        else:
            fitter = Fitter(module, recipe.network.loss, *plan)
        errors = [
            epoch.selection_error(goal) for epoch in checkpoint.history if epoch.stage == number
        ]
        if errors and checkpoint.history[-1].stage == number:
            fitter.restore(checkpoint.snapshots["last"])
        name = "Training" if len(training.stages) == 1 else f"Training, stage {number + 1}"
        while not _is_over(errors, training):
            epoch = len(errors)
            rng = np.random.default_rng([seed, number, epoch])
            batches = training_data.batches(schedule, epoch, fitter.forward, rng)
            total, step_losses = 0.0, (fitter.step(*batch) for batch in batches)
            for done, loss in enumerate(ahead(step_losses, _STEPS_AHEAD), start=epoch * steps + 1):
                total += float(loss)
                progress(Step(name, done, training.epochs * steps))
            metrics = () if validation is None else validation.validate(fitter, training)
            result = Epoch(number, total / steps, *metrics)
            errors.append(result.selection_error(goal))
            if not np.isfinite(total + (result.validation_loss or 0)):
                raise PamError("Training diverged. Try again with a lower learning rate.")
            checkpoint.history.append(result)
            checkpoint.snapshots["last"] = fitter.snapshot()
            if _epochs_since_best(errors) == 0 or training.patience is None:
                checkpoint.snapshots[str(number)] = checkpoint.snapshots["last"]
            checkpoint.save(data)
        progress(Step(name, len(errors) * steps, len(errors) * steps))
        if validation is None or min(errors) < lowest:  # a later stage may only do harm
            fitter.restore(checkpoint.snapshots[str(number)])
            module, lowest = fitter.module(), min(errors)
    return module


def goal_notes(history: Sequence[Epoch], goal: tuple[float, float] | None) -> list[str]:
    """A note for the user if no epoch met the recipe's goal."""
    errors = [epoch.selection_error(goal) for epoch in history]
    if goal is None or min(errors) < 0:
        return []
    number = len(errors) - _epochs_since_best(errors)
    kept = history[number - 1]
    sensitivity, false_rate = (
        "unknown" if rate is None else f"{rate:.1%}"
        for rate in (kept.sensitivity, kept.false_positive_rate)
    )
    note = (
        f"No epoch met the rule for saving a model: a sensitivity of {goal[0]:.0%} with under"
        f" {goal[1]:.0%} false positives. The nearest was kept: epoch {number}, with a"
        f" sensitivity of {sensitivity} and a false-positive rate of {false_rate}."
    )
    if kept.false_positive_rate is None:
        note += " It needs files without calls."
    return [note]


def _is_over(errors: list[float], training: Training) -> bool:
    """Whether a stage has used all its epochs, or stops early. An unmet goal keeps it going."""
    is_waiting = training.goal is not None and min(errors, default=0) >= 0
    is_stale = _epochs_since_best(errors) >= (training.patience or np.inf) and not is_waiting
    return is_stale or len(errors) >= training.epochs


def _epochs_since_best(losses: list[float]) -> int:
    """The number of epochs since the loss last fell by more than `_LEAST_GAIN`."""
    best = 0
    for index, loss in enumerate(losses):
        if loss < losses[best] - _LEAST_GAIN:
            best = index
    return max(len(losses) - 1, 0) - best
