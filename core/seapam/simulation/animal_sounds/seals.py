"""Simulated calls of seals, sea lions and walruses."""

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.simulation.animal_sounds.parts import repeated, shares, voice
from seapam.simulation.sea_sounds import whistle_along
from seapam.simulation.synthesis import (
    at_speed,
    equalise,
    fade,
    gain,
    harmonics,
    log_uniform,
    resonance_db,
    series,
    stretch,
    wander,
    white_noise,
)


def barks(rng: Generator, rate_hz: int) -> Floats:
    """A sea lion's barks: short, hoarse, arched and evenly spaced."""
    time = shares(rng.uniform(0.14, 0.38), rate_hz)
    contour = rng.normal(-0.06, 0.08) * (2 * time - 1) ** 2 + rng.normal(0, 0.08) * time
    contour += rng.uniform(0.01, 0.05) * wander(rng, len(time), 5)
    pitch_hz = log_uniform(rng, 180, 650) * np.exp(contour)
    bark = voice(
        rng, pitch_hz, rate_hz, rng.uniform(400, 1200), rng.uniform(4, 14), rng.uniform(0.01, 0.12)
    )
    every_s = len(bark) / rate_hz + rng.uniform(0.12, 0.8)
    return repeated(rng, bark, rate_hz, every_s, rng.uniform(3, 18))


def bearded_seals(rng: Generator, rate_hz: int) -> Floats:
    """Up to 24 s of one male bearded seal's trill, or of several that overlap."""
    count = rng.choice([1, 2, 4], p=(0.45, 0.25, 0.3))
    trills = [_trill(rng, rate_hz) * 10 ** (rng.uniform(-15, 0) / 20) for _ in range(count)]
    starts_s = np.array([rng.uniform(0, 24 - len(trill) / rate_hz) for trill in trills])
    return series(trills, starts_s - starts_s.min(), rate_hz)


def seal_colony(rng: Generator, rate_hz: int) -> Floats:
    """Bearded seals in spring: so many that some are heard only in scraps, or by their moans."""
    groups = [bearded_seals(rng, rate_hz) for _ in range(2)]
    starts_s = np.array([0, rng.uniform(0, 10)])
    return series(groups, starts_s, rate_hz)[-int(rng.uniform(14, 20) * rate_hz) :]


def ross_seal(rng: Generator, rate_hz: int) -> Floats:
    """A Ross seal's siren: a tone that sweeps down and up again, several times without a break."""
    lowest_hz, depth = log_uniform(rng, 110, 1300), rng.uniform(0.7, 1.7)
    sweep_s, turn, sharpness = rng.uniform(0.5, 2), rng.uniform(0.3, 0.7), rng.uniform(0.8, 2)
    time = shares(sweep_s, rate_hz)
    one = depth * np.interp(time, [0, turn, 1], [1, 0, 1]) ** sharpness
    contour = np.tile(one, rng.integers(2, 7))[int(rng.choice([0, turn]) * len(one)) :]
    contour += 0.06 * wander(rng, len(contour), 3)
    siren = whistle_along(rng, lowest_hz * np.exp(contour), rate_hz)
    if rng.random() < 0.5:
        siren *= _throb(rng, len(siren), rate_hz)
    return siren


def weddell_seal(rng: Generator, rate_hz: int) -> Floats:
    """A Weddell seal's long falling trill, or its run of falling chirps that sink and slow down."""
    if rng.random() < 0.4:
        time = shares(rng.uniform(5, 20), rate_hz)
        fall = rng.uniform(1.5, 3.5) * (1 - time) ** rng.uniform(1, 3)
        trill = whistle_along(rng, log_uniform(rng, 60, 400) * np.exp(fall), rate_hz)
        return trill * _throb(rng, len(trill), rate_hz)
    count, sink = int(rng.integers(5, 22)), rng.uniform(0, 2)
    time = shares(log_uniform(rng, 0.06, 0.4), rate_hz)
    pitch_hz = log_uniform(rng, 60, 900) * np.exp(rng.uniform(0.5, 1.6) * (1 - time) ** 2)
    chirp = whistle_along(rng, pitch_hz, rate_hz)
    speeds = np.exp(sink * np.linspace(0.7, 0, count))
    steps_s = log_uniform(rng, 0.12, 0.5) * np.linspace(1, rng.uniform(1, 3), count)
    chirps = [at_speed(chirp, speed) for speed in speeds]
    return series(chirps, np.cumsum(steps_s) - steps_s[0], rate_hz)


def leopard_seal(rng: Generator, rate_hz: int) -> Floats:
    """A leopard or harp seal's trill: a level tone that throbs quickly, often given twice."""
    time = shares(rng.uniform(1.5, 4.5), rate_hz)
    pitch_hz = log_uniform(rng, 170, 2400) * np.exp(rng.normal(0, 0.04) * time)
    tone = harmonics(rng, pitch_hz, np.array([0, -rng.uniform(15, 40)]), rate_hz)
    trill = tone * _throb(rng, len(tone), rate_hz) * fade(len(tone), 0.1, 0.1)
    every_s = len(trill) / rate_hz + rng.uniform(0.1, 1)
    return repeated(rng, trill, rate_hz, every_s, rng.uniform(1, 3))


