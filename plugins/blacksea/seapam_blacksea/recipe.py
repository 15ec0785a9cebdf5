"""The `default` recipe, and its network: a score for each source in each window."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from seapam import Event, Floats, Mark, Recipe, Training
from seapam.tools.networks import WindowClassifier, shipped_weights
from seapam_blacksea.features.featuriser import WINDOW_S, SourceFeatures
from seapam_blacksea.simulation.ambience import add_wind, recolour

if TYPE_CHECKING:
    import jax
    from flax import nnx

_INSTANT_S = 1e-3

FEATURISER = SourceFeatures(floor=True)
SIMULATED_WEIGHTS = Path(__file__).parent / "starter" / "simulated.safetensors"


@dataclass(frozen=True)
class Tagger(WindowClassifier):
    """One logit for each label, and none for the background, so several can hold at once."""

    name: ClassVar[str] = "blacksea-tagger"

    units: tuple[int, ...] = (256, 96)
    dropout: float = 0.25

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam_blacksea.tagger_layers import TaggerModule

        return TaggerModule((*frame_shape, *self.units), labels, self.dropout, nnx.Rngs(seed))

    def targets(
        self, marks: Sequence[Mark], labels: Sequence[str], frames: int, frame_s: float
    ) -> Floats:
        """Per window and label: 1 if it holds, 0 if it does not, and -1 if that is not known."""
        shares = super().targets(marks, labels, frames, frame_s)[:, : 1 + len(labels)]
        return np.where(shares.any(axis=1, keepdims=True), shares[:, 1:] > 0, np.float32(-1))

    def loss(self, outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
        import optax

        return (optax.sigmoid_binary_cross_entropy(outputs, targets) * (targets >= 0)).mean()

    def decode(self, outputs: Floats, frame_s: float, threshold: float) -> list[Event]:
        """An event for each window and label over the threshold.

        It is anchored at the window's end, so it needs no audio from beyond its chunk.
        """
        scores = 1 / (1 + np.exp(-np.clip(outputs.astype(float), -30, 30)))
        return [
            Event(end_s - _INSTANT_S, end_s - frame_s, end_s, label, float(scores[window, label]))
            for window, label in np.argwhere(scores >= threshold).tolist()
            for end_s in [(window + 1) * frame_s]
        ]


DEFAULT = Recipe(
    name="default",
    featuriser=FEATURISER,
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
