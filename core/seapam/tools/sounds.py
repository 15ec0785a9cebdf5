"""For simulators and recipes: ways to make sounds, ready-made ones, and augmentations."""

from seapam.simulation import animal_sounds, augmentation, polar_sounds, sea_sounds, synthesis
from seapam.simulation.lookalikes import LOW_FREQUENCY_LOOKALIKES
from seapam.simulation.sea_sounds import stock_lookalikes

__all__ = [
    "LOW_FREQUENCY_LOOKALIKES",
    "animal_sounds",
    "augmentation",
    "polar_sounds",
    "sea_sounds",
    "stock_lookalikes",
    "synthesis",
]
