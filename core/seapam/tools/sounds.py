"""For simulators and recipes: ways to make sounds, ready-made ones, and augmentations."""

from seapam.sounds import animal_sounds, sea_sounds, synthesis
from seapam.training import augmentation
from seapam.training.stock_lookalikes import stock_lookalikes

__all__ = ["animal_sounds", "augmentation", "sea_sounds", "stock_lookalikes", "synthesis"]
