"""What the training loop needs of its data: a source of batches, and perhaps a validation set."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.base.parallel import in_order
from seapam.models.detector import Forward
from seapam.spec.recipe import Training

if TYPE_CHECKING:
    from seapam.training.fitting import Fitter

_FEWEST_STEPS = 12
_MOST_RATE_RISE = 100
_BATCH_MAKERS = 2


class Batch(NamedTuple):
    """The inputs, targets and loss weights of one training step."""

    frames: Floats  # (examples, frames, ...)
    targets: Floats
    weights: Floats  # (examples,)


class Schedule(NamedTuple):
    """Training settings that suit one source of batches, and the steps in each of its epochs."""

    training: Training
    steps: int


class ValidationMetrics(NamedTuple):
    """How a network does on a validation set."""

    loss: float
    accuracy: float | None = None  # of clips, for which it chooses the epoch
    sensitivity: float | None = None  # these two for a recipe that has a goal
    false_positive_rate: float | None = None


class Resumable(Protocol):
    """Data whose state, such as its mined hard negatives, is saved with each checkpoint."""

    def state(self) -> Any:
        """All that has changed since the data was made, in a form that JSON can hold."""

    def restore(self, state: Any) -> None:
        """Return newly made data to a saved state."""


class BatchSource(Resumable, Protocol):
    """Training data: cached labels, clips or generated scenes."""

    def schedule(self, training: Training) -> Schedule:
        """The settings adapted to this source, and the steps in an epoch."""

    def batches(
        self, schedule: Schedule, epoch: int, forward: Forward, rng: Generator
    ) -> Iterator[Batch]:
        """One epoch's batches. `forward` is the network before that epoch, to mine with."""


class ValidationSet(Resumable, Protocol):
    """Held-out data, by which the best epoch is chosen."""

    def validate(self, fitter: "Fitter", training: Training) -> ValidationMetrics:
        """The metrics of the network as it stands, on the same examples each time."""


class Sampler(Protocol):
    """A finite training set, from which examples are first drawn and then cut."""

    def draw(self, rng: Generator, count: int) -> list[Any]: ...

    def batch(self, rng: Generator, drawn: list[Any], /) -> Batch: ...


def schedule_for_size(training: Training, per_epoch: int) -> Schedule:
    """The batch size, learning rate and steps that suit this many examples in an epoch."""
    count = max(per_epoch, training.fewest_examples)
    batch_size = min(training.batch_size, count // _FEWEST_STEPS)
    steps = ceil(count / batch_size)
    rise = np.clip((training.published_steps or steps) / steps, 1, _MOST_RATE_RISE)
    rate = float(training.learning_rate * rise)
    adapted = replace(
        training,
        batch_size=batch_size,
        learning_rate=rate,
        published_steps=None,
        fewest_examples=count,
    )
    return Schedule(adapted, steps)


def drawn_batches(sampler: Sampler, schedule: Schedule, rng: Generator) -> Iterator[Batch]:
    """An epoch's batches. They are made ahead, so that the device does not wait for the disk."""
    size = schedule.training.batch_size
    drawn = sampler.draw(rng, schedule.steps * size)
    parts = (drawn[first : first + size] for first in range(0, len(drawn), size))
    jobs = zip(rng.spawn(schedule.steps), parts, strict=True)
    return in_order(lambda job: sampler.batch(*job), jobs, _BATCH_MAKERS)
