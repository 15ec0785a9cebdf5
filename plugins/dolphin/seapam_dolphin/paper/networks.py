"""The host's image networks, adapted to take a waveform (section 2.3)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from seapam.tools.networks import ClipClassifier

if TYPE_CHECKING:
    from flax import nnx


@dataclass(frozen=True)
class WaveClassifier(ClipClassifier):
    name: ClassVar[str] = "dolphin-paper-wave-classifier"

    def stem(self, frame_shape: tuple[int, ...], rngs: "nnx.Rngs") -> tuple[Any, int]:
        from seapam_dolphin.paper.stem_module import WaveStem

        return WaveStem(rngs), 1
