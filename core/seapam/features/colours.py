"""Spectrograms as colour images, for networks that were designed for photographs."""

from functools import cache

import numpy as np

from seapam.arrays import Floats


def paint(shades: Floats) -> Floats:
    """Shades from 0 to 1 as (..., 3) viridis colours, which are 8-bit values divided by 255."""
    return _scale().take(np.rint(255 * shades).astype(np.uint8), axis=0)


def shades(colours: Floats) -> Floats:
    """What (..., 3) colours stand for, by their green, which rises all along the scale."""
    return np.interp(colours[..., 1], _scale()[:, 1], np.linspace(0, 1, len(_scale())))


def strong_rows(images: Floats, margin: float) -> tuple[int, int]:
    """The lowest and highest row, counted upwards, that comes within `margin` of the top shade.

    `images` are (images, rows, columns, 3), with the top row first.
    """
    rows = shades(images.max(axis=(0, 2)))[::-1]
    strong = np.flatnonzero(rows >= rows.max() - margin)
    return int(strong[0]), int(strong[-1])


@cache
def _scale() -> Floats:
    from matplotlib import colormaps

    return colormaps["viridis"](np.arange(256), bytes=True)[:, :3] / np.float32(255)
