"""For simulators and recipes: ways to make sounds, ready-made ones, and augmentations."""

from seapam.simulation import animal_sounds, augmentation, sea_sounds, synthesis
from seapam.simulation.sea_sounds import stock_lookalikes

__all__ = ["animal_sounds", "augmentation", "sea_sounds", "stock_lookalikes", "synthesis"]
