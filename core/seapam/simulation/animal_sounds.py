"""Simulated sounds below 3 kHz that pass for a whale's: other whales, seals, fish and waves."""

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.simulation.sea_sounds import whistle_along
from seapam.simulation.synthesis import (
    equalise,
    fade,
    gain,
    log_uniform,
    pulses,
    resonance_db,
    series,
    stretch,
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


def clicks(rng: Generator, rate_hz: int) -> Floats:
    """The regular clicks of a sperm whale, an echo sounder or a tapping shackle."""
    colour_db = resonance_db(rate_hz, log_uniform(rng, 300, 3000), 1, rng.uniform(2, 15))
    samples = rate_hz // 20
    click = white_noise(rng, samples) * gain(np.linspace(0, -rng.uniform(40, 300), samples))
    every_s = log_uniform(rng, 0.1, 2)
    count = 1 + rng.uniform(2, 20) / every_s
    return repeated(rng, equalise(click, colour_db), rate_hz, every_s, count)


def chorus(rng: Generator, rate_hz: int) -> Floats:
    """A chorus of so many fish that they make a flickering band of noise."""
    duration_s = rng.uniform(6, 24)
    samples = int(duration_s * rate_hz)
    flicker = white_noise(rng, int(duration_s * log_uniform(rng, 2, 25)))
    noise = white_noise(rng, samples) * stretch(gain(rng.uniform(2, 7) * flicker), samples)
    colour_db = resonance_db(rate_hz, log_uniform(rng, 80, 1500), 0.4, rng.uniform(10, 50))
    return equalise(noise, colour_db) * fade(samples, 0.1, 0.1)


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


def killer_whale(rng: Generator, rate_hz: int) -> Floats:
    """A killer whale's call: parts with abrupt shifts of pitch, and most energy above 1 kHz."""
    duration_s, usual_hz = rng.uniform(0.5, 1.8), log_uniform(rng, 480, 1700)
    parts = []
    for _ in range(rng.integers(1, 5)):
        time = np.linspace(0, 1, rng.integers(15, 100))
        glide = rng.normal(0, 0.25) * (1 - time) ** log_uniform(rng, 1, 6)
        parts.append(rng.normal(0, 0.25) + glide)
    if rng.random() < 0.4:  # an opening buzz
        parts.insert(0, np.full(rng.integers(8, 30), -rng.uniform(1, 2.2)))
    pitch_hz = usual_hz * np.exp(stretch(np.concatenate(parts), int(duration_s * rate_hz)))
    return voice(
        rng, pitch_hz, rate_hz, rng.uniform(1100, 3500), rng.uniform(4, 14), rng.uniform(0, 0.02)
    )


def low_whistles(rng: Generator, rate_hz: int) -> Floats:
    """The lowest of dolphins' and pilot whales' whistles."""
    whistles, usual_hz = [], rng.uniform(1300, 2600)
    for _ in range(rng.integers(1, 7)):
        samples = int(log_uniform(rng, 0.15, 3) * rate_hz)
        contour = log_uniform(rng, 0.02, 0.25) * wander(rng, samples, rng.uniform(0.5, 6))
        pitch_hz = usual_hz * np.exp(contour + rng.normal(0, 0.15))
        whistles.append(whistle_along(rng, pitch_hz, rate_hz))
    return series(whistles, np.append(0, rng.uniform(0, 4, len(whistles) - 1)), rate_hz)


def bearded_seals(rng: Generator, rate_hz: int) -> Floats:
    """Up to 24 s of one male bearded seal's trill, or of several that overlap."""
    count = rng.choice([1, 2, 4], p=(0.45, 0.25, 0.3))
    trills = [_trill(rng, rate_hz) * 10 ** (rng.uniform(-15, 0) / 20) for _ in range(count)]
    starts_s = np.array([rng.uniform(0, 24 - len(trill) / rate_hz) for trill in trills])
    return series(trills, starts_s - starts_s.min(), rate_hz)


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
