"""What a study plugin declares. The host does all the looping, reading, writing and training."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seapam.arrays import Floats
from seapam.features.featuriser import Featuriser
from seapam.models.network import Network

Synthesiser = Callable[[np.random.Generator, int], Floats]
"""Makes one sound as it leaves its source, at the given sample rate and any level."""


@dataclass(frozen=True)
class Simulator:
    """How to make a study's calls, and the sounds that must not be taken for them."""

    calls: dict[str, Synthesiser]  # by label; a call fills its array from end to end
    lookalikes: dict[Synthesiser, float]  # each with how often it occurs, relative to the rest
    rate_hz: int  # of the files that `pam simulate` writes
    calls_per_minute: float

    def some_call(self, rng: np.random.Generator, rate_hz: int) -> tuple[str, Floats]:
        label = list(self.calls)[rng.integers(len(self.calls))]
        return label, self.calls[label](rng, rate_hz)

    def some_lookalike(self, rng: np.random.Generator) -> Synthesiser:
        shares = np.array(list(self.lookalikes.values()))
        return list(self.lookalikes)[rng.choice(len(shares), p=shares / shares.sum())]


@dataclass(frozen=True)
class Training:
    """How a recipe's network is fitted."""

    example_s: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.01


@dataclass(frozen=True)
class Recipe:
    name: str
    featuriser: Featuriser
    network: Network
    training: Training


@dataclass(frozen=True)
class Study:
    name: str
    summary: str
    labels: tuple[str, ...]
    band_hz: tuple[float, float]
    min_rate_hz: int  # slower recordings are not listened to: they are no effort, not absence
    recipes: tuple[Recipe, ...]  # the first is the default
    simulator: Simulator
    starter: Path  # a model folder
