"""The weights that the default recipe starts from, and `pam humpback rebuild-weights`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import seapam
from seapam_humpback.rebuild import _PLAN

WEIGHTS = seapam.shipped_weights(Path(__file__).with_name("simulated.safetensors"))

_TRAINING = seapam.Training(example_s=24, batch_size=8, learning_rate=4e-3)


def rebuild_weights(
    *,
    output: Annotated[Path, "The .safetensors file to write."],
    steps: Annotated[int, "Training steps."] = 3500,
    progress: seapam.Progress = seapam.silent,
) -> str:
    """Train the weights that the default recipe starts from, on simulated audio alone."""
    if steps < 1:
        raise seapam.UsageError(f"Training needs at least 1 step, not {steps}.")
    if output.exists():
        raise seapam.UsageError(f"{output} exists and will not be overwritten. Give another name.")
    study, mixing = seapam.load_plugins().study("humpback"), replace(_PLAN.mixing, uses=2)
    seapam.build_simulated_weights(study, _TRAINING, mixing, steps, output, progress)
    return f"Wrote {output}."
