"""A study's default network on its way to being a starter model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seapam.analysis.workers import usable_cores
from seapam.arrays import Floats
from seapam.models.detector import Detector
from seapam.models.false_alarms import LOWEST_SCORE
from seapam.models.folder import save_model, weights_file
from seapam.models.graph import export_graph, load_graph
from seapam.storage import write_bytes
from seapam.study import Study, Training
from seapam.training.pretraining import Mixer, pretrain
from seapam.training.unproven import hedged

if TYPE_CHECKING:
    from flax import nnx


@dataclass(frozen=True)
class Trainee:
    """Training gives a new one, so that several can go on from the same point."""

    study: Study
    module: "nnx.Module"

    @classmethod
    def blank(cls, study: Study) -> "Trainee":
        recipe = study.recipe()
        return cls(study, recipe.network.build(recipe.featuriser.frame_shape, len(study.labels), 0))

    def after_scenes(
        self,
        mixer: Mixer,
        training: Training,
        steps: int,
        seed: int,
        tick: Callable[[], None],
        workers: int | None = None,
    ) -> "Trainee":
        """Trained on scenes that are made as it learns, by default on all cores but one."""
        recipe = replace(self.study.recipe(), training=training)
        workers = workers or max(1, usable_cores() - 1)
        return Trainee(self.study, pretrain(recipe, self.module, mixer, steps, seed, workers, tick))

    def after_batches(
        self, batch: Callable[[], tuple[Floats, Floats]], training: Training, steps: int
    ) -> "Trainee":
        """Trained on frames and targets that are ready made."""
        from seapam.training.fitting import Fitter

        fitter = Fitter(self.module, self.study.recipe().network.loss, training, steps)
        for _ in range(steps):
            fitter.step(*batch())
        return Trainee(self.study, fitter.module())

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
