"""The paper's networks with its training settings."""

from seapam import Experiment, Featuriser, Network, Recipe

RECIPES: tuple[Recipe, ...] = ()
FEATURISERS: list[type[Featuriser]] = []
NETWORKS: list[type[Network]] = []


def experiments(default: Recipe) -> tuple[Experiment, ...]:
    """The paper's comparisons, with our recipe on the same split."""
    return ()
