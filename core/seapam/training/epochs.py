"""The training loop: stages of epochs, with a checkpoint after each and early stopping."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, astuple, dataclass, field, replace
from math import ceil
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from flax import nnx
from safetensors.numpy import load, save

from seapam.base.errors import PamError
from seapam.base.parallel import ahead, in_order
from seapam.base.progress import Progress, Step
from seapam.base.storage import load_bytes, save_bytes
from seapam.spec.recipe import Recipe, Training
from seapam.training.clips import Clips
from seapam.training.examples import Batch, Examples, MinedErrors, Spot
from seapam.training.fitting import Fitter

_FEWEST_STEPS = 12
_MOST_VALIDATION_EXAMPLES = 2000
_LEAST_GAIN = 1e-4
_MOST_RATE_RISE = 100
_BATCH_MAKERS = 2
_STEPS_AHEAD = 4  # are queued on the device when a loss is read

Source = TypeVar("Source", Examples, Clips)


@dataclass(frozen=True)
class Epoch:
    stage: int
    training_loss: float
    validation_loss: float
    validation_accuracy: float | None = None  # of clips, for which it chooses the epoch
    sensitivity: float | None = None  # these two for a recipe that has a goal
    false_positive_rate: float | None = None

    def fault(self, goal: tuple[float, float] | None) -> float:
        """The lower the better. With a goal, it is under 0 only if that is met."""
        if goal is None:
            accuracy = self.validation_accuracy
            return self.validation_loss if accuracy is None else 1 - accuracy
        found = self.sensitivity or 0
        false = 1 if self.false_positive_rate is None else self.false_positive_rate
        if found >= goal[0] and false < goal[1]:
            return false / goal[1] - 1
        # The loss only parts epochs that miss by as much.
        return max(goal[0] - found, 0) + max(false - goal[1], 0) + self.validation_loss / 100


@dataclass
class Checkpoint:
    """Where training stands. `path` is named after all that the outcome depends on."""

    path: Path
    history: list[Epoch] = field(default_factory=list)
    snapshots: dict[str, dict[str, Any]] = field(default_factory=dict)  # each stage's best; "last"

    def save(self, *examples: Examples) -> None:
        notes = [list(map(astuple, self.history)), [asdict(e.findings) for e in examples]]
        arrays = {f"{n}/{k}": v for n, arrays in self.snapshots.items() for k, v in arrays.items()}
        arrays["notes"] = np.frombuffer(json.dumps(notes).encode(), np.uint8)
        save_bytes(self.path, save(arrays))

    def load(self, *examples: Examples) -> None:
        content = load_bytes(self.path)
        if content is None:
            return  # there is none, or it is damaged: start afresh
        arrays = load(content)
        history, findings = json.loads(arrays.pop("notes").tobytes())
        for key, array in arrays.items():
            name, _, leaf = key.partition("/")
            self.snapshots.setdefault(name, {})[leaf] = array.copy()
        self.history = [Epoch(*row) for row in history]
        for owner, saved in zip(examples, findings, strict=True):
            spots = ([Spot(*row) for row in saved[kind]] for kind in ("located", "hard"))
            owner.findings = MinedErrors(
                next(spots), next(spots), list(map(tuple, saved["unmarked"]))
            )


def fit_to_size(training: Training, examples: Examples | Clips) -> tuple[Training, int]:
    """The settings as they apply to this much data, and the steps in an epoch."""
    count = max(examples.per_epoch, training.fewest_examples)
    batch_size = min(training.batch_size, count // _FEWEST_STEPS)
    steps = ceil(count / batch_size)
    rise = np.clip((training.published_steps or steps) / steps, 1, _MOST_RATE_RISE)
    rate = float(training.learning_rate * rise)
    return replace(training, batch_size=batch_size, learning_rate=rate, published_steps=None), steps


def compiling(module: nnx.Module, recipe: Recipe, examples: Examples, pool: Executor) -> Fitter:
    """The fitter that `run_epochs` needs for examples like these. It compiles in `pool`."""
    training, steps = fit_to_size(recipe.training, examples)
    plan = training, training.epochs * steps, training.stages[0]
    fitter, rng = Fitter(module, recipe.network.loss, *plan), np.random.default_rng(0)
    batch = examples.batch(rng, examples.draw(rng, training.batch_size))
    pool.submit(fitter.compile_step, *batch)  # any error will come again at the first step
    pool.submit(fitter.loss, *batch)
    return fitter


def run_epochs(
    module: nnx.Module,
    recipe: Recipe,
    learning: Source,
    validation: Source,
    checkpoint: Checkpoint,
    seed: int,
    progress: Progress,
    ready: Fitter | None = None,
) -> nnx.Module:
    """The module at its best validation epoch. Stopping and resuming does not change it."""
    training, steps = fit_to_size(recipe.training, learning)
    size = training.batch_size
    sides: list[object] = [learning, validation]
    searched = [side for side in sides if isinstance(side, Examples)]
    checkpoint.load(*searched)
    lowest, goal = np.inf, training.goal
    for number, stage in enumerate(training.stages):
        plan = training, training.epochs * steps, stage
        if ready and not number and ready.plan == plan:
            fitter = ready
        else:
            fitter = Fitter(module, recipe.network.loss, *plan)
        losses = [epoch.fault(goal) for epoch in checkpoint.history if epoch.stage == number]
        if losses and checkpoint.history[-1].stage == number:
            fitter.restore(checkpoint.snapshots["last"])
        name = "Training" if len(training.stages) == 1 else f"Training, stage {number + 1}"
        while not _is_over(losses, training):
            epoch = len(losses)
            rng = np.random.default_rng([seed, number, epoch])
            if isinstance(learning, Examples) and _is_due(learning, training, epoch, steps):
                learning.search(fitter.forward, size, rng)
            total, taken = 0.0, (fitter.step(*b) for b in _batches(learning, rng, steps, size))
            for done, loss in enumerate(ahead(taken, _STEPS_AHEAD), start=epoch * steps + 1):
                total += float(loss)
                progress(Step(name, done, training.epochs * steps))
            result = Epoch(number, total / steps, *_validate(fitter, validation, size))
            if goal and isinstance(validation, Examples):
                found, false = validation.rates(fitter.forward, size)
                result = replace(result, sensitivity=found, false_positive_rate=false)
            losses.append(result.fault(goal))
            if not np.isfinite(total + result.validation_loss):
                raise PamError("Training diverged. Try again with a lower learning rate.")
            checkpoint.history.append(result)
            checkpoint.snapshots["last"] = fitter.snapshot()
            if _epochs_since_best(losses) == 0 or training.patience is None:
                checkpoint.snapshots[str(number)] = checkpoint.snapshots["last"]
            checkpoint.save(*searched)
        progress(Step(name, len(losses) * steps, len(losses) * steps))
        if min(losses) < lowest:  # a later stage may only do harm
            fitter.restore(checkpoint.snapshots[str(number)])
            module, forward, lowest = fitter.module(), fitter.forward, min(losses)
    for examples in searched:
        examples.search(forward, size, np.random.default_rng(seed))
    return module


def goal_notes(history: Sequence[Epoch], goal: tuple[float, float] | None) -> list[str]:
    """What the user must know if no epoch met the goal."""
    faults = [epoch.fault(goal) for epoch in history]
    if goal is None or min(faults) < 0:
        return []
    number = len(faults) - _epochs_since_best(faults)
    kept = history[number - 1]
    found, false = (
        "unknown" if rate is None else f"{rate:.1%}"
        for rate in (kept.sensitivity, kept.false_positive_rate)
    )
    return [
        f"No epoch met the rule for saving a model: a sensitivity of {goal[0]:.0%} with under"
        f" {goal[1]:.0%} false positives. The nearest was kept: epoch {number}, with a"
        f" sensitivity of {found} and a false-positive rate of {false}."
        + " It needs files without calls."
        * (kept.false_positive_rate is None)
    ]


def _batches(source: Source, rng: np.random.Generator, steps: int, size: int) -> Iterator[Batch]:
    """They are made ahead, so that the device does not wait for the disk."""
    spots: list[Any] = source.draw(rng, steps * size)
    parts = (spots[first : first + size] for first in range(0, len(spots), size))
    jobs = zip(rng.spawn(steps), parts, strict=True)
    return in_order(lambda job: source.batch(*job), jobs, _BATCH_MAKERS)


def _is_over(faults: list[float], training: Training) -> bool:
    is_waiting = training.goal is not None and min(faults, default=0) >= 0
    is_stale = _epochs_since_best(faults) >= (training.patience or np.inf) and not is_waiting
    return is_stale or len(faults) >= training.epochs


def _is_due(learning: Examples, training: Training, epoch: int, steps: int) -> bool:
    """Searching for false alarms alone may cost at most about a third as much as learning."""
    every = ceil(learning.per_pass / (steps * training.batch_size))
    return learning.needs_locating or (epoch % every == 0 and bool(training.hard_share))


def _validate(
    fitter: Fitter, validation: Examples | Clips, size: int
) -> tuple[float, float | None]:
    """The loss on the same examples each time, and for clips the accuracy."""
    if isinstance(validation, Clips):
        return validation.judge(fitter.forward, size)
    if validation.needs_locating:
        validation.search(fitter.forward, size, np.random.default_rng(0))
    count = size * ceil(min(max(validation.per_epoch, 4 * size), _MOST_VALIDATION_EXAMPLES) / size)
    rng = np.random.default_rng(0)
    spots = validation.draw(rng, count)
    batches = (
        validation.batch(rng, spots[first : first + size]) for first in range(0, count, size)
    )
    return float(np.mean([fitter.loss(*batch) for batch in batches])), None


def _epochs_since_best(losses: list[float]) -> int:
    best = 0
    for index, loss in enumerate(losses):
        if loss < losses[best] - _LEAST_GAIN:
            best = index
    return max(len(losses) - 1, 0) - best
