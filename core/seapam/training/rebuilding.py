"""The functions of the commands that make a study's shipped model and weights again."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from seapam.errors import UsageError
from seapam.plugins.registry import load_plugins
from seapam.progress import Progress, silent, ticker
from seapam.study import Study
from seapam.training.starter import StarterPlan

Build = Callable[[Study, Path, Path, int, Progress], float]
"""Given the study, the corpus, the folder to write and the steps. Returns the model's threshold."""


def rebuild_command(name: str, build: Build, usual_steps: int) -> Callable[..., str]:
    """`build` is that of a `StarterPlan`, or the study's own."""

    def rebuild_starter(
        *,
        data: Annotated[Path, "The training corpus: see the plugin's README."],
        output: Annotated[Path, "The model folder to write."],
        steps: Annotated[int, "Steps in the first round of training."] = usual_steps,
        progress: Progress = silent,
    ) -> str:
        """Train the starter model afresh, and measure it on sites left out."""
        _check(steps)
        threshold = build(load_plugins().study(name), data, output, steps, progress)
        return f"Wrote {output}, with a threshold of {threshold}."

    return _with_example(rebuild_starter, f"{name} rebuild-starter --data corpus --output model")


def weights_command(name: str, plan: StarterPlan) -> Callable[..., str]:
    """Unlike a starter, these weights have met no real recording, so any may test what follows."""

    def rebuild_weights(
        *,
        output: Annotated[Path, "The .safetensors file to write."],
        steps: Annotated[int, "Training steps."] = plan.steps,
        progress: Progress = silent,
    ) -> str:
        """Train the weights that the default recipe starts from, on simulated audio alone."""
        _check(steps)
        if output.exists():
            raise UsageError(f"{output} exists and will not be overwritten. Give another name.")
        study, tick = load_plugins().study(name), ticker(progress, "Training", steps)
        plan.first_round(study, steps, tick).save_weights(output)
        return f"Wrote {output}."

    return _with_example(rebuild_weights, f"{name} rebuild-weights --output new.safetensors")


def _with_example(command: Callable[..., str], words: str) -> Callable[..., str]:
    command.__doc__ = f"{command.__doc__}\n\nExample:\n  pam {words}"
    return command


def _check(steps: int) -> None:
    if steps < 1:
        raise UsageError(f"Training needs at least 1 step, not {steps}.")
