"""Simulated bowhead calls and song units, and the sounds that share their band.

No recording stands behind them. The kinds are those of published repertoires (Clark and Johnson
1984; Cummings and Holliday 1987; Stafford and others 2008), and every range is drawn wider than
they report.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from seapam import Floats, Synthesiser
from seapam.tools.sounds import animal_sounds, polar_sounds, sea_sounds, synthesis

_TIME = np.linspace(0, 1, 400)


class _CallShape(NamedTuple):
    """A call's length, pitch contour and roughness."""

    duration_s: float
    pitch_hz: Floats  # at each of `_TIME`
    roughness: float = 0  # from a clean tone, 0, to a growl, 1


def call(rng: Generator, rate_hz: int) -> Floats:
    """One simulated call or song unit, of a random kind."""
    shares = np.array(list(_KINDS.values()))
    shape = list(_KINDS)[rng.choice(len(shares), p=shares / shares.sum())](rng)
    sound = _voiced(rng, shape, rate_hz)
    if rng.random() < 0.12:  # a second voice, with a tune of its own
        other = (_song_sweep if np.median(shape.pitch_hz) < 350 else _inflected)(rng)
        second = _voiced(rng, other._replace(duration_s=shape.duration_s), rate_hz)
        sound += second * synthesis.log_uniform(rng, 0.2, 1.5)
    if rng.random() < 0.25:
        sound = synthesis.dispersed(rng, sound, rate_hz)
        energy = np.cumsum(sound**2, dtype=float)
        sound = sound[: np.searchsorted(energy, 0.999 * energy[-1]) + 1]
    return np.asarray(sound, np.float32)


def call_or_roar(rng: Generator, rate_hz: int) -> Floats:
    """As `call`, but at times a hoarse, level one, which is the hardest to tell from a boat."""
    if rng.random() > 0.08:
        return call(rng, rate_hz)
    contour = synthesis.log_uniform(rng, 0.03, 0.15) * synthesis.wander(
        rng, len(_TIME), rng.uniform(1, 5)
    )
    pitch_hz = synthesis.log_uniform(rng, 50, 600) * np.exp(contour)
    return _voiced(rng, _CallShape(rng.uniform(1.2, 4.5), pitch_hz, rng.uniform(0.4, 1)), rate_hz)


def _voiced(rng: Generator, shape: _CallShape, rate_hz: int) -> Floats:
    """The samples of a call of this shape, at unit level."""
    duration_s, pitch_hz, roughness = shape
    samples = int(duration_s * rate_hz)
    waver = synthesis.log_uniform(rng, 0.003, 0.03) * synthesis.wander(
        rng, len(_TIME), 2 + 5 * duration_s
    )
    usual_hz = float(np.median(pitch_hz))
    pitch_hz = synthesis.stretch(np.minimum(pitch_hz * np.exp(waver), 0.45 * rate_hz), samples)
    if not roughness and rng.random() < 0.55:  # the fundamental leads, wherever it goes
        levels_db = rng.normal(0, 4, 6) - synthesis.log_uniform(rng, 4, 30) * np.arange(6)
        sound = synthesis.harmonics(rng, pitch_hz, levels_db, rate_hz)
    else:
        sound = synthesis.pulses(rng, pitch_hz, rate_hz, 0.15 * roughness**2)
        sound += synthesis.white_noise(rng, samples) * (
            rng.uniform(0, 1) * roughness**2 * sound.std()
        )
        peak_hz = max(usual_hz, synthesis.log_uniform(rng, 80, 1200 if roughness else 500))
        colour_db = synthesis.resonance_db(rate_hz, peak_hz, 1, synthesis.log_uniform(rng, 4, 22))
        colour_db += rng.uniform(1, 6) * synthesis.wander(
            rng, 512, rate_hz / rng.uniform(200, 1200)
        )
        sound = synthesis.equalise(sound, colour_db)
    if rng.random() < 0.2:  # a pulsed tone, which shows sidebands
        per_s = synthesis.log_uniform(rng, 12, 90) * np.exp(
            0.15 * synthesis.wander(rng, samples, 2)
        )
        depth = np.clip(0.7 + synthesis.wander(rng, samples, 1.5), 0, 1)
        sound = sound * (1 + depth * synthesis.harmonics(rng, per_s, np.array([0, -7]), rate_hz))
    swell = rng.uniform(0.5, 4) * synthesis.wander(rng, samples, rng.uniform(1, 3 + 3 * duration_s))
    edges = synthesis.fade(
        samples, synthesis.log_uniform(rng, 0.03, 0.4), synthesis.log_uniform(rng, 0.03, 0.4)
    )
    sound = sound * synthesis.gain(swell) * edges
    return sound / (sound.std() + 1e-30)


def _low_hz(rng: Generator) -> float:
    """The middle of a simple call: mostly from 70 to 400 Hz, at times a high call."""
    return synthesis.log_uniform(rng, *((70, 400) if rng.random() < 0.8 else (350, 900)))


def _about(usual_hz: float, contour: Floats) -> Floats:
    """A contour in log pitch, as Hz. No bowhead goes much under 45 Hz."""
    pitch_hz = usual_hz * np.exp(contour - np.median(contour))
    return pitch_hz * max(1, 45 / pitch_hz.min())


def _upsweep(rng: Generator) -> _CallShape:
    rise = synthesis.log_uniform(rng, 0.2, 1.3) * _TIME ** synthesis.log_uniform(rng, 0.6, 3.5)
    return _CallShape(synthesis.log_uniform(rng, 0.4, 2.4), _about(_low_hz(rng), rise))


