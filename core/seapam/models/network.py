"""What a model plugin provides."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

from seapam.arrays import Floats
from seapam.calls import Contour, Mark

if TYPE_CHECKING:
    import jax
    from flax import nnx


class Event(NamedTuple):
    """A call read from a network's outputs, in seconds from the start of the block."""

    anchor_s: float  # the output that made it; decides which of two overlapping blocks owns it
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
    """Whether events are windows, of which a run with one label is one call."""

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

    def loss(self, outputs: "jax.Array", targets: "jax.Array") -> "jax.Array": ...

    def decode(self, outputs: Floats, frame_s: float, threshold: float) -> list[Event]:
        """The events in one block's (steps, outputs)."""
