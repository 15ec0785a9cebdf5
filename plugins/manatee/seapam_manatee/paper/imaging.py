"""The steps of `PaperImages`, on a few windows at once.

All of them work on one spectrogram, cut to the bins that can reach the image. Each linear step
is a sparse matrix: unlike BLAS, it starts no threads to compete with the host's workers.

A plain librosa version is 8 times slower, as `benchmarks/paper_front_end.py` measures.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal, sparse

from seapam import Floats
from seapam.tools.signal import paint

if TYPE_CHECKING:
    from seapam_manatee.paper.front_end import PaperImages

_GROUP = 4

# The paper gives only the gate's transform. The rest follows the noisereduce package's defaults.
_GATE_TIME_CONSTANT_S = 2.0
_GATE_SILENCE_S = 0.68  # on either side of a window, and part of its background
_GATE_RATIO = 3  # of magnitude to background, at which the gate is half open
_GATE_SLOPE = 10
_GATE_SMOOTHING_BINS, _GATE_SMOOTHING_FRAMES = 5, 2  # on either side

_POINTS_PER_ROW = 4  # one would fall between the harmonics at the top, where a row is eight bins
_FLOOR = np.float32(1e-12)  # 240 dB under a window's peak: keeps every ratio finite
_FAINTEST_PEAK = 1e4 * _FLOOR  # so that silence is the darkest colour


def running_median(values: Floats, width: int) -> Floats:
    """The exact median of every `width` (odd) successive rows: `width - 1` fewer rows.

    A group of n neighbouring spans share all but n - 1 of their rows. Those are sorted once, and
    only the middle n can be a median. Each span then adds its own rows: every one of them joins
    the sorted candidates and puts the lowest and the highest out, until one is left.
    """
    count, group = len(values) - width + 1, min(_GROUP, (width + 1) // 2)
    values = np.concatenate([values, values[: -count % group]])  # their medians are dropped
    spans = sliding_window_view(values, width + group - 1, axis=0)[::group]
    shared = spans[..., group - 1 : width].copy()
    shared.sort()
    first = (shared.shape[-1] - group) // 2
    middle = np.moveaxis(shared[..., first : first + group], -1, 0).copy()
    medians = np.empty((len(spans), group, *values.shape[1:]), values.dtype)
    for offset in range(group):
        candidates = middle
        for row in (*range(offset, group - 1), *range(width, width + offset)):
            candidates = np.minimum(np.maximum(candidates[:-1], spans[..., row]), candidates[1:])
        medians[:, offset] = candidates[0]
    return medians.reshape(-1, *values.shape[1:])[:count]


class Imager:
    """Turns one-second windows into the paper's images. It is safe to share between threads."""

    def __init__(self, settings: "PaperImages") -> None:
        self._settings = s = settings
        self._high_pass = signal.butter(4, s.high_pass_hz, "highpass", fs=s.rate_hz, output="sos")
        self._taper = signal.get_window("hann", s.window).astype(np.float32)

        low, high = s.edges_hz[[0, -1]] * s.window / s.rate_hz
        points = np.geomspace(low, high, 2 * _POINTS_PER_ROW * s.size + 1)[1::2]
        spare = s.percussive_bins // 2 + _GATE_SMOOTHING_BINS
        self._bins = slice(int(low) - spare, int(high) + 2 + spare)
        bins, frames = self._bins.stop - self._bins.start, 1 + s.rate_hz // s.hop
        columns = (np.arange(s.size) + 0.5) * frames / s.size - 0.5

        self._background = _slow_mean(frames, s.hop / s.rate_hz)
        self._smooth_times = _triangle(frames, _GATE_SMOOTHING_FRAMES)
        self._smooth_bins = _triangle(bins, _GATE_SMOOTHING_BINS)[
            _GATE_SMOOTHING_BINS:-_GATE_SMOOTHING_BINS
        ]
        self._to_points = _interpolation(points[::-1] - int(low), bins - 2 * spare)
        self._to_columns = _interpolation(columns, frames)

    def __call__(self, windows: Floats) -> Floats:
        """(windows, samples) to (windows, size, size, 3)."""
        return self._paint(self._harmonic(self._gate(self._spectra(windows))))

    def _spectra(self, windows: Floats) -> Floats:
        """High-passed magnitudes: (frames, windows, bins)."""
        s = self._settings
        # From its first value, so that an offset does not start the filter with a step.
        windows = windows - windows[:, :1].astype(float)
        windows /= np.maximum(np.abs(windows).max(axis=1, keepdims=True), 1e-300)
        padded = np.zeros((len(windows), s.rate_hz + s.window), np.float32)
        padded[:, s.window // 2 :][:, : s.rate_hz] = signal.sosfilt(self._high_pass, windows)
        frames = sliding_window_view(padded, s.window, axis=1)[:, :: s.hop].swapaxes(0, 1)
        spectra = fft.rfft(np.multiply(frames, self._taper, order="C"))
        return np.abs(spectra[..., self._bins]) + _FLOOR

    def _gate(self, spectra: Floats) -> Floats:
        """Non-stationary spectral gating: (bins, frames, windows), less the outermost bins."""
        ratio = spectra / np.einsum("tu,uwb->twb", self._background, spectra)
        mask = 1 / (1 + np.exp(_GATE_SLOPE * (_GATE_RATIO - np.minimum(ratio, 2 * _GATE_RATIO))))
        mask = _apply(self._smooth_bins, _apply(self._smooth_times, mask).transpose(2, 0, 1))
        return mask * spectra.transpose(2, 0, 1)[_GATE_SMOOTHING_BINS:-_GATE_SMOOTHING_BINS]

    def _harmonic(self, spectra: Floats) -> Floats:
        """The part that lasts and is narrow: (bins, frames, windows), less the outermost bins."""
        s = self._settings
        wide = running_median(spectra, s.percussive_bins)
        spectra = spectra[s.percussive_bins // 2 :][: len(wide)]
        ends = [(s.harmonic_frames // 2,) * 2, (0, 0), (0, 0)]
        mirrored = np.pad(spectra.swapaxes(0, 1).copy(), ends, "symmetric")
        lasting = running_median(mirrored, s.harmonic_frames).swapaxes(0, 1)
        return spectra * (lasting / np.hypot(lasting, s.harmonic_margin * wide)) ** 2

    def _paint(self, spectra: Floats) -> Floats:
        s = self._settings
        points = _apply(self._to_points, spectra)
        points /= np.maximum(points.max(axis=0).max(axis=0), _FAINTEST_PEAK)
        np.maximum(points, 10 ** (-s.range_db / 20), out=points)
        shades = 1 + np.log10(points) * (20 / s.range_db)
        rows = shades.reshape(s.size, _POINTS_PER_ROW, *shades.shape[1:]).mean(axis=1)
        return paint(_apply(self._to_columns, rows.swapaxes(0, 1)).T)


def _apply(matrix: sparse.csr_array, values: Floats) -> Floats:
    """The matrix applied along the first axis."""
    return (matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def _slow_mean(frames: int, frame_s: float) -> Floats:
    """A one-pole low-pass, run forwards and backwards over the frames and the silence around."""
    silence, keep = round(_GATE_SILENCE_S / frame_s), np.exp(-frame_s / _GATE_TIME_CONSTANT_S)
    impulses = np.eye(frames + 2 * silence, frames, -silence)
    responses = signal.filtfilt([1 - keep], [1, -keep], impulses, axis=0, padtype=None)
    return responses[silence:-silence].astype(np.float32)


def _triangle(count: int, reach: int) -> sparse.csr_array:
    """A weighted mean of the `reach` values on either side, with zeros beyond the ends."""
    return _tents(np.arange(count, dtype=float), count, reach + 1)


def _interpolation(positions: Floats, count: int) -> sparse.csr_array:
    """The matrix that interpolates linearly at fractional indices into `count` values."""
    return _tents(np.clip(positions, 0, count - 1), count, 1)


def _tents(centres: Floats, count: int, width: int) -> sparse.csr_array:
    weights = np.maximum(1 - np.abs(centres[:, None] - np.arange(count)) / width, 0) / width
    return sparse.csr_array(weights.astype(np.float32))
