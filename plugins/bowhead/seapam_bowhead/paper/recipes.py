"""The paper's network with its training, and its test on recorders left out."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from seapam import Experiment, Recipe, Training
from seapam.tools.networks import WindowClassifier
from seapam.tools.sounds import augmentation
from seapam_bowhead.paper.front_end import PaperSpectrogram

if TYPE_CHECKING:
    from flax import nnx


@dataclass(frozen=True)
class PaperCnn(WindowClassifier):
    name: ClassVar[str] = "bowhead-paper-cnn"

    dropout: float = 0.2

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        import jax
        from flax import nnx

        from seapam_bowhead.paper.cnn_module import CHANNELS, CnnBody, OneOutput

        # With the usual generator, eight dropouts take longer to compile than an epoch to run.
        rngs, sizes = nnx.Rngs(jax.random.key(seed, impl="unsafe_rbg")), (CHANNELS[-1], 128, 32)
        body = CnnBody(self.dropout, rngs)
        return OneOutput(self.with_head(body, sizes, labels - 1, self.dropout, rngs))


def _recipe(name: str, window_s: int) -> Recipe:
    training = Training(
        example_s=window_s,
        batch_size=4,
        learning_rate=1e-3,
        optimiser="adam",
        weight_decay=0,
        epochs=100,
        patience=15,
        balance="weights",
        fewest_examples=24,
        goal=(0.8, 0.01),
        zarr=True,
    )
    return Recipe(name, PaperSpectrogram(window_s), PaperCnn(), training)


RECIPES = (_recipe("paper-cnn", 600), _recipe("paper-cnn-60s", 60))


def experiments(default: Recipe) -> tuple[Experiment, ...]:
    afresh = replace(
        default,
        name="default-afresh",
        pretrained=None,
        augmentations=(augmentation.add_noise, augmentation.change_speed),
        training=replace(default.training, learning_rate=3e-3, epochs=10),
    )
    tested = Experiment(
        "recorders",
        "the paper's network and ours on 10-minute files, tested on recorders left out",
        (RECIPES[0], default),
        test_share=0.25,  # two of its eight recorders
        validation_share=0.2,
        by_file=True,
    )
    short = "the same on files of up to a minute, and ours without any simulated call"
    return tested, replace(
        tested, name="short-files", summary=short, recipes=(RECIPES[1], default, afresh)
    )
