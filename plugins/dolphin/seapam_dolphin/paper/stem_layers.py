"""The multi-scale stacking module, which learns an image of a waveform (table 2)."""

import jax
import jax.numpy as jnp
from flax import nnx

_SCALES = ((11, 1), (51, 5), (101, 15))  # each branch's first kernel and stride
_MAPS = 32
_SAMPLES_PER_COLUMN = 75


class _Branch(nnx.Module):
    """Two convolutions at one time scale, max-pooled to the image's columns."""

    def __init__(self, kernel: int, stride: int, rngs: nnx.Rngs) -> None:
        self.wide = nnx.Conv(1, _MAPS, kernel, stride, padding=kernel // 2, rngs=rngs)
        self.wide_norm = nnx.BatchNorm(_MAPS, momentum=0.9, rngs=rngs)
        self.narrow = nnx.Conv(_MAPS, _MAPS, 3, padding=1, rngs=rngs)
        self.narrow_norm = nnx.BatchNorm(_MAPS, momentum=0.9, rngs=rngs)
        self.pool = _SAMPLES_PER_COLUMN // stride

    def __call__(self, clips: jax.Array) -> jax.Array:
        x = nnx.relu(self.wide_norm(self.wide(clips[..., None])))
        x = nnx.relu(self.narrow_norm(self.narrow(x)))
        return x.reshape(-1, x.shape[1] // self.pool, self.pool, _MAPS).max(axis=2)


class WaveStem(nnx.Module):
    """Three branches at different time scales, stacked into one image."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.branches = nnx.List(_Branch(*scale, rngs) for scale in _SCALES)

    def __call__(self, clips: jax.Array) -> jax.Array:
        """(clips, samples) to (clips, 96, samples / 75, 1)."""
        columns = jnp.concatenate([branch(clips) for branch in self.branches], axis=-1)
        return columns.transpose(0, 2, 1)[..., None]
