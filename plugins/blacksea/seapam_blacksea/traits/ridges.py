"""Tones that come and go, as ridges in a spectrogram from which the steady part is gone."""

import numpy as np

from seapam import Floats, Mask
from seapam_blacksea.traits.bands import band_means, band_peaks

BINS_PER_CELL = 4
_APART = 4  # bins between a ridge and the noise that it is compared with
_HIGHEST = 3  # a loud ridge counts for no more than a clear one
_NOISE = 1.8  # what the best paths through noise reach


def ridge_map(whitened: Floats) -> Floats:
    """How far the best path through each cell stands out: little more than 1 in noise.

    From (windows, frames, bins) magnitudes whose usual value is 1, to a quarter of the frames and
    bins. Paths double in length twice, and each time may step a cell up or down.
    """
    windows, frames = len(whitened), whitened.shape[1] // 4 * 4
    # A window's rows are laid end to end for speed. What spills over lands in the outer cells.
    flat = whitened[:, :frames].reshape(windows, -1)
    pairs = flat[:, :-1] + flat[:, 1:]
    sides = np.maximum(pairs[:, : -2 * _APART], pairs[:, 2 * _APART :])
    np.maximum(sides, 2, out=sides)
    contrast = np.ones_like(flat)
    np.divide(pairs[:, _APART:-_APART], sides, out=contrast[:, _APART : -_APART - 1])
    paths = np.minimum(contrast, _HIGHEST, out=contrast).reshape(windows, frames, -1)
    for _ in range(2):
        cells = paths.ravel()
        paths = np.maximum(cells[0::2], cells[1::2]).reshape(*paths.shape[:2], -1)
        paths = paths[:, 0::2] + _widened(paths[:, 1::2])
    return paths / 4


def ridges(
    maps: Floats, cells_hz: Floats, edges_hz: tuple[int, ...], top_hz: Floats
) -> list[Floats]:
    """By band, from (windows, steps, cells): how strong, how long, and over how many pitches."""
    usable: Mask = (cells_hz > cells_hz[0]) & (cells_hz + 1.5 * cells_hz[0] < top_hz[:, None])
    short = np.maximum(maps - _NOISE, 0) * usable[:, None]
    long = np.minimum(short[:, :-1], _widened(_widened(short[:, 1:])))
    longer = np.minimum(long[:, :-1], _widened(_widened(long[:, 1:])))
    means = band_means(cells_hz, edges_hz)
    # A ridge that is in the same cell a little later is flat, as a ping is.
    flat = np.minimum(short[:, :-2], short[:, 2:])
    by_time = np.minimum(band_peaks(long, cells_hz, edges_hz), 0.2)
    return [
        *(3 * band_peaks(m.max(axis=1), cells_hz, edges_hz) for m in (short, long, longer)),
        *(np.log1p(300 * m.mean(axis=1) @ means) for m in (short, longer, flat)),
        3 * longer[..., cells_hz > edges_hz[1]].max(axis=(1, 2)),
        6 * np.sqrt(np.minimum(long.max(axis=1), 0.2) @ means),
        6 * np.sqrt(by_time.mean(axis=1)),
    ]


def _widened(values: Floats) -> Floats:
    """The largest of each value and its two neighbours, which are never another window's."""
    flat = values.reshape(len(values), -1)
    wide = flat.copy()
    np.maximum(wide[:, 1:], flat[:, :-1], out=wide[:, 1:])
    np.maximum(wide[:, :-1], flat[:, 1:], out=wide[:, :-1])
    return wide.reshape(values.shape)
