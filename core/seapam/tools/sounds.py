"""For simulators and recipes: ways to make sounds, ready-made ones, and augmentations."""

from seapam.training import animal_sounds, augmentation, sea_sounds, synthesis

__all__ = ["animal_sounds", "augmentation", "sea_sounds", "synthesis"]
