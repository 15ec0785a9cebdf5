"""Filtering, noise and placing in time, which the simulated sources share.

A colour is a frequency response: a level in dB at each of `COLOUR_HZ`.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator

from seapam import Floats
from seapam.tools.sounds import synthesis

COLOUR_HZ = np.geomspace(4, 24_000, 252)
"""The frequencies at which a colour gives levels in dB."""


def hump_db(peak_hz: float, rise_db: float, fall_db: float, octaves: float = 0.5) -> Floats:
    """A colour that rises and then falls by so many dB an octave."""
    apart = np.log2(COLOUR_HZ / peak_hz)
    return -np.where(apart < 0, rise_db, fall_db) * (np.hypot(apart, octaves) - octaves)


def uneven_db(rng: Generator, size_db: float, turns: float) -> Floats:
    """A random colour that wanders by about `size_db`."""
    return size_db * synthesis.wander(rng, len(COLOUR_HZ), turns)


def gains(colour_db: Floats, bins: int, step_hz: float) -> Floats:
    """A colour as a factor for each bin of a spectrum."""
    fine, coarse = np.arange(min(bins, 4096)), np.arange(4096, bins, 32)
    factors = synthesis.gain(np.interp(np.r_[fine, coarse + 16] * step_hz, COLOUR_HZ, colour_db))
    return np.r_[factors[: len(fine)], np.repeat(factors[len(fine) :], 32)][:bins]


def coloured(sound: Floats, colour_db: Floats, rate_hz: int) -> Floats:
    """The sound filtered by a colour, circularly, and scaled to unit level."""
    spectrum = np.fft.rfft(sound, norm="ortho")
    spectrum *= gains(colour_db - colour_db.max(), len(spectrum), rate_hz / len(sound))
    result = np.fft.irfft(spectrum, len(sound), norm="ortho")
    return result / (result.std() + 1e-20)


def noise(rng: Generator, samples: int) -> Floats:
    """Uniform noise is quicker to make, and normal once it has been filtered."""
    return (rng.random(samples, np.float32) - 0.5) * 12**0.5


def held(values: Floats, samples: int) -> Floats:
    """A slow envelope for noise, in steps."""
    return np.repeat(values.astype(np.float32), -(-samples // len(values)))[:samples]


def placed(sounds: Iterable[tuple[float, Floats]], samples: int, rate_hz: int) -> Floats:
    """One track with each sound at its start in seconds, cut at the track's ends."""
    track = np.zeros(samples, np.float32)
    for start_s, sound in sounds:
        start = int(start_s * rate_hz)
        part = sound[max(-start, 0) :][: max(samples - max(start, 0), 0)]
        track[max(start, 0) :][: len(part)] += part
    return track


def excerpt(rng: Generator, sound: Floats, samples: int) -> Floats:
    """A track with a short sound at a random time, or a part of a long one that has its peak."""
    if len(sound) <= samples:
        before = rng.integers(samples - len(sound) + 1)
        return np.pad(sound, (before, samples - len(sound) - before))
    start = np.clip(np.abs(sound).argmax() - rng.integers(samples), 0, len(sound) - samples)
    return sound[start : start + samples]


def scattered(
    rng: Generator, make: Callable[[], Floats], per_5_s: float, samples: int, rate_hz: int
) -> Floats:
    """Sounds at random times and levels, with echoes. Every 5 s has one at the full level."""
    duration_s, sounds = samples / rate_hz, []
    for start_s in np.arange(0, max(duration_s - 2.5, 1), 5):
        sound = make()
        sounds.append((start_s + rng.uniform(0.1, max(0.2, 4.8 - len(sound) / rate_hz)), sound))
    for _ in range(rng.poisson(max(per_5_s - 1, 0) * duration_s / 5)):
        sounds.append((rng.uniform(-0.5, duration_s), make() * synthesis.log_uniform(rng, 0.1, 1)))
    track = placed(sounds, samples, rate_hz)
    return synthesis.propagate(rng, track, rate_hz, synthesis.log_uniform(rng, 0.01, 0.8))[:samples]


def spikes(times_s: Floats, sizes: Floats, samples: int, rate_hz: int) -> Floats:
    """A track with an impulse of each size at each time."""
    at = (times_s * rate_hz).astype(int)
    inside = (at >= 0) & (at < samples)
    track = np.zeros(samples, np.float32)
    np.add.at(track, at[inside], sizes[inside].astype(np.float32))
    return track
