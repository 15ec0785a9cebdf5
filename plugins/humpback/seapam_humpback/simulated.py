"""The weights that the default recipe starts from, and `pam humpback rebuild-weights`."""

from pathlib import Path

import seapam
from seapam_humpback.rebuild import PLAN, TRAINING

WEIGHTS = seapam.shipped_weights(Path(__file__).with_name("simulated.safetensors"))

rebuild_weights = seapam.weights_command("humpback", TRAINING, PLAN.mixing, PLAN.steps)
