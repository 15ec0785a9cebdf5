"""Simulated humpback song units and social calls, and the sounds that share their band.

Each is a train of pulses, slow enough to rattle or fast enough to be a tone, shaped by a few
resonances. The kinds and their ranges follow spectrograms of the training recordings. Brief level
grunts are left out: a fish makes the same.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from seapam import Floats, Synthesiser
from seapam.tools.sounds import LOW_FREQUENCY_LOOKALIKES, animal_sounds, synthesis

log_uniform, wander = synthesis.log_uniform, synthesis.wander

_TIME = np.linspace(0, 1, 200)
_WHUP_SHARE = 0.1

Shape = tuple[float, Floats, float]
"""A call's length in seconds, its pitch in Hz at each of `_TIME`, and its roughness from 0 to 1."""


def call(rng: Generator, rate_hz: int) -> Floats:
    """One simulated call or song unit, of a random kind."""
    if rng.random() < _WHUP_SHARE:
        return _whup(rng, rate_hz)
    shares = np.array(list(_KINDS.values()))
    kind = list(_KINDS)[rng.choice(len(shares), p=shares / shares.sum())]
    duration_s, pitch_hz, roughness = kind(rng)
    samples = int(duration_s * rate_hz)
    waver = log_uniform(rng, 0.003, 0.03) * wander(rng, len(_TIME), 2 + 6 * duration_s)
    pitch_hz = synthesis.stretch(pitch_hz * np.exp(waver), samples)
    if roughness < 0.3 and pitch_hz.min() > 60 and rng.random() < 0.35:
        sound = _clear(rng, pitch_hz, rate_hz)
    else:
        sound = _resonant(rng, pitch_hz, roughness, rate_hz)
    swell_db = rng.uniform(0.5, 3.5) * wander(rng, samples, rng.uniform(1, 3 + 4 * duration_s))
    edges = synthesis.fade(samples, log_uniform(rng, 0.03, 0.4), log_uniform(rng, 0.03, 0.4))
    return np.asarray(sound * synthesis.gain(swell_db) * edges, np.float32)


def hard_call(rng: Generator, rate_hz: int) -> Floats:
    """Any call, but more often a whup, which is like a fish, or a warble, which is like a seal."""
    make = (call, _whup, _warble)[rng.choice(3, p=(0.82, 0.1, 0.08))]
    return make(rng, rate_hz)


def _warble(rng: Generator, rate_hz: int) -> Floats:
    """A long, high song unit that rises and falls in arches, at times over a lower voice."""
    duration_s = rng.uniform(1.8, 5)
    time = animal_sounds.shares(duration_s, rate_hz)
    cycles = time * duration_s * log_uniform(rng, 0.6, 3) + 0.3 * wander(rng, len(time), 3)
    arches = np.abs(np.sin(np.pi * cycles))
    contour = log_uniform(rng, 0.02, 0.2) * arches + rng.normal(-0.08, 0.1) * time
    contour += 0.02 * wander(rng, len(time), 3 * duration_s)
    sound = _clear(rng, log_uniform(rng, 550, 1300) * np.exp(contour), rate_hz)
    if rng.random() < 0.5:
        lower_hz = rng.uniform(150, 450) * np.exp(contour * rng.uniform(-1, 1))
        sound += log_uniform(rng, 0.2, 1) * _clear(rng, lower_hz, rate_hz)
    sound *= synthesis.gain(rng.uniform(0, 18) * arches) * synthesis.fade(len(time), 0.1, 0.2)
    return np.asarray(sound, np.float32)


def _whup(rng: Generator, rate_hz: int) -> Floats:
    """The commonest social call: a low growl that ends in a quick, loud upsweep."""
    growl_hz = log_uniform(rng, 40, 130)
    time = animal_sounds.shares(log_uniform(rng, 0.25, 1.1), rate_hz)
    contour = rng.uniform(0, 0.4) * (1 - time) ** 4 + 0.05 * wander(rng, len(time), 4)
    peak_hz, slope = growl_hz * rng.uniform(1, 2), rng.uniform(6, 18)
    jitter = log_uniform(rng, 0.02, 0.3)
    growl = animal_sounds.voice(rng, growl_hz * np.exp(contour), rate_hz, peak_hz, slope, jitter)
    time = animal_sounds.shares(log_uniform(rng, 0.1, 0.35), rate_hz)
    sweep_hz = growl_hz * np.exp(rng.uniform(0.8, 1.9) * time ** rng.uniform(1, 2))
    sweep = _clear(rng, sweep_hz, rate_hz) * synthesis.fade(len(time), 0.3, 0.2)
    sweep *= log_uniform(rng, 0.6, 2.5) * growl.std() / sweep.std()
    sweep_s = (len(growl) - 0.4 * len(sweep)) / rate_hz
    return synthesis.series([growl, sweep], np.array([0, sweep_s]), rate_hz)


def _clear(rng: Generator, pitch_hz: Floats, rate_hz: int) -> Floats:
    """A tone whose fundamental leads, wherever it goes."""
    levels_db = rng.normal(0, 3, 8) - log_uniform(rng, 4, 25) * np.log2(np.arange(1, 9))
    return synthesis.harmonics(rng, pitch_hz, levels_db, rate_hz)


