"""Simulated sounds that draw lines in the whistles' band, and are not whistles."""

import numpy as np
from numpy.random import Generator

from seapam import Floats, Synthesiser
from seapam.tools.sounds import sea_sounds, synthesis


def _exact(rng: Generator, pitch_hz: Floats, rate_hz: int) -> Floats:
    """A transducer's tone: level, with hard edges, and harmonics if it is overdriven."""
    levels_db = np.zeros(1)
    if rng.random() < 0.4:
        levels_db = rng.normal(0, 5, 5) - rng.uniform(5, 35) * (np.arange(5) > 0)
    edge = min(synthesis.log_uniform(rng, 0.0003, 0.012) * rate_hz / len(pitch_hz), 0.5)
    return synthesis.harmonics(rng, pitch_hz, levels_db, rate_hz) * synthesis.fade(
        len(pitch_hz), edge, edge
    )


def _repeated(rng: Generator, sound: Floats, rate_hz: int) -> Floats:
    period = np.pad(sound, (0, int(synthesis.log_uniform(rng, 0.03, 2) * rate_hz)))
    times = int(rng.choice([0, 3.5]) * rate_hz / len(period))
    return np.concatenate([np.tile(period, times), sound])


def _pinger(rng: Generator, rate_hz: int) -> Floats:
    """Net pingers, beacons and echosounders: one exact tone, again and again."""
    pitch_hz = rng.uniform(2000, 22_000) if rng.random() < 0.6 else rng.uniform(8000, 13_000)
    samples = int(synthesis.log_uniform(rng, 0.004, 1.5) * rate_hz)
    return _repeated(rng, _exact(rng, np.full(samples, pitch_hz), rate_hz), rate_hz)


def _chirp(rng: Generator, rate_hz: int) -> Floats:
    """A sub-bottom profiler or an echosounder's sweep, briefer than a whistle."""
    start_hz = synthesis.log_uniform(rng, 1500, 18_000)
    ends_hz = np.array([start_hz, start_hz * synthesis.log_uniform(rng, 1.1, 2.5)])[
        :: rng.choice([1, -1])
    ]
    pitch_hz = synthesis.stretch(ends_hz, int(synthesis.log_uniform(rng, 0.005, 0.07) * rate_hz))
    return _repeated(rng, _exact(rng, pitch_hz, rate_hz), rate_hz)


def _modem(rng: Generator, rate_hz: int) -> Floats:
    """Modems, releases and deterrents: exact tones that hop."""
    middle_hz, spread = rng.uniform(5000, 18_000), rng.uniform(0.03, 0.3)
    symbol_s = synthesis.log_uniform(rng, 0.005, 0.25)
    count = 2 + int(synthesis.log_uniform(rng, 0.2, 2) / symbol_s)
    notes_hz = middle_hz * (1 + spread * rng.uniform(-1, 1, count))
    pitch_hz = np.repeat(notes_hz, int(symbol_s * rate_hz))
    gate = np.arange(len(pitch_hz)) / int(symbol_s * rate_hz) % 1 < rng.choice([1, 0.7, 0.3])
    return _exact(rng, pitch_hz, rate_hz) * gate


def _sonar(rng: Generator, rate_hz: int) -> Floats:
    """Naval sonar: straight sweeps and tones, lower or slower than a straight whistle."""
    slow = rng.random() < 0.4
    duration_s = rng.uniform(1.6, 4) if slow else synthesis.log_uniform(rng, 0.1, 1.6)
    start_hz = synthesis.log_uniform(rng, 1200, 8000 if slow else 4000)
    parts = []
    for _ in range(1 if slow else rng.integers(1, 4)):
        sweep = rng.choice([1, synthesis.log_uniform(rng, 0.75, 1.35)], p=(0.25, 0.75))
        pitch_hz = np.linspace(1, sweep, int(duration_s * rate_hz)) ** rng.choice([1, -1])
        parts.append(_exact(rng, start_hz * rng.uniform(0.9, 1.1) * pitch_hz, rate_hz))
    return np.concatenate(parts)


def _machine(rng: Generator, rate_hz: int) -> Floats:
    """Gears, singing propellers and tape flutter: long lines that barely move, but come and go."""
    duration_s = rng.uniform(2, 5)
    samples = int(duration_s * rate_hz)
    drift = synthesis.log_uniform(rng, 0.0001, 0.012) * synthesis.wander(
        rng, samples, rng.uniform(0.5, 4)
    )
    drift += synthesis.log_uniform(rng, 0.0001, 0.003) * synthesis.wander(
        rng, samples, rng.uniform(8, 80)
    )
    pitch_hz = synthesis.log_uniform(rng, 700, 18_000) * np.exp(drift)
    tone = synthesis.harmonics(rng, pitch_hz, rng.uniform(-25, 0, rng.integers(1, 6)), rate_hz)
    swell = synthesis.wander(rng, samples, duration_s * synthesis.log_uniform(rng, 0.7, 15))
    return tone * synthesis.gain(rng.uniform(0, 7) * swell) * synthesis.fade(samples, 0.1, 0.1)


