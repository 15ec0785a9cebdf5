"""Simulated sounds that any study meets: weather, shrimp, engines, sonar, clicks and knocks."""

import numpy as np
from numpy.random import Generator

from seapam.arrays import Floats
from seapam.training.synthesis import (
    convolve,
    equalise,
    fade,
    gain,
    harmonics,
    log_uniform,
    wander,
    white_noise,
)


def sea_noise(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Noise that falls with frequency and swells, often with snapping shrimp or an engine."""
    slope_db = -rng.uniform(1, 6) * np.log2(np.linspace(0.02, 1, 64))
    noise = equalise(white_noise(rng, samples), slope_db + 3 * wander(rng, 64, 4))
    noise *= gain(rng.uniform(0, 2) * wander(rng, samples, samples / rate_hz / 2)) / noise.std()
    if rng.random() < 0.5:
        count = int(log_uniform(rng, 3, 200) * samples / rate_hz)
        snaps = np.zeros(samples, np.float32)
        snaps[rng.integers(0, samples, count)] = rng.lognormal(1, 0.9, count)
        noise += convolve(snaps, _click(rng, rate_hz))[:samples]
    if rng.random() < 0.25:
        pitch_hz = log_uniform(rng, 80, 1500) * (1 + 0.01 * wander(rng, samples, 3))
        noise += harmonics(rng, pitch_hz, rng.uniform(-35, -10, 10), rate_hz)
    return noise


def ping(rng: Generator, rate_hz: int) -> Floats:
    """Sonar, a pinger or a modem: exact tones or sweeps, at times repeated or distorted."""
    samples = int(log_uniform(rng, 0.04, 1.2) * rate_hz)
    start_hz = log_uniform(rng, 0.03, 0.45) * rate_hz
    sweep = 1 if rng.random() < 0.55 else log_uniform(rng, 0.55, 1.8)
    levels_db = np.zeros(1)
    if rng.random() < 0.45:  # a clipped transducer or recorder adds harmonics
        levels_db = rng.normal(0, 7, 5) - rng.uniform(0, 25) * (np.arange(5) > 0)
    edge = min(log_uniform(rng, 0.001, 0.02) * rate_hz / samples, 0.5)
    hopping = rng.random() < 0.4
    gap = np.zeros(int(rng.choice([0, rng.uniform(0.02, 0.8)]) * rate_hz), np.float32)
    parts: list[Floats] = []
    for _ in range(rng.integers(1, 6) if samples < 0.6 * rate_hz else 1):
        hop = rng.uniform(0.8, 1.2) if hopping else 1
        pitch_hz = hop * np.linspace(start_hz, start_hz * sweep, samples, dtype=np.float32)
        parts += [harmonics(rng, pitch_hz, levels_db, rate_hz) * fade(samples, edge, edge), gap]
    return np.concatenate(parts[:-1])


def whine(rng: Generator, rate_hz: int) -> Floats:
    """A motor, a turbine or a singing propeller: long tones that drift, swell or stutter."""
    duration_s = rng.uniform(1.3, 3.5)
    samples = int(duration_s * rate_hz)
    drift = log_uniform(rng, 0.0001, 0.1) * wander(rng, samples, rng.uniform(0.5, 4))
    pitch_hz = log_uniform(rng, 0.012, 0.25) * rate_hz * np.exp(drift)
    count = rng.integers(1, 9)
    tone = harmonics(rng, pitch_hz, rng.uniform(-25, 0, count), rate_hz)
    swell = gain(rng.uniform(0, 5) * wander(rng, samples, duration_s * log_uniform(rng, 1, 15)))
    if rng.random() < 0.4:
        swell *= np.clip(10 * wander(rng, samples, duration_s * rng.uniform(2, 6)), 0, 1)
    return tone * swell * fade(samples, rng.uniform(0.01, 0.4), rng.uniform(0.01, 0.4))


def click_train(rng: Generator, rate_hz: int) -> Floats:
    """Clicks, from single ticks to a buzz so fast that it shows as close harmonics."""
    samples = int(log_uniform(rng, 0.1, 1.5) * rate_hz)
    change = rng.uniform(0, 0.4) * wander(rng, samples, rng.uniform(0.5, 2))
    per_s = log_uniform(rng, 15, 900) * np.exp(change)
    pulses = np.diff(np.floor(np.cumsum(per_s / rate_hz, dtype=float)), prepend=-1)
    envelope = fade(samples + 2, 0.1, 0.1)[1:-1]
    return convolve(pulses.astype(np.float32) * envelope, _click(rng, rate_hz))


def noise_burst(rng: Generator, rate_hz: int) -> Floats:
    """A splash, a scrape, a breath or a passing aircraft."""
    samples = int(log_uniform(rng, 0.05, 2) * rate_hz)
    colour_db = rng.uniform(2, 10) * wander(rng, 128, log_uniform(rng, 1, 8))
    rough = gain(rng.uniform(0, 5) * wander(rng, samples, log_uniform(rng, 2, 60)))
    envelope = fade(samples, log_uniform(rng, 0.003, 0.5), log_uniform(rng, 0.01, 0.9))
    return equalise(white_noise(rng, samples), colour_db) * rough * envelope


def knock(rng: Generator, rate_hz: int) -> Floats:
    """A struck chain or hull: unrelated tones that start at once and die away."""
    samples = int(log_uniform(rng, 0.08, 1.2) * rate_hz)
    time = np.arange(samples, dtype=np.float32)
    sound = rng.uniform(0, 2) * white_noise(rng, samples) * np.exp(-time / (0.005 * rate_hz))
    for _ in range(rng.integers(1, 8)):
        ringing = np.sin(2 * np.pi * log_uniform(rng, 0.02, 0.45) * time)
        sound += rng.uniform(0.1, 1) * ringing * np.exp(-rng.uniform(4, 9) * time / samples)
    return sound


def _click(rng: Generator, rate_hz: int) -> Floats:
    samples = max(int(log_uniform(rng, 0.0003, 0.003) * rate_hz), 4)
    click = white_noise(rng, samples) * gain(np.linspace(0, -30, samples))
    return np.asarray(click / np.linalg.norm(click), np.float32)
