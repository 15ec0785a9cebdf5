"""Published weights for a recipe's network."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from seapam.arrays import Floats

if TYPE_CHECKING:
    from flax import nnx


@dataclass(frozen=True)
class Pretrained:
    name: str  # on huggingface.co
    assign: Callable[["nnx.Module", Mapping[str, Floats]], None]

    def load_into(self, module: "nnx.Module", source: str | Path | None = None) -> None:
        """Set the module's weights from a folder or a name on huggingface.co; `name` by default."""
        raise NotImplementedError
