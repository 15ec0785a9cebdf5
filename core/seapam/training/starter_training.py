"""Training a starter model on mixed scenes, with hard-negative mining."""

import multiprocessing
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.parallel import in_order, usable_cores
from seapam.base.storage import write_bytes
from seapam.models.detector import Detector, Forward
from seapam.models.false_alarms import LOWEST_SCORE
from seapam.models.folder import save_model, weights_file
from seapam.models.inference import export_graph, load_graph
from seapam.spec.recipe import Recipe, Training
from seapam.spec.study import Study
from seapam.training.mixing import Example
from seapam.training.trials import with_unproven_caveat

if TYPE_CHECKING:
    from flax import nnx

_KEPT_SCENES = 2000  # the latest examples, which are replayed to fill batches


class SceneSource(Protocol):
    """A source of examples: the host's, or a study's own. It is pickled for the workers."""

    @property
    def labels(self) -> tuple[str, ...]: ...

    @property
    def mining_at(self) -> tuple[float, ...]:
        """The shares of training after which to call `mine_errors`."""

    def mine_errors(self, detector: Detector) -> None:
        """Run the network as it stands, so that later examples dwell on its mistakes."""

    def examples(self, seed: tuple[int, int]) -> list[Example]:
        """One step's new examples. Earlier ones fill the rest of its batch."""


def pretrain(
    recipe: Recipe,
    module: "nnx.Module",
    mixer: SceneSource,
    steps: int,
    seed: int,
    workers: int,
    on_step: Callable[[], None],
) -> "nnx.Module":
    """A copy of `module`, trained further. The scenes do not depend on the number of workers."""
    from seapam.training.fitting import Fitter

    fitter = Fitter(module, recipe.network.loss, recipe.training, steps)
    detector = Detector(recipe, mixer.labels, _in_pieces(fitter.forward, recipe), LOWEST_SCORE)
    rng = np.random.default_rng(seed)
    replay_buffer: deque[Example] = deque(maxlen=_KEPT_SCENES)
    mining_steps = sorted({0, steps, *(int(share * steps) for share in mixer.mining_at)})
    for first, stop in pairwise(mining_steps):
        mixer.mine_errors(detector)
        for fresh in _supply(mixer, [(seed, step) for step in range(first, stop)], workers):
            replay_buffer.extend(fresh)
            replayed = rng.integers(
                len(replay_buffer), size=recipe.training.batch_size - len(fresh)
            )
            frames, targets = zip(
                *fresh, *(replay_buffer[index] for index in replayed), strict=True
            )
            fitter.step(np.stack(frames), np.stack(targets))
            on_step()
    return fitter.module()


def _supply(
    mixer: SceneSource, seeds: Iterable[tuple[int, int]], workers: int
) -> Iterator[list[Example]]:
    """The new examples for each seed, in order.

    Making scenes holds the interpreter's lock, so several workers must be processes.
    """
    if workers == 1:
        yield from in_order(mixer.examples, seeds, 1)
        return
    spawn = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as folder, ProcessPoolExecutor(workers, spawn) as pool:
        path = Path(folder, "mixer")
        with path.open("wb") as file:
            pickle.dump(mixer, file, pickle.HIGHEST_PROTOCOL)
        yield from in_order(lambda s: pool.submit(_examples, path, s).result(), seeds, 2 * workers)


def _examples(path: Path, seed: tuple[int, int]) -> list[Example]:
    """A worker's task: one step's examples, from the mixer that is pickled at `path`."""
    return _mixer(path).examples(seed)


@cache
def _mixer(path: Path) -> SceneSource:
    """The mixer that is pickled at `path`, loaded once in each worker."""
    with path.open("rb") as file:
        return pickle.load(file)


def _in_pieces(forward: Forward, recipe: Recipe) -> Forward:
    """A forward pass for any number of frames, run on overlapping pieces of one length.

    With one length, the network is compiled only once.
    """
    frame_s, stride = recipe.featuriser.frame_s, recipe.network.stride
    before, after = (ceil(s / frame_s / stride) for s in recipe.network.reach_s(frame_s))
    kept_steps = 2 * (before + after) + 1
    length = (before + kept_steps + after) * stride

    def whole(frames: Floats) -> Floats:
        steps, outputs = frames.shape[1] // stride, []
        for first in range(0, steps, kept_steps):
            start = max(0, first - before)
            piece = np.zeros((len(frames), length, *frames.shape[2:]), np.float32)
            part = frames[:, start * stride :][:, :length]
            piece[:, : part.shape[1]] = part
            outputs.append(forward(piece)[:, first - start :][:, :kept_steps])
        return np.concatenate(outputs, axis=1)[:, :steps]

    return whole


@dataclass(frozen=True)
class StarterTrainer:
    """A starter model in training.

    Each round returns a new trainer, so that several can go on from the same point.
    """

    study: Study
    module: "nnx.Module"

    @classmethod
    def blank(cls, study: Study) -> "StarterTrainer":
        """An untrained network of the study's default recipe."""
        recipe = study.recipe()
        return cls(study, recipe.network.build(recipe.featuriser.frame_shape, len(study.labels), 0))

    def after_scenes(
        self,
        mixer: SceneSource,
        training: Training,
        steps: int,
        seed: int,
        tick: Callable[[], None],
        workers: int | None = None,
    ) -> "StarterTrainer":
        """Train on scenes that are mixed on the fly, by default on all cores but one."""
        recipe = replace(self.study.recipe(), training=training)
        workers = workers or max(1, usable_cores() - 1)
        return StarterTrainer(
            self.study, pretrain(recipe, self.module, mixer, steps, seed, workers, tick)
        )

    def after_batches(
        self, batch: Callable[[], tuple[Floats, Floats]], training: Training, steps: int
    ) -> "StarterTrainer":
        """Train on ready-made batches of frames and targets."""
        from seapam.training.fitting import Fitter

        fitter = Fitter(self.module, self.study.recipe().network.loss, training, steps)
        for _ in range(steps):
            fitter.step(*batch())
        return StarterTrainer(self.study, fitter.module())

    @cached_property
    def detector(self) -> Detector:
        """The network as a detector. It keeps even low scores, so a threshold can be chosen."""
        graph = load_graph(self._graph)
        return Detector(self.study.recipe(), self.study.labels, graph, LOWEST_SCORE)

    def save(self, folder: Path, card: dict[str, Any]) -> None:
        """Write a model folder, with the card's `threshold`."""
        detector = replace(self.detector, threshold=card["threshold"])
        if self.study.unproven:
            detector, card = with_unproven_caveat(self.study.unproven, detector, card)
        save_model(folder, self.study.name, detector, self.module, self._graph, card)

    def save_weights(self, path: Path) -> None:
        """Write the weights alone, as a file for `shipped_weights`."""
        write_bytes(path, weights_file(self.module))

    @cached_property
    def _graph(self) -> bytes:
        return export_graph(self.module, self.study.recipe().featuriser.frame_shape)
