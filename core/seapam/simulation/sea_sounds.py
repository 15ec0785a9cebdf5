"""Simulated sounds that any study meets: weather, shrimp, engines, moorings, sonar and dolphins."""

from functools import partial

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.simulation.synthesis import (
    at_speed,
    convolve,
    equalise,
    fade,
    gain,
    harmonics,
    log_uniform,
    pulses,
    resonance_db,
    series,
    shake,
    stretch,
    wander,
    white_noise,
)
from seapam.spec.study import Synthesiser

_USUAL_CALL_S = 1.5  # the longest call that the sounds suit as they are
_LEAST_RATE_HZ = 200  # under it, the shortest of them would have no samples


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


def steady_lines(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Distant machinery or mains hum: a few tones that never stop."""
    time = np.arange(samples, dtype=np.float32) * np.float32(2 * np.pi / rate_hz)
    lines_hz = np.array([log_uniform(rng, 40, 0.4 * rate_hz) for _ in range(rng.integers(1, 7))])
    if rng.random() < 0.5:
        lines_hz = log_uniform(rng, 25, 350) * (1 + rng.choice(8, len(lines_hz), replace=False))
    sound = np.zeros(samples, np.float32)
    for line_hz in lines_hz.tolist():
        sound += log_uniform(rng, 0.15, 1) * np.sin(line_hz * time + rng.uniform(0, 7))
    turns = int(samples / rate_hz * log_uniform(rng, 0.2, 12)) + 2
    return sound * (1 + rng.uniform(0, 0.6) * stretch(white_noise(rng, turns), samples))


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
    impulses = np.diff(np.floor(np.cumsum(per_s / rate_hz, dtype=float)), prepend=-1)
    envelope = fade(samples + 2, 0.1, 0.1)[1:-1]
    return convolve(impulses.astype(np.float32) * envelope, _click(rng, rate_hz))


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


def whistle_along(rng: Generator, pitch_hz: Floats, rate_hz: int) -> Floats:
    """A dolphin's whistle: the fundamental is strongest, and it fades in and out with range."""
    samples = len(pitch_hz)
    levels_db = -np.arange(4) * rng.uniform(5, 30) + rng.normal(0, 2, 4)
    fading = wander(rng, samples, samples / rate_hz * log_uniform(rng, 2, 20))
    edges = fade(samples, log_uniform(rng, 0.01, 0.3), log_uniform(rng, 0.01, 0.3))
    tone = harmonics(rng, pitch_hz, levels_db, rate_hz)
    return tone * gain(rng.uniform(0, 7) * fading) * edges


def vessel(rng: Generator, rate_hz: int) -> Floats:
    """A boat at work: many lines that waver together as the throttle moves, over beating noise."""
    duration_s = log_uniform(rng, 4, 24)
    samples = int(duration_s * rate_hz)
    throttle = log_uniform(rng, 0.001, 0.08) * wander(rng, samples, rng.uniform(0.3, 3))
    throttle += log_uniform(rng, 0.0003, 0.006) * wander(rng, samples, duration_s)
    lines = pulses(rng, log_uniform(rng, 12, 220) * np.exp(throttle), rate_hz, rng.uniform(0, 0.02))
    beat_hz = log_uniform(rng, 0.7, 14) / rate_hz
    beat = gain(rng.uniform(0, 6) * np.sin(np.arange(samples, dtype=np.float32) * (6.3 * beat_hz)))
    noise = white_noise(rng, samples) * beat * (lines.std() * log_uniform(rng, 0.05, 3))
    colour_db = resonance_db(rate_hz, log_uniform(rng, 50, 900), 2, rng.uniform(2, 14))
    colour_db += rng.uniform(2, 8) * wander(rng, 512, log_uniform(rng, 5, 120))
    swell = gain(rng.uniform(0, 5) * wander(rng, samples, duration_s * log_uniform(rng, 0.2, 3)))
    edges = fade(samples, log_uniform(rng, 0.005, 0.5), log_uniform(rng, 0.005, 0.5))
    return equalise(lines + noise, colour_db) * swell * edges


def hum(rng: Generator, rate_hz: int) -> Floats:
    """A strumming cable, a pump or a chorus of fish: steady low lines that come and go."""
    duration_s = log_uniform(rng, 4, 24)
    samples = int(duration_s * rate_hz)
    pitch_hz = log_uniform(rng, 20, 160 if rng.random() < 0.7 else 900)
    sound = np.zeros(samples, np.float32)
    for number in 1 + rng.choice(5, rng.integers(1, 4), replace=False):
        # Two close tones under random envelopes make a line of some width.
        for _ in range(2):
            line_hz = np.full(samples, number * pitch_hz + rng.normal(0, 1.5), np.float32)
            turns = int(duration_s * log_uniform(rng, 0.2, 8)) + 2
            envelope = stretch(white_noise(rng, turns) + rng.uniform(0, 2), samples)
            sound += harmonics(rng, line_hz, rng.normal(0, 4, 1), rate_hz) * envelope
    return sound * fade(samples, log_uniform(rng, 0.005, 0.5), log_uniform(rng, 0.005, 0.5))


def squeaking(rng: Generator, rate_hz: int) -> Floats:
    """A rubbing rope, hinge or fender: scraps of tone that stick and slip about one pitch."""
    usual_hz, scraps = log_uniform(rng, 400, 1100), []
    levels_db = -rng.uniform(2, 15) * np.arange(4)
    longest_s, spread = log_uniform(rng, 0.12, 0.6), rng.uniform(0.05, 0.25)
    for _ in range(int(log_uniform(rng, 2, 25))):
        duration_s = log_uniform(rng, 0.05, longest_s)
        samples = int(duration_s * rate_hz)
        contour = log_uniform(rng, 0.01, 0.15) * wander(rng, samples, 1 + 14 * duration_s)
        contour += log_uniform(rng, 0.003, 0.05) * shake(rng, duration_s, samples)
        tone = harmonics(
            rng, usual_hz * np.exp(contour + rng.normal(0, spread)), levels_db, rate_hz
        )
        scraps.append(tone * gain(5 * wander(rng, samples, 4)) * fade(samples, 0.2, 0.2))
    steps_s = np.array([len(scrap) for scrap in scraps]) / rate_hz
    steps_s += rng.exponential(log_uniform(rng, 0.005, 0.3), len(scraps))
    return series(scraps, np.cumsum(steps_s) - steps_s, rate_hz)


def spin_up(rng: Generator, rate_hz: int) -> Floats:
    """A recorder's disk or a winch: a tone climbs, holds and sinks, amid clatter and a hum."""
    spans = (rate_hz * rng.uniform([0.5, 0.05, 1], [2.5, 4, 5])).astype(int)
    top_hz, samples = log_uniform(rng, 500, 1500), int(spans.sum())
    corners = [0, *np.cumsum(spans)]
    shares = [rng.uniform(0.1, 0.7), 1, 1, rng.uniform(0.1, 0.7)]
    pitch_hz = top_hz * np.interp(np.arange(samples), corners, shares)
    sound = harmonics(rng, pitch_hz, rng.normal([0, -15], 5), rate_hz)
    if rng.random() < 0.7:
        hum_hz = np.full(samples, rng.uniform(55, 125)) * fade(samples, 0.15, 0.1) ** 0.2
        sound += harmonics(rng, hum_hz, rng.normal([0, -20], 6), rate_hz)
        clatter = gain(rng.uniform(1, 8) * wander(rng, samples, rng.uniform(5, 40)))
        sound += white_noise(rng, samples) * clatter * log_uniform(rng, 0.3, 5)
    return sound * fade(samples, 0.01, 0.02)


def long_sweep(rng: Generator, rate_hz: int) -> Floats:
    """Naval or research sonar: exact tones and straight sweeps of seconds, one after another."""
    samples = int(log_uniform(rng, 1, 6) * rate_hz)
    start_hz = log_uniform(rng, 120 if samples > 2.5 * rate_hz else 600, 2500)
    end_hz = start_hz * (1 if rng.random() < 0.35 else log_uniform(rng, 0.75, 1.4))
    hopping, parts = rng.random() < 0.5, []
    for _ in range(rng.integers(1, 4)):
        hop = 1 + rng.normal(0, 0.08)  # drawn even if it is not used
        pitch_hz = np.linspace(start_hz, end_hz, samples) * (hop if hopping else 1)
        parts.append(harmonics(rng, pitch_hz, np.zeros(1), rate_hz) * fade(samples, 0.01, 0.01))
    return np.concatenate(parts)


def bang(rng: Generator, rate_hz: int) -> Floats:
    """An explosion, an airgun, a pile driver or a bump on the hydrophone."""
    samples = int(log_uniform(rng, 0.05, 3) * rate_hz)
    burst = white_noise(rng, samples) * gain(np.linspace(0, -50, samples))
    colour_db = resonance_db(rate_hz, log_uniform(rng, 30, 900), 1.5, rng.uniform(2, 20))
    return equalise(burst, colour_db + rng.uniform(0, 5) * wander(rng, 512, 20))


def _click(rng: Generator, rate_hz: int) -> Floats:
    """One click of up to 3 ms, with unit energy."""
    samples = max(int(log_uniform(rng, 0.0003, 0.003) * rate_hz), 4)
    click = white_noise(rng, samples) * gain(np.linspace(0, -30, samples))
    return np.asarray(click / np.linalg.norm(click), np.float32)


def stock_lookalikes(
    band_hz: tuple[float, float], longest_call_s: float
) -> dict[Synthesiser, float]:
    """Look-alikes for a `Simulator`, with weights: splashes, knocks, clicks, motors and pingers."""
    length_factor = min(max(longest_call_s / _USUAL_CALL_S, 0.3), 5)
    weights = {
        noise_burst: 3,
        knock: 2,
        click_train: 1,
        whine: 2,
        ping: 1,
    }
    return {
        partial(_scaled, make, 2.2 * band_hz[1], length_factor): weight
        for make, weight in weights.items()
    }


def _scaled(
    make: Synthesiser, full_hz: float, length_factor: float, rng: Generator, rate_hz: int
) -> Floats:
    """A stock sound, moved to a study's band and to the length of its calls.

    Its pitch follows the rate that it is made at, and its length the rate that it is played at.
    """
    sound = make(rng, max(_LEAST_RATE_HZ, round(full_hz * length_factor)))
    return at_speed(sound, full_hz / rate_hz)
