"""The `default` recipe."""

from pathlib import Path

from seapam import Recipe, Training
from seapam.tools.networks import shipped_weights
from seapam_blacksea.simulation.augmenting import add_wind, recolour
from seapam_blacksea.tagger import Tagger
from seapam_blacksea.traits.featuriser import WINDOW_S, Traits

SIMULATED_WEIGHTS = Path(__file__).parent / "starter" / "simulated.safetensors"

DEFAULT = Recipe(
    name="default",
    featuriser=Traits(),
    network=Tagger(),
    training=Training(
        example_s=WINDOW_S,
        batch_size=64,
        learning_rate=1e-3,
        optimiser="adamw",
        weight_decay=0.5,
        epochs=20,
        warm_up_epochs=1,
        fewest_examples=2000,
        even_recordings=True,
        threshold_by="window",
    ),
    augmentations=(recolour, add_wind),
    pretrained=shipped_weights(SIMULATED_WEIGHTS),
)