def _voiced(
    rng: Generator, pitch_hz: Floats, levels_db: Floats, rate_hz: int, rough: float
) -> Floats:
    samples = len(pitch_hz)
    if rng.random() < rough:
        shake = synthesis.shake(rng, samples / rate_hz, samples)
        pitch_hz = pitch_hz * (1 + synthesis.log_uniform(rng, 0.003, 0.05) * shake)
    swell = synthesis.gain(rng.uniform(0, 4) * synthesis.wander(rng, samples, rng.uniform(1, 8)))
    edges = synthesis.fade(samples, rng.uniform(0.02, 0.3), rng.uniform(0.02, 0.3))
    return synthesis.harmonics(rng, pitch_hz, levels_db, rate_hz) * swell * edges


def _moan(rng: Generator, rate_hz: int, low_hz: float, high_hz: float) -> Floats:
    samples = int(synthesis.log_uniform(rng, 0.15, 1.8) * rate_hz)
    contour = synthesis.log_uniform(rng, 0.01, 0.25) * synthesis.wander(
        rng, samples, rng.uniform(0.4, 4)
    )
    contour += rng.normal(0, 0.25) * np.linspace(-1, 1, samples, dtype=np.float32)
    if rng.random() < 0.25:
        contour[rng.integers(samples) :] += rng.normal(0, 0.2)
    pitch_hz = synthesis.log_uniform(rng, low_hz, high_hz) * np.exp(contour - contour.mean())
    count = rng.integers(2, 16)
    levels_db = -rng.uniform(0.3, 6) * np.arange(count) + rng.normal(0, 5, count)
    levels_db[0] = max(levels_db[0], levels_db.max() - 6)
    return _voiced(rng, pitch_hz, levels_db, rate_hz, 0.4)


def _song(rng: Generator, rate_hz: int) -> Floats:
    """Humpbacks, seals and killer whales' pulsed calls. High squeaks come among lower units."""
    units = [_moan(rng, rate_hz, 250, 1800)]
    if rng.random() < 0.35:
        units += [_moan(rng, rate_hz, 1500, 3600) for _ in range(rng.integers(1, 3))]
    pause = int(rng.uniform(0.02, 0.5) * rate_hz)
    return np.concatenate([np.pad(unit / unit.std(), (0, pause)) for unit in units])


def _squeak(rng: Generator, rate_hz: int) -> Floats:
    """A manatee: short, low, level or arched, with harmonics as strong as its fundamental."""
    samples = int(np.clip(rng.lognormal(np.log(0.27), 0.4), 0.09, 0.7) * rate_hz)
    time = np.linspace(-1, 1, samples, dtype=np.float32)
    contour = -synthesis.log_uniform(rng, 0.02, 0.4) * np.abs(time) ** rng.uniform(2, 6)
    contour += rng.normal(0, 0.04) * time + rng.uniform(0, 0.02) * synthesis.wander(rng, samples, 5)
    if rng.random() < 0.25:
        contour[rng.integers(samples) :] += rng.normal(0, 0.12)
    levels_db = -rng.uniform(1, 7) * np.arange(9) + rng.normal(0, 3.5, 9)
    levels_db[0] = levels_db[1] - rng.uniform(-4, 18)
    pitch_hz = synthesis.log_uniform(rng, 1700, 4800) * np.exp(contour)
    return _voiced(rng, pitch_hz, levels_db, rate_hz, 0.4)


def _buzz(rng: Generator, rate_hz: int) -> Floats:
    """A dolphin's burst pulse: clicks so fast that they show as a stack of lines."""
    samples = int(synthesis.log_uniform(rng, 0.08, 1.2) * rate_hz)
    change = rng.uniform(0.02, 0.4) * synthesis.wander(rng, samples, rng.uniform(0.5, 3))
    cycles = np.cumsum(
        synthesis.log_uniform(rng, 150, 1400) * np.exp(change) / rate_hz, dtype=float
    )
    clicks = np.maximum(np.cos(2 * np.pi * (cycles % 1).astype(np.float32)), 0) ** 400
    colour_db = np.linspace(-rng.uniform(0, 30), 0, 32) + 5 * synthesis.wander(rng, 32, 4)
    return synthesis.equalise(clicks * synthesis.fade(samples, 0.1, 0.1), colour_db)


def _hiss(rng: Generator, rate_hz: int) -> Floats:
    """Noise in a band: a far ping's reverberation, a resonance, or a codec switching a band on."""
    samples = int(synthesis.log_uniform(rng, 0.05, 2) * rate_hz)
    apart_hz = np.abs(np.linspace(0, rate_hz / 2, 512) - rng.uniform(1500, 21_000))
    flanks_db = np.clip(apart_hz - synthesis.log_uniform(rng, 120, 2000), 0, None) / rng.uniform(
        3, 40
    )
    noise = synthesis.equalise(synthesis.white_noise(rng, samples), -np.minimum(flanks_db, 90))
    return noise * synthesis.fade(
        samples, *(synthesis.log_uniform(rng, 0.005, 0.9) for _ in range(2))
    )


LOOKALIKES: dict[Synthesiser, float] = {
    _pinger: 3,
    _chirp: 1.2,
    _modem: 0.8,
    _sonar: 2,
    _machine: 2,
    _song: 3.5,
    _squeak: 2.5,
    _buzz: 2,
    _hiss: 1.2,
    sea_sounds.click_train: 2.5,
    sea_sounds.noise_burst: 1.5,
    sea_sounds.knock: 1.5,
}
STEADY = (_pinger, _sonar, _machine)
TONAL = (*STEADY, _modem, _song, _squeak)
ELSEWHERE = (_modem, _sonar, _song, _squeak)
