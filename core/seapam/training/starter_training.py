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
from seapam.training.trials import hedged

if TYPE_CHECKING:
    from flax import nnx

_KEPT_SCENES = 2000


class SceneSource(Protocol):
    """A source of examples: the host's, or a study's own. It is pickled for the workers."""

    @property
    def labels(self) -> tuple[str, ...]: ...

    @property
    def mining_at(self) -> tuple[float, ...]:
        """The shares of training at which to `mine_errors` the network."""

    def mine_errors(self, detector: Detector) -> None: ...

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
    kept: deque[Example] = deque(maxlen=_KEPT_SCENES)
    lessons = sorted({0, steps, *(int(share * steps) for share in mixer.mining_at)})
    for first, stop in pairwise(lessons):
        mixer.mine_errors(detector)
        for fresh in _supply(mixer, [(seed, step) for step in range(first, stop)], workers):
            kept.extend(fresh)
            again = rng.integers(len(kept), size=recipe.training.batch_size - len(fresh))
            frames, targets = zip(*fresh, *(kept[index] for index in again), strict=True)
            fitter.step(np.stack(frames), np.stack(targets))
            on_step()
    return fitter.module()


def _supply(
    mixer: SceneSource, seeds: Iterable[tuple[int, int]], workers: int
) -> Iterator[list[Example]]:
    """Making scenes holds the interpreter's lock, so several workers must be processes."""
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
    return _mixer(path).examples(seed)


@cache
def _mixer(path: Path) -> SceneSource:
    with path.open("rb") as file:
        return pickle.load(file)


def _in_pieces(forward: Forward, recipe: Recipe) -> Forward:
    """Takes any number of frames in overlapping pieces of one length, so as to compile once."""
    frame_s, stride = recipe.featuriser.frame_s, recipe.network.stride
    before, after = (ceil(s / frame_s / stride) for s in recipe.network.reach_s(frame_s))
    own = 2 * (before + after) + 1
    length = (before + own + after) * stride

    def whole(frames: Floats) -> Floats:
        steps, outputs = frames.shape[1] // stride, []
        for first in range(0, steps, own):
            start = max(0, first - before)
            piece = np.zeros((len(frames), length, *frames.shape[2:]), np.float32)
            part = frames[:, start * stride :][:, :length]
            piece[:, : part.shape[1]] = part
            outputs.append(forward(piece)[:, first - start :][:, :own])
        return np.concatenate(outputs, axis=1)[:, :steps]

    return whole


@dataclass(frozen=True)
class StarterTrainer:
    """Training gives a new one, so that several can go on from the same point."""

    study: Study
    module: "nnx.Module"

    @classmethod
    def blank(cls, study: Study) -> "StarterTrainer":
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
        """Trained on scenes that are made as it learns, by default on all cores but one."""
        recipe = replace(self.study.recipe(), training=training)
        workers = workers or max(1, usable_cores() - 1)
        return StarterTrainer(
            self.study, pretrain(recipe, self.module, mixer, steps, seed, workers, tick)
        )

    def after_batches(
        self, batch: Callable[[], tuple[Floats, Floats]], training: Training, steps: int
    ) -> "StarterTrainer":
        """Trained on frames and targets that are ready made."""
        from seapam.training.fitting import Fitter

        fitter = Fitter(self.module, self.study.recipe().network.loss, training, steps)
        for _ in range(steps):
            fitter.step(*batch())
        return StarterTrainer(self.study, fitter.module())

    @cached_property
    def detector(self) -> Detector:
        """It keeps even weak detections, so that a threshold can be chosen."""
        graph = load_graph(self._graph)
        return Detector(self.study.recipe(), self.study.labels, graph, LOWEST_SCORE)

    def save(self, folder: Path, card: dict[str, Any]) -> None:
        """As a model folder, with the card's `threshold`."""
        detector = replace(self.detector, threshold=card["threshold"])
        if self.study.unproven:
            detector, card = hedged(self.study.unproven, detector, card)
        save_model(folder, self.study.name, detector, self.module, self._graph, card)

    def save_weights(self, path: Path) -> None:
        """As a file for `shipped_weights`."""
        write_bytes(path, weights_file(self.module))

    @cached_property
    def _graph(self) -> bytes:
        return export_graph(self.module, self.study.recipe().featuriser.frame_shape)
