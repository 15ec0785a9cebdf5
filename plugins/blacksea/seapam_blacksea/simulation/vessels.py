"""Ships and boats: cavitation that beats with the propeller, and lines from the machinery."""

from itertools import pairwise

import numpy as np
import soxr
from numpy.random import Generator

from seapam import Floats
from seapam.tools.sounds import synthesis
from seapam_blacksea.simulation.shaping import COLOUR_HZ, coloured, held, hump_db, noise, uneven_db

_LINES_RATE_HZ = 6000


def vessel(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """The sound of one ship or small boat, with its echoes."""
    is_small = rng.random() < 0.5
    shaft_hz = synthesis.log_uniform(rng, 6, 45) if is_small else synthesis.log_uniform(rng, 0.9, 6)
    sound = _cavitation(rng, samples, rate_hz, shaft_hz)
    if rng.random() < 0.9:
        slow = _lines(rng, samples * _LINES_RATE_HZ // rate_hz + 1, shaft_hz, is_small)
        lines = soxr.resample(slow, _LINES_RATE_HZ, rate_hz, "LQ")[:samples]
        sound += lines * synthesis.log_uniform(rng, 0.02, 0.45)
    sound = _echoed(rng, sound, rate_hz, is_small)
    peak_hz = (
        synthesis.log_uniform(rng, 80, 1500) if is_small else synthesis.log_uniform(rng, 25, 400)
    )
    colour_db = hump_db(peak_hz, rng.uniform(2, 14), rng.uniform(2.5, 9), rng.uniform(0.3, 2))
    colour_db += uneven_db(rng, rng.uniform(0, 3), 8) + uneven_db(rng, rng.uniform(0, 3), 45)
    swell_db = synthesis.log_uniform(rng, 0.2, 7 if is_small else 1.5) * synthesis.wander(
        rng, 2000, 1.2
    )
    return coloured(sound, colour_db, rate_hz) * held(synthesis.gain(swell_db), samples)


def far_ship(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """A ship many miles off, of which only the lowest lines and ripple are left."""
    corner_hz = synthesis.log_uniform(rng, 50, 220)
    colour_db = -rng.uniform(2, 6) * np.log2(1 + (COLOUR_HZ / corner_hz) ** 2)
    return coloured(vessel(rng, samples, rate_hz), colour_db, rate_hz)


def _cavitation(rng: Generator, samples: int, rate_hz: int, shaft_hz: float) -> Floats:
    """Broadband noise that beats with the propeller's blades."""
    steps = samples * 2000 // rate_hz
    turns = np.cumsum(shaft_hz / 2000 * (1 + 0.005 * synthesis.wander(rng, steps, 3)))
    blades = rng.integers(3, 6)
    sizes = rng.lognormal(0, rng.uniform(0, 0.6), blades)[(turns * blades).astype(int) % blades]
    beat = sizes * np.sin(np.pi * turns * blades) ** (2 * int(synthesis.log_uniform(rng, 1, 12)))
    envelope = 1 + synthesis.log_uniform(rng, 0.04, 2.5) * beat
    sound = noise(rng, samples) * held(envelope / np.sqrt(np.mean(envelope**2)), samples)
    if rng.random() < 0.6:  # bubbles that collapse in bursts, which must not pass for shrimp
        bursts = rng.lognormal(0, rng.uniform(0.3, 0.9), steps // rng.integers(3, 30))
        crackle = noise(rng, samples) * held(held(bursts, steps) * envelope**2, samples)
        colour_db = hump_db(synthesis.log_uniform(rng, 800, 12_000), 6, 0)
        sound += coloured(crackle, colour_db, rate_hz) * synthesis.log_uniform(rng, 0.3, 1.5)
    return sound


def _lines(rng: Generator, samples: int, shaft_hz: float, is_small: bool) -> Floats:
    """Series on the shaft and on an engine's firing, and lone lines of pumps and gears."""
    drift = synthesis.log_uniform(rng, 2e-4, 0.04 if is_small else 0.002) * synthesis.wander(
        rng, samples, 1.5
    )
    times = np.cumsum(1 + drift, dtype=float) / _LINES_RATE_HZ
    lines_hz = [synthesis.log_uniform(rng, 30, 2600) for _ in range(rng.integers(2, 14))]
    for pitch_hz in (shaft_hz * rng.integers(1, 5), synthesis.log_uniform(rng, 6, 65)):
        numbers = np.arange(1, min(70, synthesis.log_uniform(rng, 300, 2000) / pitch_hz))
        lines_hz += rng.permutation(numbers * pitch_hz)[: rng.integers(0, 22)].tolist()
    sound, spread = np.zeros(samples, np.float32), rng.uniform(0.3, 0.9)
    for line_hz in lines_hz:
        phase = ((line_hz * times + rng.random()) % 1).astype(np.float32) * np.float32(2 * np.pi)
        sound += np.sin(phase) * rng.lognormal(0, spread)
    return sound / (sound.std() + 1e-9)


def _echoed(rng: Generator, sound: Floats, rate_hz: int, is_near: bool) -> Floats:
    """Paths by the surface and the bottom. They change as a near boat goes by."""
    longest_s, received = synthesis.log_uniform(rng, 0.004, 0.15), sound.copy()
    strength, pace = (
        synthesis.log_uniform(rng, 0.13, 0.8),
        synthesis.log_uniform(rng, 1e-5, 4e-3 if is_near else 1e-4),
    )
    pieces = np.linspace(0, len(sound), 25).astype(int)
    for _ in range(rng.integers(1, 7)):
        delay, size = rng.uniform(0.03, 1) * longest_s * rate_hz, strength * rng.uniform(-1, 1)
        doubled, change = np.tile(size * sound, 2), pace * rng.uniform(-1, 1)
        for first, stop in pairwise(pieces):
            start = int(first - delay - change * first) % len(sound)
            received[first:stop] += doubled[start : start + stop - first]
    return received
