"""Parts from which animals' sounds are built, and two rhythms that many sources have."""

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.simulation.synthesis import (
    equalise,
    fade,
    gain,
    log_uniform,
    pulses,
    resonance_db,
    series,
    wander,
    white_noise,
)


def voice(
    rng: Generator, pitch_hz: Floats, rate_hz: int, peak_hz: float, slope: float, jitter: float = 0
) -> Floats:
    """A voiced sound: pulses through one resonance, whose flanks fall by `slope` dB an octave."""
    colour_db = resonance_db(rate_hz, peak_hz, 0.6, slope) + 3 * wander(rng, 512, 12)
    sound = equalise(pulses(rng, pitch_hz, rate_hz, jitter), colour_db)
    return sound * fade(len(sound), rng.uniform(0.03, 0.3), rng.uniform(0.03, 0.3))


def shares(duration_s: float, rate_hz: int) -> Floats:
    """For each sample of a sound, the share of it that has passed."""
    return np.linspace(0, 1, int(duration_s * rate_hz), dtype=np.float32)


def repeated(rng: Generator, sound: Floats, rate_hz: int, every_s: float, count: float) -> Floats:
    """One sound over and over, at a pace and a level that drift."""
    steps_s = every_s * np.exp(rng.normal(0, log_uniform(rng, 0.005, 0.2), int(count)))
    steps_s *= np.linspace(1, log_uniform(rng, 0.6, 1.6), len(steps_s))
    gains = gain(3 * wander(rng, len(steps_s), 2) + rng.normal(0, 1.5, len(steps_s)))
    return series([sound * factor for factor in gains], np.cumsum(steps_s) - steps_s[0], rate_hz)


def at_random(rng: Generator, sounds: list[Floats], rate_hz: int, duration_s: float) -> Floats:
    """Sounds at random times within a duration, each at its own level."""
    levelled = [sound / (sound.std() + 1e-30) * 10 ** rng.normal(0, 0.2) for sound in sounds]
    starts_s = rng.uniform(0, duration_s, len(sounds))
    return series(levelled, starts_s - starts_s.min(), rate_hz)


def clicks(rng: Generator, rate_hz: int) -> Floats:
    """The regular clicks of a sperm whale, an echo sounder or a tapping shackle."""
    colour_db = resonance_db(rate_hz, log_uniform(rng, 300, 3000), 1, rng.uniform(2, 15))
    samples = rate_hz // 20
    click = white_noise(rng, samples) * gain(np.linspace(0, -rng.uniform(40, 300), samples))
    every_s = log_uniform(rng, 0.1, 2)
    count = 1 + rng.uniform(2, 20) / every_s
    return repeated(rng, equalise(click, colour_db), rate_hz, every_s, count)


def puffs(rng: Generator, rate_hz: int) -> Floats:
    """Waves, a propeller's beat or a diver's breath: noise with a song's rhythm and no pitch."""
    duration_s = log_uniform(rng, 0.12, 2.5)
    samples = int(duration_s * rate_hz)
    colour_db = resonance_db(rate_hz, log_uniform(rng, 60, 2000), 1, rng.uniform(2, 20))
    colour_db += rng.uniform(0, 4) * wander(rng, 512, log_uniform(rng, 3, 40))
    puff = equalise(white_noise(rng, samples), colour_db)
    puff *= fade(samples, rng.uniform(0.05, 0.5), rng.uniform(0.2, 0.6))
    every_s = duration_s * rng.uniform(1.2, 4)
    return repeated(rng, puff, rate_hz, every_s, 1 + rng.uniform(0, 16) / every_s)
