"""Generated scenes as a source of batches, with replay and hard-negative mining."""

import multiprocessing
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import islice, pairwise
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.base.parallel import in_order, usable_cores
from seapam.models.detector import Forward
from seapam.spec.recipe import Training
from seapam.training.batches import Batch, Schedule

Example = tuple[Floats, Floats]
"""Frames, and the network's targets for them."""

Seed = tuple[int, int]
"""The seed of a training, and the number of one of its steps."""

MakeExamples = Callable[[Seed], list[Example]]
"""Makes one step's new examples, at most a batch and always as many. It is pickled for workers."""


class Miner(Protocol):
    """Hard-negative mining for a maker of examples."""

    @property
    def mining_at(self) -> tuple[float, ...]:
        """The shares of training after which to mine."""

    def find_errors(self, forward: Forward) -> Any:
        """What the network finds in the real recordings, in a form that JSON can hold."""

    def dwell_on(self, errors: Any) -> None:
        """Make later examples return often to what `find_errors` gave."""


class SceneBatches:
    """At least `steps` batches of generated examples, for one stage of training.

    A scene costs more to make than to learn from, so a step's new examples need not fill its batch.
    The rest are drawn from the latest `replayed` ones. The recipe's `epochs` only say how often a
    checkpoint is saved. Batches do not depend on `workers`, which by default is all cores but one.
    """

    def __init__(
        self,
        make: MakeExamples,
        steps: int,
        seed: int,
        miner: Miner | None = None,
        workers: int | None = None,
        replayed: int = 2000,
    ) -> None:
        self._make, self._steps, self._seed, self._miner = make, steps, seed, miner
        self._workers = workers or max(1, usable_cores() - 1)
        self._replayed = replayed
        self._latest: deque[Example] = deque(maxlen=replayed)
        self._errors: dict[int, Any] = {}  # by the epoch before which they were mined
        self._supply: Iterator[list[Example]] | None = None  # until the next mining

    def schedule(self, training: Training) -> Schedule:
        """The steps, shared evenly between the epochs."""
        epochs = min(training.epochs, self._steps)
        return Schedule(replace(training, epochs=epochs), ceil(self._steps / epochs))

    def batches(
        self, schedule: Schedule, epoch: int, forward: Forward, rng: Generator
    ) -> Iterator[Batch]:
        """One epoch's batches, after any mining that is due."""
        (training, steps), miner = schedule, self._miner
        shares = miner.mining_at if miner else ()
        mining_epochs = {int(share * training.epochs) for share in shares}
        stop = min(later for later in {*mining_epochs, training.epochs} if later > epoch)
        if self._supply is None and epoch:
            self._catch_up(epoch, steps)
        if miner and epoch in mining_epochs:
            self._errors[epoch] = miner.find_errors(forward)
        if self._supply is None or epoch in mining_epochs:
            self._supply = self._new_examples(epoch, range(epoch * steps, stop * steps))
        # The last epoch of a supply exhausts it, which ends its workers.
        for new in self._supply if epoch + 1 == stop else islice(self._supply, steps):
            drawn = rng.integers(len(self._latest), size=training.batch_size - len(new))
            frames, targets = zip(*new, *(self._latest[index] for index in drawn), strict=True)
            yield Batch(np.stack(frames), np.stack(targets), np.ones(len(frames), np.float32))

    def state(self) -> Any:
        """What has been mined. The examples can be made again from it."""
        return list(self._errors.items())

    def restore(self, state: Any) -> None:
        """Take up what had been mined. The next epoch makes the latest examples again."""
        self._errors = dict(state)

    def _catch_up(self, epoch: int, steps: int) -> None:
        """Repeat the mining of earlier epochs, and make again the examples that may be replayed."""
        first_kept = epoch * steps - ceil(self._replayed / len(self._make((self._seed, 0))))
        for first, stop in pairwise(sorted({0, *self._errors, epoch})):
            for _ in self._new_examples(first, range(max(first * steps, first_kept), stop * steps)):
                pass

    def _new_examples(self, epoch: int, numbers: range) -> Iterator[list[Example]]:
        """The new examples of these steps, given what was mined before `epoch`."""
        if self._miner and epoch in self._errors:
            self._miner.dwell_on(self._errors[epoch])
        workers = self._workers if len(numbers) > self._workers else 1
        for new in _made(self._make, [(self._seed, number) for number in numbers], workers):
            self._latest.extend(new)
            yield new


def _made(make: MakeExamples, seeds: Iterable[Seed], workers: int) -> Iterator[list[Example]]:
    """The examples for each seed, in order.

    Making scenes holds the interpreter's lock, so several workers must be processes.
    """
    if workers == 1:
        yield from in_order(make, seeds, 1)
        return
    spawn = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as folder, ProcessPoolExecutor(workers, spawn) as pool:
        path = Path(folder, "maker")
        with path.open("wb") as file:
            pickle.dump(make, file, pickle.HIGHEST_PROTOCOL)
        yield from in_order(lambda s: pool.submit(_examples, path, s).result(), seeds, 2 * workers)


def _examples(path: Path, seed: Seed) -> list[Example]:
    """A worker's task: one step's examples, from the maker that is pickled at `path`."""
    return _maker(path)(seed)


@cache
def _maker(path: Path) -> MakeExamples:
    """The maker that is pickled at `path`, loaded once in each worker."""
    with path.open("rb") as file:
        make: MakeExamples = pickle.load(file)
    return make
