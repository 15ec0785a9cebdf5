"""Max-pooling for the papers' own CNNs."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jax


def max_pooled(maps: "jax.Array", training: bool) -> "jax.Array":
    """2 × 2, of (images, height, width, maps). An odd last row or column is dropped.

    One result in two ways: the first exports well, and the second trains faster on a CPU.
    """
    from flax import nnx

    if not training:
        return nnx.max_pool(maps, window_shape=(2, 2), strides=(2, 2))
    images, rows, columns = len(maps), maps.shape[1] // 2, maps.shape[2] // 2
    squares = maps[:, : 2 * rows, : 2 * columns].reshape(images, rows, 2, columns, 2, -1)
    return squares.max(axis=(2, 4))
