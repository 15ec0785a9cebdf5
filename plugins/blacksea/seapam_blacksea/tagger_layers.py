"""The layers of `Tagger`."""

from collections.abc import Sequence
from itertools import pairwise

import jax
import jax.numpy as jnp
from flax import nnx


class TaggerModule(nnx.Module):
    """A dense network on standardised features."""

    def __init__(self, sizes: Sequence[int], labels: int, dropout: float, rngs: nnx.Rngs) -> None:
        # Those of the starter's scenes, which every later training keeps.
        self.mean, self.deviation = (nnx.BatchStat(jnp.ones(sizes[0])) for _ in range(2))
        self.hidden = nnx.List(nnx.Linear(*pair, rngs=rngs) for pair in pairwise(sizes))
        self.dropout = nnx.Dropout(dropout, rngs=rngs)
        self.logits = nnx.Linear(sizes[-1], labels, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def __call__(self, frames: jax.Array) -> jax.Array:
        """(batch, windows, features) to (batch, windows, labels)."""
        x = (frames - self.mean[...]) / self.deviation[...]
        for layer in self.hidden:
            x = self.dropout(nnx.silu(layer(x)))
        return self.logits(x)
