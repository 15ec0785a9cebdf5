"""Short-time spectra, and spectrograms as colour images."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from seapam.base.arrays import Floats

VALUES_PER_BATCH = 100_000  # stays in the processor's cache


@cache
def hann(size: int) -> Floats:
    """The periodic Hann window, in float32. It is cached, so do not change it in place."""
    return np.hanning(size + 1)[:-1].astype(np.float32)


def magnitudes(samples: Floats, window: int, hop: int, bins: slice = slice(None)) -> Floats:
    """Hann-windowed magnitudes, float32 (..., frames, bins). Frame i centres on (i + 0.5) * hop."""
    *others, length = samples.shape
    count = max(1, -(-length // hop))
    before, taper = (window - hop) // 2, hann(window)
    result = np.empty((*others, count, len(range(window // 2 + 1)[bins])), np.float32)
    batch = max(1, VALUES_PER_BATCH // window)
    for first in range(0, count, batch):
        rows = result[..., first : first + batch, :]
        start = first * hop - before
        part = _mirrored(samples, start, start + (rows.shape[-2] - 1) * hop + window)
        *outer, step = part.strides
        frames = as_strided(part, (*rows.shape[:-1], window), (*outer, hop * step, step))
        # With the default `norm`, NumPy works in double precision at half the speed.
        np.abs(np.fft.rfft(frames * taper, norm="forward")[..., bins], out=rows)
    return result


def _mirrored(samples: Floats, start: int, stop: int) -> Floats:
    """A part of the last axis, which goes on beyond both its ends as in a mirror."""
    *others, length = samples.shape
    if start >= 0 and stop <= length:
        return samples[..., start:stop]
    if not length:
        return np.zeros((*others, stop - start), samples.dtype)
    period = max(1, 2 * (length - 1))
    beyond = np.arange(start, min(0, stop)) % period, np.arange(max(length, start), stop) % period
    head, tail = (samples[..., np.minimum(at, period - at)] for at in beyond)
    return np.concatenate([head, samples[..., max(0, start) : max(0, stop)], tail], axis=-1)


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
    """The viridis colour map, as (256, 3) values from 0 to 1."""
    from matplotlib import colormaps

    return colormaps["viridis"](np.arange(256), bytes=True)[:, :3] / np.float32(255)
