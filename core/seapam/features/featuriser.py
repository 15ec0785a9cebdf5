"""What a featuriser plugin provides."""

from typing import ClassVar, Protocol

from seapam.arrays import Floats
from seapam.audio.blocks import Block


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
    def frame_s(self) -> float: ...

    @property
    def frame_shape(self) -> tuple[int, ...]: ...

    @property
    def reach_s(self) -> tuple[float, float]:
        """How much audio before and after a frame can change it."""

    def __call__(self, block: Block) -> Floats:
        """Float32 (frames, *frame_shape), covering the block to its last sample."""

    def band_hz(self, frames: Floats) -> tuple[float, float]:
        """The lowest and highest frequency of the call that fills these frames."""
