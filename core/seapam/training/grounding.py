"""Weights that have learned from simulation alone, for a recipe to start from.

Unlike a starter model, they have met no real recording, so any may be used to test what follows.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated

from seapam.analysis.workers import usable_cores
from seapam.errors import UsageError
from seapam.models.folder import weights_file
from seapam.plugins.registry import load_plugins
from seapam.progress import Progress, Step, silent
from seapam.storage import write_bytes
from seapam.study import Study, Training
from seapam.training.corpus import Corpus
from seapam.training.mixing import Mixer, Mixing
from seapam.training.pretraining import pretrain


def weights_command(
    name: str, training: Training, mixing: Mixing, usual_steps: int
) -> Callable[..., str]:
    """The function of a study's `Command`."""

    def rebuild_weights(
        *,
        output: Annotated[Path, "The .safetensors file to write."],
        steps: Annotated[int, "Training steps."] = usual_steps,
        progress: Progress = silent,
    ) -> str:
        """Train the weights that the default recipe starts from, on simulated audio alone."""
        if steps < 1:
            raise UsageError(f"Training needs at least 1 step, not {steps}.")
        if output.exists():
            raise UsageError(f"{output} exists and will not be overwritten. Give another name.")
        study = load_plugins().study(name)
        _build(study, training, mixing, steps, output, progress)
        return f"Wrote {output}."

    return rebuild_weights


def _build(
    study: Study, training: Training, mixing: Mixing, steps: int, output: Path, progress: Progress
) -> None:
    """Train the default recipe's network on simulated scenes, into a file for `shipped_weights`."""
    recipe, ticks = replace(study.recipe(), training=training), count(1)
    blank = recipe.network.build(recipe.featuriser.frame_shape, len(study.labels), 0)
    mixer = Mixer(study, recipe, Corpus(recipe.featuriser.rate_hz, ()), mixing)

    def tick() -> None:
        progress(Step("Training", next(ticks), steps))

    module = pretrain(recipe, blank, mixer, steps, 0, max(1, usable_cores() - 1), tick)
    write_bytes(output, weights_file(module))