def ribbon_seal(rng: Generator, rate_hz: int) -> Floats:
    """A ribbon seal's downsweep, through three octaves or more in a second or two."""
    time = shares(rng.uniform(0.8, 3), rate_hz)
    fall = rng.uniform(1.9, 3) * (1 - time) ** rng.uniform(1, 2.2)
    return whistle_along(rng, log_uniform(rng, 80, 300) * np.exp(fall), rate_hz)


def roar(rng: Generator, rate_hz: int) -> Floats:
    """A harbour seal's roar: low noise that swells for seconds, with no pitch."""
    duration_s = rng.uniform(3.5, 12)
    time = shares(duration_s, rate_hz)
    colour_db = resonance_db(rate_hz, log_uniform(rng, 120, 900), 1, rng.uniform(8, 25))
    noise = equalise(white_noise(rng, len(time)), colour_db)
    flutter = gain(rng.uniform(1, 5) * wander(rng, len(time), duration_s * rng.uniform(5, 30)))
    return noise * flutter * fade(len(time), rng.uniform(0.4, 0.9), 0.08)


def walrus(rng: Generator, rate_hz: int) -> Floats:
    """A walrus's song: a run of knocks, and then a note that rings like a bell."""
    time = shares(0.04, rate_hz)
    colour_db = resonance_db(rate_hz, log_uniform(rng, 300, 1800), 1.5, rng.uniform(3, 12))
    tap = equalise(white_noise(rng, len(time)) * gain(-50 * time), colour_db)
    knocks = repeated(rng, tap, rate_hz, log_uniform(rng, 0.08, 0.6), rng.uniform(3, 25))
    time = shares(rng.uniform(0.6, 2.5), rate_hz)
    pitch_hz = np.full(len(time), log_uniform(rng, 350, 1200))
    bell = harmonics(rng, pitch_hz, np.array([0, -15]), rate_hz) * gain(-35 * time)
    return np.concatenate([knocks, bell * np.abs(tap).max() * log_uniform(rng, 0.1, 0.6)])


def _throb(rng: Generator, samples: int, rate_hz: int) -> Floats:
    """An envelope that pulses 12 to 90 times a second, which gives a tone sidebands."""
    per_s = log_uniform(rng, 12, 90) * np.exp(0.05 * wander(rng, samples, 2))
    return 1 + rng.uniform(0.6, 1) * harmonics(rng, per_s, np.array([0, -8]), rate_hz)


def _trill(rng: Generator, rate_hz: int) -> Floats:
    """A warble that sinks from several kHz for up to a minute, or the part of it that is in 20 s.

    It slows and narrows as it sinks, may leap up and start again, and often ends in a moan.
    """
    whole_s, per_s = log_uniform(rng, 5, 60), 200
    time = shares(whole_s, per_s)
    end_hz, start_hz = log_uniform(rng, 200, 800), log_uniform(rng, 1000, 5000)
    left = (1 - time) ** rng.uniform(1, 3)
    contour = np.log(start_hz / end_hz) * left + 0.02 * wander(rng, len(time), whole_s / 4)
    for _ in range(rng.choice([0, 0, 1, 2])):
        since_s = whole_s * (time - rng.uniform(0, 0.7))
        leap = np.clip(since_s / rng.uniform(0.2, 2), 0, 1) * np.exp(-np.abs(since_s) / whole_s * 4)
        contour += rng.uniform(0.2, 0.9) * leap
    pace = log_uniform(rng, 1, 14) * log_uniform(rng, 0.7, 4) ** (left - 0.5)
    turns = 2 * np.pi * np.cumsum(pace * np.exp(0.15 * wander(rng, len(time), 5))) / per_s
    warble = np.sin(turns + rng.uniform(0, 0.9) * np.sin(turns))  # towards a saw's teeth
    depth = log_uniform(rng, 0.015, 0.2) * (left + rng.uniform(0, 0.7))
    depth *= np.clip(1 + rng.uniform(0, 1) * wander(rng, len(time), whole_s / 3), 0, 2)

    kept = min(len(time), int(rng.uniform(9, 19) * per_s))
    to_the_end = kept == len(time) or rng.random() < 0.6
    first = len(time) - kept if to_the_end else rng.integers(len(time) - kept)
    pitch_hz = end_hz * np.exp(contour + depth * warble)[first : first + kept]
    trill = whistle_along(rng, stretch(pitch_hz, kept * rate_hz // per_s), rate_hz)
    if rng.random() < 0.4:  # far off, it comes and goes
        trill *= gain(rng.uniform(3, 8) * wander(rng, len(trill), rng.uniform(3, 15)))
    if not to_the_end or rng.random() < 0.35:
        return trill
    time = shares(rng.uniform(0.7, 3), rate_hz)
    moan_hz = min(end_hz, rng.uniform(230, 450)) * np.exp(-rng.uniform(0.02, 0.3) * time)
    moan = whistle_along(rng, moan_hz, rate_hz) * log_uniform(rng, 0.5, 2)
    return np.concatenate([trill, np.zeros(int(rng.uniform(0, 2) * rate_hz), np.float32), moan])
