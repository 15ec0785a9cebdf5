"""Simulated calls of killer whales, belugas and dolphins, as they sound below 3 kHz."""

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.simulation.animal_sounds.parts import at_random, shares, voice
from seapam.simulation.sea_sounds import whistle_along
from seapam.simulation.synthesis import (
    at_speed,
    gain,
    log_uniform,
    series,
    stretch,
    wander,
)

_POINTS_PER_S = 200  # of a pitch contour


def killer_whale(rng: Generator, rate_hz: int) -> Floats:
    """A killer whale's call: parts with abrupt shifts of pitch, and most energy above 1 kHz."""
    return _pulsed_call(rng, _killer_whale_pitch_hz(rng, rate_hz), rate_hz)


def killer_whale_pod(rng: Generator, rate_hz: int) -> Floats:
    """Several killer whales that repeat a few calls, often amid their clicks."""
    contours = [_killer_whale_pitch_hz(rng, rate_hz) for _ in range(rng.integers(1, 4))]
    repertoire = [_pulsed_call(rng, pitch_hz, rate_hz) for pitch_hz in contours]
    return _social_group(rng, repertoire, rate_hz, log_uniform(rng, 0.25, 1.5))


def belugas(rng: Generator, rate_hz: int) -> Floats:
    """A group of belugas, narwhals or pilot whales: whistles, squawks and buzzes that overlap."""
    makers = [(_whistle, _squawk)[rng.integers(2)] for _ in range(rng.integers(3, 12))]
    repertoire = [make(rng, rate_hz) for make in makers]
    return _social_group(rng, repertoire, rate_hz, log_uniform(rng, 0.6, 4))


def low_whistles(rng: Generator, rate_hz: int) -> Floats:
    """The lowest of dolphins' and pilot whales' whistles."""
    whistles, usual_hz = [], rng.uniform(1300, 2600)
    for _ in range(rng.integers(1, 7)):
        samples = int(log_uniform(rng, 0.15, 3) * rate_hz)
        contour = log_uniform(rng, 0.02, 0.25) * wander(rng, samples, rng.uniform(0.5, 6))
        pitch_hz = usual_hz * np.exp(contour + rng.normal(0, 0.15))
        whistles.append(whistle_along(rng, pitch_hz, rate_hz))
    return series(whistles, np.append(0, rng.uniform(0, 4, len(whistles) - 1)), rate_hz)


def _killer_whale_pitch_hz(rng: Generator, rate_hz: int) -> Floats:
    """The pitch of a call at each sample. Some plunge from a high note to a long low one."""
    if rng.random() < 0.4:
        parts = _plunging_parts(rng)
    else:
        usual, parts = np.log(log_uniform(rng, 550, 1700)), []
        for _ in range(rng.integers(1, 5)):
            time = shares(log_uniform(rng, 0.12, 0.8), _POINTS_PER_S)
            glide = rng.normal(0, 0.25) * (1 - time) ** log_uniform(rng, 1, 6)
            parts.append(usual + rng.normal(0, 0.25) + glide)
        if len(parts) == 1:  # a call in one part is high, or it would be any whale's cry
            parts[0] += max(0, np.log(1000) - np.median(parts[0]))
        if rng.random() < 0.4:  # an opening buzz
            parts.insert(0, np.full(rng.integers(15, 70), np.log(log_uniform(rng, 80, 400))))
    contour = np.concatenate(parts)
    contour += 0.008 * wander(rng, len(contour), 12)
    return np.exp(stretch(contour, len(contour) * rate_hz // _POINTS_PER_S))


def _plunging_parts(rng: Generator) -> list[Floats]:
    """Log pitch, as mammal-eating killer whales call: a brief high note, then a long low one."""
    time = shares(rng.uniform(0.2, 0.6), _POINTS_PER_S)
    high = np.log(log_uniform(rng, 900, 2300)) - rng.uniform(0, 0.8) * (1 - time) ** 5
    duration_s = rng.uniform(0.7, 2.2)
    time = shares(duration_s, _POINTS_PER_S)
    low = np.log(log_uniform(rng, 330, 850)) + rng.uniform(0, 0.9) * (1 - time) ** 14
    low += rng.uniform(-0.1, 0.7) * time ** log_uniform(rng, 0.6, 3)
    if rng.random() < 0.25:
        low += rng.uniform(0.02, 0.08) * time * np.sin(time * duration_s * rng.uniform(25, 60))
    return [high, low]


def _pulsed_call(rng: Generator, pitch_hz: Floats, rate_hz: int) -> Floats:
    """A toothed whale's pulsed call, whose fundamental is seldom its strongest harmonic."""
    peak_hz, slope = log_uniform(rng, 900, 3500), rng.uniform(2, 14)
    call = voice(rng, pitch_hz, rate_hz, peak_hz, slope, rng.uniform(0, 0.02))
    return call * gain(rng.uniform(0, 4) * wander(rng, len(call), 3))


def _whistle(rng: Generator, rate_hz: int) -> Floats:
    """A beluga's whistle: level, swept or wavy, and at times broken into pieces."""
    duration_s = log_uniform(rng, 0.1, 1.6)
    time = shares(duration_s, rate_hz)
    contour = rng.normal(0, 0.25) * time + log_uniform(rng, 0.01, 0.2) * wander(rng, len(time), 2)
    if rng.random() < 0.3:
        contour += rng.uniform(0.02, 0.15) * np.sin(time * duration_s * rng.uniform(20, 90))
    whistle = whistle_along(rng, log_uniform(rng, 650, 2800) * np.exp(contour), rate_hz)
    if rng.random() < 0.25:
        whistle *= np.clip(4 * np.sin(time * duration_s * rng.uniform(20, 70)), 0, 1)
    return whistle


def _squawk(rng: Generator, rate_hz: int) -> Floats:
    """A beluga's pulsed call, from a creak to a squeal."""
    time = shares(log_uniform(rng, 0.1, 1.4), rate_hz)
    contour = rng.normal(0, 0.3) * time + rng.uniform(0, 0.2) * wander(rng, len(time), 2)
    pitch_hz = log_uniform(rng, 40, 1300) * np.exp(contour)
    peak_hz = rng.uniform(1600, 4500)
    return voice(rng, pitch_hz, rate_hz, peak_hz, rng.uniform(5, 20), 0.15 * rng.random() ** 3)


def _social_group(rng: Generator, repertoire: list[Floats], rate_hz: int, per_s: float) -> Floats:
    """Calls from a repertoire at random times, at times with trains of clicks."""
    duration_s = rng.uniform(5, 22)
    chosen = rng.integers(len(repertoire), size=2 + int(per_s * duration_s))
    sounds = [at_speed(repertoire[index], log_uniform(rng, 0.93, 1.07)) for index in chosen]
    for _ in range(rng.choice([0, 2, 5])):
        time = shares(rng.uniform(0.5, 3), rate_hz)
        clicks_per_s = log_uniform(rng, 5, 80) * np.exp(rng.normal(0, 0.6) * time)
        sounds.append(voice(rng, clicks_per_s, rate_hz, 3000, rng.uniform(2, 12), 0.02))
    return at_random(rng, sounds, rate_hz, duration_s)
