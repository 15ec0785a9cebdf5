"""The first step of the paper's own networks."""

import jax
import jax.numpy as jnp


def standardised(images: jax.Array) -> jax.Array:
    """Each of (images, height, width, colours) at mean 0 and deviation 1, as TensorFlow does it."""
    _, height, width, colours = images.shape
    centred = images - images.mean(axis=(1, 2, 3), keepdims=True)
    variance = (centred * centred).mean(axis=(1, 2, 3), keepdims=True)
    return centred / jnp.sqrt(jnp.maximum(variance, 1 / (height * width * colours)))
