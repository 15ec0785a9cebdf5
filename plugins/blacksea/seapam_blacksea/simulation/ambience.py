"""What counts as ambient: weather, far shipping, and sounds that are none of the sources."""

import numpy as np
from numpy.random import Generator

from seapam import Floats, Scene
from seapam.tools.sounds import animal_sounds, polar_sounds, sea_sounds, synthesis
from seapam_blacksea.simulation.shaping import (
    coloured,
    excerpt,
    held,
    hump_db,
    noise,
    placed,
    scattered,
    spikes,
    uneven_db,
)


def weather(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Wind and waves, often with rain, the rumble of an ocean's shipping, or flow noise."""
    parts_db = [
        hump_db(synthesis.log_uniform(rng, 150, 900), rng.uniform(0, 5), rng.uniform(3, 7), 1)
    ]
    for probability, lowest_hz, highest_hz, least_db, most_db in (
        (0.25, 2000, 16_000, -22, 8),
        (0.5, 25, 90, 0, 22),
        (0.5, 4, 12, 10, 45),
    ):
        if rng.random() < probability:
            hump = hump_db(
                synthesis.log_uniform(rng, lowest_hz, highest_hz), *rng.uniform(5, 16, 2)
            )
            parts_db.append(hump + rng.uniform(least_db, most_db))
    parts_db.append(np.full_like(parts_db[0], rng.uniform(-45, -12)))  # the recorder's own hiss
    colour_db = 10 * np.log10(sum(10 ** (part / 10) for part in parts_db))
    turns = samples / rate_hz * synthesis.log_uniform(rng, 0.2, 3)
    swell = synthesis.gain(
        synthesis.log_uniform(rng, 0.05, 2.5) * synthesis.wander(rng, 4000, turns)
    )
    gusts = noise(rng, samples) * held(swell, samples)
    return coloured(gusts, colour_db + uneven_db(rng, 1.5, 6), rate_hz)


def rumbles(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Under 60 Hz: blue and fin whales, a strumming mooring, and swell that tugs at it."""
    if rng.random() < 0.5:
        pitch_hz = synthesis.log_uniform(rng, 12, 48) * (
            1 + 0.04 * synthesis.wander(rng, samples, 2)
        )
        sound = synthesis.harmonics(rng, pitch_hz, rng.normal([0, -18, -12], 5), rate_hz)
    else:
        colour_db = hump_db(synthesis.log_uniform(rng, 6, 35), 6, rng.uniform(9, 24))
        sound = coloured(noise(rng, samples), colour_db, rate_hz)
    turns = samples / rate_hz * synthesis.log_uniform(rng, 0.3, 4)
    return sound * synthesis.gain(rng.uniform(2, 10) * synthesis.wander(rng, samples, turns))


def hum(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """The hum or buzz of the mains, or of a recorder's own disk or tape drive."""
    is_mains = rng.random() < 0.6
    pitch_hz = rng.choice([50, 60, 60]) * rng.normal(1, 0.002) if is_mains else rng.uniform(25, 68)
    waver = synthesis.log_uniform(rng, 1e-4, 3e-3 if is_mains else 0.02)
    numbers = 1 + np.arange(int(synthesis.log_uniform(rng, 3, 40 if is_mains else 12)))
    levels_db = rng.normal(-rng.uniform(0, 9) * np.log2(numbers), rng.uniform(2, 8))
    levels_db[1::2] -= rng.choice([0, 20]) * rng.random()
    contour = 1 + waver * synthesis.wander(rng, samples, synthesis.log_uniform(rng, 2, 40))
    return synthesis.harmonics(rng, pitch_hz * contour, levels_db, rate_hz)


def whines(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """A few exact tones, from the recorder's electronics or the instruments beside it."""
    sound = np.zeros(samples, np.float32)
    for _ in range(int(synthesis.log_uniform(rng, 1, 7))):
        pitch_hz = np.full(samples, synthesis.log_uniform(rng, 100, 0.45 * rate_hz))
        sound += synthesis.harmonics(rng, pitch_hz, rng.normal(0, 6, rng.integers(1, 4)), rate_hz)
    return sound


def ticks(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Too few to be shrimp: a tape's crackle, static, or grit that strikes the hydrophone."""
    duration_s = samples / rate_hz
    count = 1 + int(synthesis.log_uniform(rng, 0.3, 3) * duration_s)
    times_s = rng.uniform(0.1, duration_s - 0.1, count)
    track = spikes(times_s, rng.lognormal(0, 0.7, count), samples, rate_hz)
    colour_db = hump_db(synthesis.log_uniform(rng, 500, 10_000), *rng.uniform(0, 9, 2))
    return coloured(track, colour_db, rate_hz)


def ice_and_moorings(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """Ice, airguns, a mooring that knocks, and waves that break with an animal's rhythm."""
    makers = polar_sounds.squeal, polar_sounds.airguns, polar_sounds.strumming, animal_sounds.puffs
    return excerpt(rng, makers[rng.integers(len(makers))](rng, rate_hz), samples)


def pings(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """An echo sounder, a pinger or a sonar: the same exact tone or short sweep, again and again."""
    length = int(synthesis.log_uniform(rng, 0.002, 1.5) * rate_hz)
    start_hz = synthesis.log_uniform(rng, 1000, 0.44 * rate_hz)
    sweep = (
        1
        if rng.random() < 0.6
        else synthesis.log_uniform(rng, 0.85, 1.15 if start_hz > 4000 else 1.5)
    )
    pitch_hz = np.linspace(start_hz, start_hz * sweep, length)
    ping = synthesis.harmonics(rng, pitch_hz, np.zeros(1), rate_hz) * synthesis.fade(
        length, 0.1, 0.1
    )
    gap_s = length / rate_hz + synthesis.log_uniform(rng, 0.2, 4)
    starts_s = np.arange(rng.uniform(0.1, min(gap_s, 3)), samples / rate_hz, gap_s)
    track = placed(((start_s, ping) for start_s in starts_s), samples, rate_hz)
    return synthesis.propagate(rng, track, rate_hz, synthesis.log_uniform(rng, 0.02, 1))[:samples]


def bumps(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """A few splashes, bangs or clanks."""
    make = (sea_sounds.noise_burst, sea_sounds.bang, sea_sounds.knock)[rng.integers(3)]
    return scattered(
        rng, lambda: make(rng, rate_hz), synthesis.log_uniform(rng, 0.5, 3), samples, rate_hz
    )


def recolour(rng: Generator, scene: Scene) -> None:
    """An augmentation: the scene through a hydrophone with another frequency response."""
    colour_db = uneven_db(rng, rng.uniform(1, 4), 4)
    scene.samples = coloured(scene.samples, colour_db, scene.rate_hz) * scene.samples.std()


def add_wind(rng: Generator, scene: Scene) -> None:
    """Simulated weather, well under the recording's own noise."""
    scene.add_noise(weather(rng, len(scene.samples), scene.rate_hz), rng.uniform(-20, -5))
