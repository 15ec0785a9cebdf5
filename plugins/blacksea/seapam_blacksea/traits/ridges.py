"""Tones that come and go, as ridges in a spectrogram from which the steady part is gone."""

import numpy as np

from seapam import Floats
from seapam_blacksea.traits.bands import Bands, at_least, mean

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
    sides = at_least(np.maximum(pairs[:, : -2 * _APART], pairs[:, 2 * _APART :]), 2)
    contrast = np.empty(flat.shape, np.float32)
    contrast[:, :_APART] = contrast[:, -_APART - 1 :] = 1
    np.divide(pairs[:, _APART:-_APART], sides, out=contrast[:, _APART : -_APART - 1])
    paths: Floats = contrast.clip(0, _HIGHEST, out=contrast).reshape(windows, frames, -1)
    for _ in range(2):
        cells = paths.ravel()
        paths = np.maximum(cells[0::2], cells[1::2]).reshape(*paths.shape[:2], -1)
        paths = paths[:, 0::2] + _widened(paths[:, 1::2])
    return paths / 4


def ridges(maps: Floats, bands: Bands, top_hz: Floats) -> list[Floats]:
    """By band, from (windows, steps, cells): how strong, how long, and over how many pitches."""
    cells_hz = bands.frequencies_hz
    usable = (cells_hz > cells_hz[0]) & (cells_hz + 1.5 * cells_hz[0] < top_hz[:, None])
    short = at_least(maps - _NOISE, 0) * usable[:, None]
    long = np.minimum(short[:, :-1], _widened(_widened(short[:, 1:])))
    longer = np.minimum(long[:, :-1], _widened(_widened(long[:, 1:])))
    # A ridge that is in the same cell a little later is flat, as a ping is.
    flat = np.minimum(short[:, :-2], short[:, 2:])
    highest = np.array([paths.max(axis=1) for paths in (short, long, longer)])
    usual = np.array([mean(paths.mT) for paths in (short, longer, flat)])
    by_time = np.minimum(bands.peaks(long), 0.2)
    return [
        *(3 * bands.peaks(highest)),
        *np.log1p(300 * usual @ bands.means),
        3 * highest[2, :, cells_hz.searchsorted(bands.edges_hz[1], "right") :].max(axis=1),
        6 * np.sqrt(np.minimum(highest[1], 0.2) @ bands.means),
        6 * np.sqrt(mean(by_time.mT)),
    ]


def _widened(values: Floats) -> Floats:
    """The largest of each value and its two neighbours, which are never another window's."""
    flat = values.reshape(len(values), -1)
    wide = flat.copy()
    np.maximum(flat[:, 1:], flat[:, :-1], out=wide[:, 1:])
    np.maximum(wide[:, :-1], flat[:, 1:], out=wide[:, :-1])
    return wide.reshape(values.shape)
