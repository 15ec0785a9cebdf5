"""Simulated sounds of sea ice, and of the airguns and moorings that are heard among it."""

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.simulation.animal_sounds.parts import repeated
from seapam.simulation.sea_sounds import bang, knock, noise_burst
from seapam.simulation.synthesis import (
    at_speed,
    dispersed,
    equalise,
    fade,
    gain,
    harmonics,
    log_uniform,
    pulses,
    resonance_db,
    shake,
    stretch,
    wander,
    white_noise,
)


def creak(rng: Generator, rate_hz: int) -> Floats:
    """Floes that stick and slip: a ringing rattle whose pace lurches, and that stops dead."""
    duration_s = log_uniform(rng, 0.4, 10)
    samples = int(duration_s * rate_hz)
    lurches = np.cumsum(rng.standard_t(2, int(duration_s * rng.uniform(8, 40)) + 2))
    lurches = (lurches - lurches.mean()) / (lurches.std() + 1e-9) * rng.uniform(0.1, 0.6)
    per_s = log_uniform(rng, 4, 60) * np.exp(stretch(lurches, samples))
    slips = pulses(rng, np.maximum(per_s, 2 / duration_s), rate_hz, rng.uniform(0.02, 0.3))
    colour_db = resonance_db(rate_hz, log_uniform(rng, 100, 2000), 2, rng.uniform(2, 10))
    colour_db += rng.uniform(2, 9) * wander(rng, 512, log_uniform(rng, 8, 80))
    gate = np.clip(4 + 8 * wander(rng, samples, 1 + 3 * duration_s), 0.03, 1)
    return equalise(slips * gate, colour_db)


def squeal(rng: Generator, rate_hz: int) -> Floats:
    """Rubbing ice: a tone that holds, jumps and shivers for seconds, amid cracks."""
    duration_s = log_uniform(rng, 1.5, 20)
    samples, count = int(duration_s * rate_hz), int(duration_s * 60)
    jumps = rng.normal(0, rng.uniform(0.03, 0.2), count)
    jumps *= rng.random(count) < log_uniform(rng, 0.01, 0.15)
    steps = np.cumsum(jumps + rng.normal(0, log_uniform(rng, 0.002, 0.015), count))
    contour = stretch(np.clip(steps - steps.mean(), -0.7, 0.7), samples)
    contour += log_uniform(rng, 0.003, 0.04) * shake(rng, duration_s, samples)
    pitch_hz = log_uniform(rng, 150, 2200) * np.exp(contour)
    tone = harmonics(rng, pitch_hz, rng.uniform(-20, 0, rng.integers(1, 7)), rate_hz)
    tone *= stretch(gain(rng.normal(0, rng.uniform(3, 8), count // 4)), samples)
    cracks = white_noise(rng, samples) * stretch(rng.random(count) ** 30, samples)
    return (tone + cracks * tone.std() * log_uniform(rng, 0.5, 10)) * fade(samples, 0.01, 0.01)


def airguns(rng: Generator, rate_hz: int) -> Floats:
    """Airguns, or ice that cracks far off. Shallow water draws each out into a downsweep."""
    shot = bang(rng, rate_hz)
    if rng.random() < 0.7:
        samples = int(rng.uniform(0.02, 0.12) * rate_hz)
        shot = white_noise(rng, samples) * gain(np.linspace(0, -50, samples))
        colour_db = resonance_db(rate_hz, rng.uniform(40, 150), 2, rng.uniform(3, 12))
        shot = equalise(dispersed(rng, shot, rate_hz), colour_db)
    return repeated(rng, shot, rate_hz, rng.uniform(5, 14), rng.uniform(1, 3))


def strumming(rng: Generator, rate_hz: int) -> Floats:
    """A mooring in a current: a shackle, a float or a line that sounds alike with every swing."""
    make = (knock, knock, noise_burst)[rng.integers(3)]
    sound = at_speed(make(rng, rate_hz), log_uniform(rng, 0.3, 1))
    every_s = log_uniform(rng, 0.3, 5)
    return repeated(rng, sound, rate_hz, every_s, 1 + rng.uniform(3, 16) / every_s)
