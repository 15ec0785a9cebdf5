"""Simulated fish: pulses of the swim bladder or of the teeth, alone and in choruses."""

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.simulation.animal_sounds.parts import at_random, repeated, shares, voice
from seapam.simulation.sea_sounds import whistle_along
from seapam.simulation.synthesis import (
    equalise,
    fade,
    gain,
    log_uniform,
    resonance_db,
    series,
    stretch,
    white_noise,
)


def drumming(rng: Generator, rate_hz: int) -> Floats:
    """A fish's swim bladder, beaten at an even rate, in one roll or several."""
    time = shares(log_uniform(rng, 0.08, 2.5), rate_hz)
    per_s = log_uniform(rng, 14, 90) * np.exp(rng.normal(-0.05, 0.12) * time)
    peak_hz = log_uniform(rng, 50, 220 if len(time) > 0.6 * rate_hz else 900)
    roll = voice(rng, per_s, rate_hz, peak_hz, rng.uniform(8, 30), rng.uniform(0, 0.1))
    every_s = len(roll) / rate_hz + log_uniform(rng, 0.05, 1.5)
    return repeated(rng, roll, rate_hz, every_s, log_uniform(rng, 1, 1 + 8 / every_s))


def grouper(rng: Generator, rate_hz: int) -> Floats:
    """A low tone that warbles several times a second."""
    duration_s = rng.uniform(1, 5)
    time = shares(duration_s, rate_hz)
    warble = np.sin(time * duration_s * rng.uniform(12, 40))
    pitch_hz = rng.uniform(60, 115) * (1 + rng.uniform(0.04, 0.2) * warble)
    sound = voice(rng, pitch_hz, rate_hz, 90, rng.uniform(10, 30), rng.uniform(0, 0.08))
    return sound * gain(rng.uniform(0, 8) * warble)


def boatwhistle(rng: Generator, rate_hz: int) -> Floats:
    """A toadfish's hoot: short, constant in pitch and rich in harmonics."""
    time = shares(rng.uniform(0.15, 0.6), rate_hz)
    pitch_hz = log_uniform(rng, 90, 330) * (1 + rng.normal(0, 0.012) * time)
    return voice(rng, pitch_hz, rate_hz, pitch_hz[0] * rng.uniform(1, 2.5), rng.uniform(5, 16))


def rasp(rng: Generator, rate_hz: int) -> Floats:
    """Fish teeth, a lobster, or a sperm whale's creak: pulses with a high resonance."""
    time = shares(log_uniform(rng, 0.15, 1.5), rate_hz)
    per_s = log_uniform(rng, 14, 200) * np.exp(rng.normal(0, 0.15) * time)
    rasp = voice(rng, per_s, rate_hz, rng.uniform(900, 2500), rng.uniform(8, 40), 0.02)
    every_s = len(rasp) / rate_hz + log_uniform(rng, 0.2, 1.5)
    return repeated(rng, rasp, rate_hz, every_s, log_uniform(rng, 1, 8))


def chorus(rng: Generator, rate_hz: int) -> Floats:
    """A chorus of so many fish that they make a flickering band of noise."""
    duration_s = rng.uniform(6, 24)
    samples = int(duration_s * rate_hz)
    flicker = white_noise(rng, int(duration_s * log_uniform(rng, 2, 25)))
    noise = white_noise(rng, samples) * stretch(gain(rng.uniform(2, 7) * flicker), samples)
    colour_db = resonance_db(rate_hz, log_uniform(rng, 80, 1500), 0.4, rng.uniform(10, 50))
    return equalise(noise, colour_db) * fade(samples, 0.1, 0.1)


def grunts(rng: Generator, rate_hz: int) -> Floats:
    """One to six grunts, croaks or booms of one fish, each under half a second."""
    grunt = _grunt(rng, rate_hz)
    every_s = len(grunt) / rate_hz + log_uniform(rng, 0.03, 0.7)
    return repeated(rng, grunt, rate_hz, every_s, log_uniform(rng, 1, 7))


