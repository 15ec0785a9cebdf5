"""The paper's cleaning of a call, and its eleven descriptors (section 2.7).

It names ten. The eleventh here is the duration, which section 3.4 mentions among them.
"""

from typing import Any

import numpy as np

from seapam import Floats
from seapam.tools.signal import magnitudes
from seapam_manatee.counting import pitch
from seapam_manatee.counting.excerpts import RATE_HZ, Excerpt
from seapam_manatee.counting.method import Description

NAMES = (
    *("f0_hz", "duration_s", "bandwidth_hz", "centroid_hz", "rolloff_hz", "contrast_db"),
    *("flatness", "zero_crossing_rate", "kurtosis", "skewness", "rms"),
)

_HIGH_PASS_HZ = 2000
_GATE_WINDOW, _GATE_HOP = 1022, 766  # section 2.3
# The paper gives no other settings. The gate's are those of noisereduce, and the rest librosa's.
_GATE_TIME_CONSTANT_S, _GATE_RATIO, _GATE_SLOPE = 2.0, 3, 10
_GATE_SMOOTHING = (11, 5)  # bins, frames
_WINDOW, _HOP = 2048, 512
_ROLLOFF_SHARE = 0.85
_OCTAVE_EDGES_HZ = 200 * 2 ** np.arange(6)
_CONTRAST_SHARE = 0.02


def describe(excerpt: Excerpt) -> Description | None:
    """None where the paper would have a missing value, and drop the call (section 2.8)."""
    track = pitch.track(excerpt)
    if track is None:
        return None
    samples = _cleaned(excerpt)
    standard = (samples - samples.mean()) / samples.std()
    values: list[Any] = [
        np.median(track.pitch_hz),
        len(samples) / RATE_HZ,
        *spectral_shape(samples),
        np.diff(np.signbit(samples)).mean(),
        (standard**4).mean() - 3,
        (standard**3).mean(),
        np.sqrt((samples**2).mean()),
    ]
    return Description(tuple(map(float, values))) if np.isfinite(values).all() else None


def spectral_shape(samples: Floats) -> Floats:
    """Bandwidth, centroid, roll-off, contrast and flatness, each averaged over the frames."""
    spectra = np.maximum(magnitudes(samples, _WINDOW, _HOP).astype(float), 1e-5 / _WINDOW)
    bin_hz = np.fft.rfftfreq(_WINDOW, 1 / RATE_HZ)
    shares = spectra / spectra.sum(axis=1, keepdims=True)
    centroid_hz = shares @ bin_hz
    bandwidth_hz = np.sqrt((shares * (bin_hz - centroid_hz[:, None]) ** 2).sum(axis=1))
    rolloff_hz = bin_hz[(shares.cumsum(axis=1) >= _ROLLOFF_SHARE).argmax(axis=1)]
    octaves = np.split(spectra, np.searchsorted(bin_hz, _OCTAVE_EDGES_HZ), axis=1)
    contrast_db = np.mean([_contrast_db(octave) for octave in octaves], axis=0)
    flatness = np.exp(np.log(spectra**2).mean(axis=1)) / (spectra**2).mean(axis=1)
    return np.mean([bandwidth_hz, centroid_hz, rolloff_hz, contrast_db, flatness], axis=1)


def _contrast_db(band: Floats) -> Floats:
    ordered, count = np.sort(band, axis=1), max(1, round(_CONTRAST_SHARE * band.shape[1]))
    return 10 * np.log10(ordered[:, -count:].mean(axis=1) / ordered[:, :count].mean(axis=1))


def _cleaned(excerpt: Excerpt) -> Floats:
    """The call alone: high-passed, normalised, and gated against the sea around it."""
    from scipy import signal

    call = slice(excerpt.start, excerpt.stop)
    high_pass = signal.butter(4, _HIGH_PASS_HZ, "highpass", fs=RATE_HZ, output="sos")
    samples = signal.sosfilt(high_pass, excerpt.samples)
    samples /= np.abs(samples[call]).max()

    transform = {"nperseg": _GATE_WINDOW, "noverlap": _GATE_WINDOW - _GATE_HOP}
    spectra = signal.stft(samples, **transform)[2]
    levels = np.abs(spectra) + 1e-12
    lags_s = np.subtract.outer(*[np.arange(levels.shape[1]) * _GATE_HOP / RATE_HZ] * 2)
    weights = np.exp(-np.abs(lags_s) / _GATE_TIME_CONSTANT_S)
    background = levels @ (weights / weights.sum(axis=0))
    mask = 1 / (1 + np.exp(_GATE_SLOPE * (_GATE_RATIO - levels / background).clip(-_GATE_RATIO)))
    kernel = np.outer(*map(signal.windows.triang, _GATE_SMOOTHING))
    mask = signal.fftconvolve(mask, kernel / kernel.sum(), "same")
    return signal.istft(spectra * mask, **transform)[1][call]
