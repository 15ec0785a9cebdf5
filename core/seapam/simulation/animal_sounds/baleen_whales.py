"""Simulated calls of rorquals and right whales."""

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.simulation.animal_sounds.parts import repeated, shares, voice
from seapam.simulation.synthesis import (
    dispersed,
    equalise,
    fade,
    gain,
    harmonics,
    log_uniform,
    resonance_db,
    series,
    wander,
    white_noise,
)


def rorqual(rng: Generator, rate_hz: int) -> Floats:
    """Fin, sei and blue whales' downsweeps, and the blue whale's long low moan."""
    if rng.random() < 0.25:
        time = shares(rng.uniform(6, 18), rate_hz)
        pitch_hz = rng.uniform(14, 27) * (1 - rng.uniform(0, 0.12) * time)
        return voice(rng, pitch_hz, rate_hz, rng.uniform(25, 60), rng.uniform(10, 25))
    time = shares(log_uniform(rng, 0.5, 3.5), rate_hz)
    end_hz, fall = rng.uniform(16, 45), rng.uniform(0.3, 1)
    pitch_hz = end_hz * np.exp(fall * (1 - time) ** rng.uniform(0.8, 2))
    return voice(rng, pitch_hz, rate_hz, 1.3 * end_hz, rng.uniform(16, 40))


def thumps(rng: Generator, rate_hz: int) -> Floats:
    """A minke whale's pulse train, a haddock's knocks, or a gray whale's."""
    time = shares(log_uniform(rng, 0.03, 0.16), rate_hz)
    colour_db = resonance_db(rate_hz, log_uniform(rng, 55, 500), 0.7, rng.uniform(6, 30))
    thump = equalise(white_noise(rng, len(time)), colour_db) * fade(len(time), 0.1, 0.8)
    every_s = log_uniform(rng, 0.08, 0.7)
    return repeated(rng, thump, rate_hz, every_s, log_uniform(rng, 1, 20) / every_s + 1)


def minke_train(rng: Generator, rate_hz: int) -> Floats:
    """Up to 24 s of an Atlantic minke whale's pulse train, which grows louder as it goes.

    Its pulses come 1 to 5 times a second.
    """
    pulse = _minke_pulse(rng, rate_hz)
    every_s = log_uniform(rng, 0.2, 1.1)
    count = int(rng.uniform(10, 24) / every_s)
    steps_s = every_s * np.linspace(1, log_uniform(rng, 0.7, 1.4), count)
    steps_s *= np.exp(rng.normal(0, 0.01, count))
    levels_db = np.minimum(np.linspace(-rng.uniform(0, 25), rng.uniform(0, 25), count), 0)
    gains = gain(levels_db + rng.normal(0, 1, count))
    return series([pulse * factor for factor in gains], np.cumsum(steps_s) - steps_s[0], rate_hz)


def _minke_pulse(rng: Generator, rate_hz: int) -> Floats:
    """A thump or a brief sweep, which may ring on at one frequency."""
    time = shares(log_uniform(rng, 0.04, 0.22), rate_hz)
    peak_hz = log_uniform(rng, 50, 260)
    if rng.random() < 0.4:
        pitch_hz = peak_hz * np.exp(rng.uniform(-1, 1.2) * (0.4 - time))
        pulse = harmonics(rng, pitch_hz, -rng.uniform(3, 20) * np.arange(3), rate_hz)
    else:
        colour_db = resonance_db(rate_hz, peak_hz, 1, log_uniform(rng, 3, 30))
        colour_db += rng.uniform(0, 8) * wander(rng, 512, rng.uniform(30, 150))
        pulse = equalise(white_noise(rng, len(time)), colour_db)
    pulse *= fade(len(time), 0.2, 0.6)
    if rng.random() < 0.5:
        time = shares(rng.uniform(0.15, 0.5), rate_hz)
        ring_hz = np.full(len(time), peak_hz * rng.uniform(1, 1.6))
        ring = harmonics(rng, ring_hz, np.zeros(1), rate_hz) * gain(-rng.uniform(5, 20) * time)
        ring *= fade(len(time), 0.1, 0.3) * pulse.std() * log_uniform(rng, 0.3, 2)
        pulse = series([pulse, ring], np.array([0, rng.uniform(0, 0.1)]), rate_hz)
    return dispersed(rng, pulse, rate_hz) if rng.random() < 0.35 else pulse


def bio_duck(rng: Generator, rate_hz: int) -> Floats:
    """An Antarctic minke whale's: groups of 3 to 12 brief downsweeps, over and over."""
    time = shares(rng.uniform(0.07, 0.22), rate_hz)
    pitch_hz = log_uniform(rng, 55, 150) * np.exp(rng.uniform(0.3, 0.9) * (1 - time))
    quack = voice(rng, pitch_hz, rate_hz, rng.uniform(100, 250), rng.uniform(6, 25))
    group = repeated(rng, quack, rate_hz, rng.uniform(0.25, 0.45), rng.uniform(3, 13))
    every_s = len(group) / rate_hz + rng.uniform(1, 2.5)
    return repeated(rng, group, rate_hz, every_s, 1 + rng.uniform(0, 14) / every_s)


def boing(rng: Generator, rate_hz: int) -> Floats:
    """A Pacific minke whale's boing: a buzz of seconds, at about 1.4 kHz."""
    time = shares(rng.uniform(1.5, 4), rate_hz)
    per_s = rng.uniform(88, 122) * (1 - 0.04 * np.exp(-12 * time) - 0.01 * time)
    return voice(rng, per_s, rate_hz, rng.uniform(1300, 1500), rng.uniform(30, 90)) * (1.1 - time)


def upcall(rng: Generator, rate_hz: int) -> Floats:
    """A right whale's upcall: about a second long, rising smoothly by about an octave."""
    time = shares(rng.uniform(0.65, 1.5), rate_hz)
    rise = rng.uniform(0.45, 1.1) * time ** rng.uniform(1.1, 2.6)
    pitch_hz = rng.uniform(65, 135) * np.exp(rise + 0.01 * wander(rng, len(time), 3))
    return voice(rng, pitch_hz, rate_hz, rng.uniform(110, 220), rng.uniform(8, 30))
