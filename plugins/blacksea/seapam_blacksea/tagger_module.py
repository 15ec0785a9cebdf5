"""The layers of `Tagger`."""

from collections.abc import Sequence
from itertools import pairwise

import jax
from flax import nnx


class TaggerModule(nnx.Module):
    def __init__(self, sizes: Sequence[int], labels: int, dropout: float, rngs: nnx.Rngs) -> None:
        self.hidden = nnx.List(nnx.Linear(*pair, rngs=rngs) for pair in pairwise(sizes))
        self.dropout = nnx.Dropout(dropout, rngs=rngs)
        self.logits = nnx.Linear(sizes[-1], labels, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def __call__(self, frames: jax.Array) -> jax.Array:
        """(batch, windows, traits) to (batch, windows, labels)."""
        x = frames - 1  # traits are of about this size
        for layer in self.hidden:
            x = self.dropout(nnx.silu(layer(x)))
        return self.logits(x)