def _resonant(rng: Generator, pitch_hz: Floats, roughness: float, rate_hz: int) -> Floats:
    """Pulses and breath, through resonances that move during the call."""
    samples = len(pitch_hz)
    sound = synthesis.pulses(rng, pitch_hz, rate_hz, 0.12 * roughness**2)
    if rng.random() < 0.15:  # subharmonics, for part of the call
        part = np.clip(3 * wander(rng, samples, 2), 0, 1)
        sound += rng.uniform(0.2, 0.8) * part * synthesis.pulses(rng, pitch_hz / 2, rate_hz)
    breath = log_uniform(rng, 0.005, 0.1) + rng.uniform(0, 0.8) * roughness**2
    sound += synthesis.white_noise(rng, samples) * (breath * sound.std())
    first_db, last_db = _timbres_db(rng, float(np.median(pitch_hz)), rate_hz)
    first, last = synthesis.equalise(sound, first_db), synthesis.equalise(sound, last_db)
    blend = np.clip(0.5 + 0.5 * wander(rng, samples, 1.5), 0, 1)
    return blend * first + (1 - blend) * last


def _timbres_db(rng: Generator, pitch_hz: float, rate_hz: int) -> tuple[Floats, Floats]:
    """The levels by frequency between which a call's resonances move."""
    peak_hz = max(pitch_hz, log_uniform(rng, 110, 1100))
    if rng.random() < 0.2:  # nearly a pure tone
        peak_hz = max(pitch_hz, 90)
    slope = log_uniform(rng, 3, 20)
    ripple_db = rng.uniform(1, 6) * wander(rng, 512, rate_hz / rng.uniform(200, 1200))
    first_db, last_db = (
        synthesis.resonance_db(rate_hz, peak_hz * rng.uniform(0.8, 1.25), 1, slope) + ripple_db
        for _ in range(2)
    )
    return first_db, last_db + 3 * wander(rng, 512, rate_hz / 500)


def _melody(rng: Generator, depth: float) -> Floats:
    """Log pitch: a slope, an arch, scooped ends, and at times a jump or a trill."""
    contour = rng.normal(0, depth) * (_TIME - 0.5)
    contour -= rng.normal(0.3, 0.6) * depth * (2 * _TIME - 1) ** 2
    contour += rng.uniform(0, 0.35) * depth * wander(rng, 200, rng.uniform(1, 6))
    for end in (_TIME, 1 - _TIME):
        if rng.random() < 0.5:
            contour += rng.normal(-0.12, 0.2) * end ** log_uniform(rng, 4, 20)
    if rng.random() < 0.2:
        contour[rng.integers(20, 180) :] += rng.normal(0, 0.15)
    if rng.random() < 0.1:
        contour += rng.uniform(0.02, 0.1) * np.sin(_TIME * rng.uniform(15, 60))
    return np.exp(contour - np.median(contour))


def _moan(rng: Generator) -> Shape:
    pitch_hz = log_uniform(rng, 85, 480) * _melody(rng, log_uniform(rng, 0.04, 0.45))
    return log_uniform(rng, 0.45, 3.5), pitch_hz, 0.6 * rng.random() ** 3


def _cry(rng: Generator) -> Shape:
    pitch_hz = log_uniform(rng, 350, 1100) * _melody(rng, log_uniform(rng, 0.05, 0.45))
    return log_uniform(rng, 0.45, 3.5), pitch_hz, 0.5 * rng.random() ** 3


def _shriek(rng: Generator) -> Shape:
    pitch_hz = log_uniform(rng, 900, 2000) * _melody(rng, log_uniform(rng, 0.08, 0.4))
    return log_uniform(rng, 0.3, 2), pitch_hz, rng.random() ** 3


def _feeding_call(rng: Generator) -> Shape:
    scoop = rng.normal(-0.1, 0.15) * (1 - _TIME) ** 20 + rng.normal(0, 0.15) * _TIME**20
    pitch_hz = log_uniform(rng, 380, 950) * np.exp(scoop + rng.normal(0, 0.08) * _TIME)
    return rng.uniform(2, 6.5), pitch_hz, 0


def _whoop(rng: Generator) -> Shape:
    start_hz = log_uniform(rng, 70, 500)
    duration_s = log_uniform(rng, 0.1, 1.5 if start_hz > 150 else 0.5)
    rise = rng.uniform(0.5, 1.6) * _TIME ** log_uniform(rng, 0.6, 3)
    return duration_s, start_hz * np.exp(rise), 0.6 * rng.random() ** 2


def _downsweep(rng: Generator) -> Shape:
    fall = rng.uniform(0.2, 0.9) * (1 - _TIME) ** log_uniform(rng, 0.5, 3)
    pitch_hz = log_uniform(rng, 55, 600) * np.exp(fall)
    return log_uniform(rng, 0.3, 2.2), pitch_hz, 0.6 * rng.random() ** 2


def _arch(rng: Generator) -> Shape:
    hill = np.sin(np.pi * rng.uniform(0.6, 1) * _TIME ** log_uniform(rng, 0.6, 1.8))
    pitch_hz = log_uniform(rng, 90, 450) * np.exp(rng.uniform(0.3, 1.2) * hill)
    return log_uniform(rng, 0.35, 1.8), pitch_hz, 0.6 * rng.random() ** 2


def _growl(rng: Generator) -> Shape:
    pitch_hz = log_uniform(rng, 35, 130) * _melody(rng, log_uniform(rng, 0.08, 0.5))
    return log_uniform(rng, 0.6, 4), pitch_hz, rng.random()


def _pulse_train(rng: Generator) -> Shape:
    per_s = log_uniform(rng, 12, 40) * _melody(rng, 0.6)
    return log_uniform(rng, 0.8, 3), per_s, 0.6 * rng.random()


_KINDS: dict[Callable[[Generator], Shape], float] = {
    _moan: 5,
    _cry: 3,
    _shriek: 0.5,
    _feeding_call: 0.5,
    _whoop: 3,
    _downsweep: 2,
    _arch: 1.2,
    _growl: 2,
    _pulse_train: 0.3,
}

LOOKALIKES: dict[Synthesiser, float] = {**LOW_FREQUENCY_LOOKALIKES, animal_sounds.upcall: 2.5}
