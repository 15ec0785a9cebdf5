"""A recipe and its parts: a featuriser, a network, and how to train them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from seapam.base.arrays import Floats
from seapam.spec.block import Block
from seapam.spec.calls import Contour, Mark

if TYPE_CHECKING:
    import jax
    from flax import nnx

    from seapam.spec.calibration import Calibration


class Featuriser(Protocol):
    """A frozen dataclass of plain settings, saved with the model, that turns blocks into frames.

    Frame `i` stands for the time from `i * frame_s` to `(i + 1) * frame_s` of its block. A second
    holds a whole number of frames, or a frame a whole number of seconds.
    """

    name: ClassVar[str]

    @property
    def rate_hz(self) -> int:
        """The sample rate of the blocks that it takes."""

    @property
    def frame_s(self) -> float:
        """The time from one frame to the next."""

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """The shape of one frame's features."""

    @property
    def reach_s(self) -> tuple[float, float]:
        """How much audio before and after a frame can change it."""

    def __call__(self, block: Block) -> Floats:
        """The block's frames, float32 (frames, *frame_shape), up to its last sample."""

    def band_hz(self, frames: Floats) -> tuple[float, float]:
        """The lowest and highest frequency of the call that fills these frames."""


class Event(NamedTuple):
    """A call read from a network's outputs, in seconds from the start of the block."""

    anchor_s: float  # the time of its output step; decides which overlapping block reports it
    start_s: float
    end_s: float
    label_index: int
    score: float
    contour: Contour = ()


class Network(Protocol):
    """A frozen dataclass of plain settings: a network's shape, and what its outputs mean.

    Only `build` and `loss` may import JAX, so that a run starts quickly.
    """

    name: ClassVar[str]
    joins: ClassVar[bool]
    """Whether events are windows, and consecutive ones with one label are joined into a call."""

    @property
    def stride(self) -> int:
        """Frames per output step. The frames given to the module are a multiple of it."""

    def reach_s(self, frame_s: float) -> tuple[float, float]:
        """How much time before and after its anchor can change an event."""

    def lag_s(self, frame_s: float) -> float:
        """How much time after an event's end can still change it. Its anchor is no later."""

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        """A module from (batch, frames, *frame_shape) to (batch, steps, outputs)."""

    def targets(
        self, marks: Sequence[Mark], labels: Sequence[str], frames: int, frame_s: float
    ) -> Floats:
        """What `loss` compares the outputs for one example with: (steps, anything).

        Marks may reach beyond the example. Time under no mark, or under OTHER, is background.
        """

    def loss(self, outputs: "jax.Array", targets: "jax.Array") -> "jax.Array":
        """The scalar training loss of a batch of outputs against their targets."""

    def decode(self, outputs: Floats, frame_s: float, threshold: float) -> list[Event]:
        """The events in one block's outputs, (steps, outputs), that reach the threshold."""


@dataclass(frozen=True)
class Stage:
    """A stage of training, such as fine-tuning. It starts from the prior stage's best weights."""

    trainable: tuple[str, ...] = ("",)  # prefixes of the dotted paths of the trained weights
    rate_scale: float = 1.0  # multiplies the learning rate


@dataclass(frozen=True)
class Training:
    """The hyperparameters with which a recipe's network is trained."""

    example_s: float  # the length of one training example
    batch_size: int
    learning_rate: float
    optimiser: Literal["muon", "adam", "adamw", "sgd"] = "muon"  # Muon and SGD anneal the rate
    weight_decay: float = 0.01  # decoupled, but Adam's is an L2 penalty on the head's kernels
    epochs: int = 24  # at most, in each stage
    # Early stopping: the epochs without a better validation loss that end a stage. With None, the
    # last epoch is kept.
    patience: int | None = 8
    balance: Literal["bootstrap", "weights", "none"] = "bootstrap"
    # Hard-negative mining: the share of examples that are drawn at false alarms. As many are drawn
    # at marks of other sounds.
    hard_share: float = 0
    stages: tuple[Stage, ...] = (Stage(),)
    # The steps in an epoch for which the rate was published. With fewer, it rises in proportion.
    published_steps: int | None = None
    warm_up_epochs: int = 0  # with any, Adam's rate rises, then falls along a cosine
    fewest_examples: int = 220  # in an epoch; a small set is gone through several times
    augmented_s: int = 3600  # a small set gets up to 8 augmented copies, to hold about this much
    # In place of `augmented_s`: this many augmented copies, all of them used in every epoch.
    copies: int | None = None
    slowest_share: float = 0  # of copies, as if recorded at the study's lowest sample rate
    even_recordings: bool = False  # bootstrap a recording by the square root of what it holds
    threshold_by: Literal["call", "window"] = "call"  # the unit whose validation F1 chooses it
    threshold_slack: float = 0  # thresholds within this many errors of the best F1 count as best
    # The least sensitivity, and the false-positive rate to stay under, at a threshold of 0.5. They
    # choose the epoch in place of the loss, and patience runs only once an epoch has met them.
    goal: tuple[float, float] | None = None
    # Without weak labels, short examples train as well as long ones. Examples are then this long,
    # or as long as three typical calls, and the last of `brief_epochs` is kept.
    brief_example_s: int | None = None
    brief_epochs: int = 10  # also when fine-tuning a model
    # Examples are as short as the labels allow, from this length up to `example_s`.
    shortest_example_s: float | None = None
    body_rate: float = 1  # multiplies the learning rate of all layers but the head
    # With fewer calls than this, or as little background, a pretrained network learns more slowly,
    # its body most of all, to keep what it knows. With under half, it also has a third fewer
    # epochs, and its frames are not augmented.
    few_calls: int = 0
    # Shift each `ExcessSpectrogram` example in frequency, and mix other background into it.
    augment_frames: bool = False
    # With fewer labelled calls than this, `train` learns from them all, and cross-validates.
    cross_validate_under: int = 0
    zarr: bool = False  # cache features as Zarr arrays, which suits frames that are large


Augmentation = Callable[[np.random.Generator, Any], None]
"""Changes a `seapam.Scene` of training audio in place, and its marks if it moves them."""


class StartingWeights(Protocol):
    """Weights for a recipe's network to start from, such as a `Pretrained`."""

    @property
    def name(self) -> str: ...

    def load_into(self, module: "nnx.Module", source: str | Path | None = None) -> None:
        """Set the module's weights, from `source` if one is given in place of the usual."""


@dataclass(frozen=True)
class Recipe:
    """A featuriser, a network and how to train them."""

    name: str
    featuriser: Featuriser
    network: Network
    training: Training
    augmentations: tuple[Augmentation, ...] = ()
    pretrained: StartingWeights | None = None
    # For a recipe that needs true levels: its featuriser for a recorder with this calibration.
    calibrated: Callable[["Calibration"], Featuriser] | None = None

    @property
    def types_only(self) -> bool:
        """Whether the recipe is a call-type classifier, which relabels a detector's calls."""
        return getattr(self.network, "classifies_clips", False)

    @property
    def span(self) -> int:
        """The number of frames in a classifier's window. With more than one, windows overlap."""
        return getattr(self.network, "span", 1)