def hoots(rng: Generator, rate_hz: int) -> Floats:
    """A toadfish's whole call: perhaps a grunt, then up to four hoots that get shorter."""
    pitch_hz, peak = log_uniform(rng, 90, 350), rng.uniform(1, 2.5)
    slope, bend = rng.uniform(5, 20), rng.normal(0, 0.025)
    duration_s, parts = log_uniform(rng, 0.15, 0.8), []
    if rng.random() < 0.5:
        parts.append(_grunt(rng, rate_hz)[: rate_hz // 8])
    for _ in range(rng.choice([1, 1, 2, 3, 4])):
        time = shares(duration_s, rate_hz)
        parts.append(voice(rng, pitch_hz * (1 + bend * time), rate_hz, pitch_hz * peak, slope))
        duration_s = max(0.08, duration_s * rng.uniform(0.3, 0.9))
    steps_s = np.array([len(part) / rate_hz + rng.uniform(0.02, 0.25) for part in parts])
    levelled = [part / (part.std() + 1e-30) for part in parts]
    return series(levelled, np.cumsum(steps_s) - steps_s, rate_hz)


def chirps(rng: Generator, rate_hz: int) -> Floats:
    """A few brief tones, such as a reef's whoops and chirps, or a damselfish's burst of pulses."""
    time = shares(log_uniform(rng, 0.06, 0.3), rate_hz)
    if rng.random() < 0.4:
        per_s = np.full(len(time), rng.uniform(25, 70))
        chirp = voice(rng, per_s, rate_hz, log_uniform(rng, 300, 900), rng.uniform(15, 40), 0.03)
    else:
        contour = rng.normal(0, 0.15) * time + rng.normal(0, 0.08) * (2 * time - 1) ** 2
        chirp = whistle_along(rng, log_uniform(rng, 200, 1200) * np.exp(contour), rate_hz)
    every_s = len(chirp) / rate_hz + log_uniform(rng, 0.05, 0.6)
    return repeated(rng, chirp, rate_hz, every_s, log_uniform(rng, 1, 5))


def purr(rng: Generator, rate_hz: int) -> Floats:
    """A grouper's or a hind's courtship: a few knocks, then a level low roll that may slow down."""
    time = shares(log_uniform(rng, 0.6, 4), rate_hz)
    per_s = log_uniform(rng, 20, 110) * np.exp(-rng.choice([0, 0.1, 1.5]) * rng.random() * time)
    peak_hz, slope = log_uniform(rng, 70, 250), rng.uniform(8, 30)
    roll = voice(rng, per_s, rate_hz, peak_hz, slope, rng.uniform(0, 0.08))
    beat = voice(rng, per_s[: rate_hz // 8], rate_hz, peak_hz, slope)
    parts = [beat] * rng.integers(0, 5) + [roll]
    return series(parts, np.arange(len(parts)) * rng.uniform(0.18, 0.45), rate_hz)


def reef(rng: Generator, rate_hz: int) -> Floats:
    """Up to 24 s of a reef or an estuary: fish of several kinds, each with its unchanging call."""
    kinds = [grunts, grunts, hoots, chirps, purr, boatwhistle]
    chosen = rng.integers(len(kinds), size=rng.integers(1, 4))
    fish = [kinds[rng.choice(chosen)](rng, rate_hz) for _ in range(rng.integers(2, 8))]
    duration_s = rng.uniform(12, 22)
    count = int(duration_s * log_uniform(rng, 0.3, 3))
    calls = [fish[index] for index in rng.integers(len(fish), size=count)]
    return at_random(rng, calls, rate_hz, duration_s)


def _grunt(rng: Generator, rate_hz: int) -> Floats:
    """A burst of pulses whose rate holds, sags or arches a little."""
    time = shares(log_uniform(rng, 0.06, 0.5), rate_hz)
    contour = rng.normal(-0.05, 0.12) * time + rng.normal(-0.03, 0.08) * (2 * time - 1) ** 2
    per_s = log_uniform(rng, 45, 220) * np.exp(contour)
    peak_hz = log_uniform(rng, 70, 700)
    return voice(rng, per_s, rate_hz, peak_hz, rng.uniform(6, 28), 0.2 * rng.random() ** 2)
