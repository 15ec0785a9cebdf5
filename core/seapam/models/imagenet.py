"""What the networks with ImageNet weights share."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import jax

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def standardised(images: "jax.Array") -> "jax.Array":
    """Red, green and blue from 0 to 1, as the published weights expect them."""
    return (images - _MEAN) / _DEVIATION