def _downsweep(rng: Generator) -> _CallShape:
    bend = synthesis.log_uniform(rng, 0.5, 2.5)
    fall = (1 - _TIME) ** bend if rng.random() < 0.6 else 1 - _TIME**bend
    pitch_hz = _about(max(_low_hz(rng), 90), synthesis.log_uniform(rng, 0.2, 1.2) * fall)
    return _CallShape(synthesis.log_uniform(rng, 0.45, 3), pitch_hz)


def _constant(rng: Generator) -> _CallShape:
    """Level, but for a drift and scooped ends."""
    contour = rng.normal(0, 0.08) * _TIME + 0.02 * synthesis.wander(rng, len(_TIME), 2)
    for end in (_TIME, 1 - _TIME):
        contour += rng.normal(-0.03, 0.12) * end ** synthesis.log_uniform(rng, 3, 15)
    return _CallShape(synthesis.log_uniform(rng, 0.7, 4), _about(max(_low_hz(rng), 100), contour))


def _inflected(rng: Generator) -> _CallShape:
    """An arch, a trough, or a tune that turns several times."""
    turns = rng.uniform(0.7, 1.2) if rng.random() < 0.6 else rng.uniform(1.2, 5)
    wave = np.sin(np.pi * turns * _TIME ** synthesis.log_uniform(rng, 0.6, 1.7)) * rng.choice(
        [-1, 1]
    )
    contour = synthesis.log_uniform(rng, 0.1, 0.8) / max(turns, 1) ** 0.5 * wave
    contour += rng.normal(0, 0.25) * _TIME
    return _CallShape(
        synthesis.log_uniform(rng, 0.5, 2.6) * turns**0.4, _about(_low_hz(rng), contour)
    )


def _complex(rng: Generator) -> _CallShape:
    """A growl, a roar or a trumpeting, whose pulses speed up and slow down."""
    contour = synthesis.log_uniform(rng, 0.1, 0.6) * synthesis.wander(
        rng, len(_TIME), rng.uniform(0.7, 4)
    )
    pitch_hz = synthesis.log_uniform(rng, 35, 400) * np.exp(contour)
    return _CallShape(synthesis.log_uniform(rng, 0.6, 5), pitch_hz, rng.uniform(0.1, 1))


def _song_sweep(rng: Generator) -> _CallShape:
    """A cry or a scream that glides and swoops over as much as three octaves."""
    contour = rng.normal(-0.15, 0.65) * _TIME ** synthesis.log_uniform(rng, 0.4, 2.5)
    contour += synthesis.log_uniform(rng, 0.05, 0.45) * synthesis.wander(
        rng, len(_TIME), rng.uniform(0.7, 5)
    )
    if rng.random() < 0.2:
        contour[rng.integers(40, 360) :] += rng.normal(0, 0.3)
    pitch_hz = _about(synthesis.log_uniform(rng, 280, 2200), contour)
    return _CallShape(
        synthesis.log_uniform(rng, 0.4, 4), pitch_hz, rng.choice([0, 0, 0.7 * rng.random()])
    )


def _song_warble(rng: Generator) -> _CallShape:
    """Wide, uneven swings: slower and briefer than a bearded seal's trill."""
    duration_s = synthesis.log_uniform(rng, 1, 5)
    turns = 2 + duration_s * synthesis.log_uniform(rng, 1, 5)
    contour = synthesis.log_uniform(rng, 0.1, 0.45) * synthesis.wander(rng, len(_TIME), turns)
    contour += rng.normal(0, 0.4) * _TIME
    return _CallShape(duration_s, _about(synthesis.log_uniform(rng, 150, 1400), contour))


def _song_moan(rng: Generator) -> _CallShape:
    """Long and rich: it swoops down, or up and down, and then holds a low note."""
    swoop = np.exp(-(((_TIME - rng.uniform(-0.2, 0.4)) / rng.uniform(0.12, 0.5)) ** 2))
    contour = rng.uniform(0.3, 1.6) * swoop + rng.normal(-0.1, 0.2) * _TIME
    contour = contour[:: rng.choice([1, 1, 1, -1])]
    pitch_hz = _about(synthesis.log_uniform(rng, 80, 500), contour)
    return _CallShape(
        synthesis.log_uniform(rng, 1.2, 6), pitch_hz, rng.choice([0, 0.6 * rng.random()])
    )


_KINDS: dict[Callable[[Generator], _CallShape], float] = {
    _upsweep: 3,
    _downsweep: 2.5,
    _constant: 1.8,
    _inflected: 3,
    _complex: 2,
    _song_sweep: 2.8,
    _song_warble: 1,
    _song_moan: 1.5,
}

LOOKALIKES: dict[Synthesiser, float] = {
    animal_sounds.bearded_seals: 6,
    polar_sounds.creak: 1.5,
    polar_sounds.squeal: 1.8,
    polar_sounds.airguns: 1.5,
    polar_sounds.strumming: 1,
    animal_sounds.rorqual: 1.5,
    animal_sounds.thumps: 1.3,
    animal_sounds.drumming: 1.8,
    animal_sounds.grouper: 0.7,
    animal_sounds.boatwhistle: 0.6,
    animal_sounds.rasp: 0.5,
    animal_sounds.clicks: 0.7,
    animal_sounds.chorus: 0.6,
    animal_sounds.puffs: 2,
    animal_sounds.barks: 1,
    animal_sounds.killer_whale: 0.5,
    animal_sounds.low_whistles: 0.6,
    sea_sounds.vessel: 2.5,
    sea_sounds.hum: 1.5,
    sea_sounds.squeaking: 1.2,
    sea_sounds.spin_up: 0.7,
    sea_sounds.long_sweep: 0.8,
    sea_sounds.ping: 0.6,
    sea_sounds.noise_burst: 0.8,
}
