"""The paper's four changes to a window of audio (section 2.3)."""

from math import ceil

import numpy as np
from numpy.random import Generator

from seapam import Floats, Scene
from seapam.tools.signal import magnitudes
from seapam.tools.sounds import synthesis

_HIGH_PASS_HZ = (1000, 2000)
_EMPTY = 1e-6  # of a window's power: what a resampler leaves above a slow recording's band
_WINDOW, _HOP = 2048, 512  # of the phase vocoder


def some_of_four(rng: Generator, scene: Scene) -> None:
    """Each change at even odds, and at least one.

    A recording with nothing above the cutoff is not high-passed, as that would leave only what
    the filter leaks.
    """
    samples, rate_hz = scene.samples, scene.rate_hz
    cutoff_hz = rng.uniform(*_HIGH_PASS_HZ)
    possible = np.array([True, True, _share_above(samples, cutoff_hz / rate_hz) > _EMPTY, True])
    while not (chosen := possible & (rng.random(4) < 0.5)).any():
        pass
    if chosen[0]:
        samples = with_noise(rng, samples, rng.uniform(0.01, 0.015))
    if chosen[1]:
        samples = pitch_shifted(samples, rng.uniform(-12, 12))
    if chosen[2]:
        samples = high_passed(samples, cutoff_hz, rate_hz)
    if chosen[3]:
        samples = np.roll(samples, round(rng.uniform(-3, 3) * rate_hz))
    scene.samples = samples


def with_noise(rng: Generator, samples: Floats, share: float) -> Floats:
    """Gaussian noise, as a share of the window's own peak, so that its level does not matter."""
    return samples + synthesis.white_noise(rng, len(samples)) * (share * np.abs(samples).max())


def high_passed(samples: Floats, cutoff_hz: float, rate_hz: int) -> Floats:
    from scipy import signal

    sections = signal.butter(2, cutoff_hz, "highpass", fs=rate_hz, output="sos")
    return signal.sosfilt(sections, samples).astype(np.float32)


def pitch_shifted(samples: Floats, semitones: float) -> Floats:
    """At the same length: stretched by a phase vocoder, then played faster by as much."""
    from scipy import signal

    ratio, shape = 2 ** (semitones / 12), {"nperseg": _WINDOW, "noverlap": _WINDOW - _HOP}
    spectra = signal.stft(np.pad(samples, (0, _WINDOW)), **shape)[2].T
    sizes = np.abs(spectra)
    phases = np.divide(spectra, sizes, out=np.ones_like(spectra), where=sizes > 1e-30)
    places = np.arange(0, len(spectra) - 1, 1 / ratio)
    before = np.minimum(places.astype(int), len(spectra) - 2)
    after = (places - before).astype(np.float32)[:, None]
    turns = np.vstack([phases[:1], (phases[1:] * phases[:-1].conj())[before[:-1]]])
    stretched = (sizes[before] * (1 - after) + sizes[before + 1] * after) * turns.cumprod(axis=0)
    return synthesis.at_speed(signal.istft(stretched.T, **shape)[1], ratio)[: len(samples)]


def _share_above(samples: Floats, cycles_per_sample: float) -> float:
    """Of the power. The first and last frames are left out: their padding makes a click."""
    power = (magnitudes(samples, _WINDOW, _WINDOW)[1:-1].astype(float) ** 2).sum(axis=0)
    return power[ceil(cycles_per_sample * _WINDOW) + 1 :].sum() / (power.sum() or 1)
