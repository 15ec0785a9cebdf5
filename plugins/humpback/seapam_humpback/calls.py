"""Simulated humpback song units and social calls, and the sounds that share their band.

Each is a train of pulses, slow enough to rattle or fast enough to be a tone, shaped by a few
resonances. The kinds and their ranges follow spectrograms of the training recordings.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from seapam import Floats, Synthesiser
from seapam.tools.sounds import animal_sounds, sea_sounds, synthesis

_TIME = np.linspace(0, 1, 200)

Shape = tuple[float, Floats, float]
"""A call's length in seconds, its pitch in Hz at each of `_TIME`, and its roughness from 0 to 1."""


def call(rng: Generator, rate_hz: int) -> Floats:
    """One simulated call or song unit, of a random kind."""
    shares = np.array(list(_KINDS.values()))
    duration_s, pitch_hz, roughness = list(_KINDS)[
        rng.choice(len(shares), p=shares / shares.sum())
    ](rng)
    samples = int(duration_s * rate_hz)
    waver = synthesis.log_uniform(rng, 0.002, 0.025) * synthesis.wander(
        rng, 200, 2 + 6 * duration_s
    )
    pitch_hz = synthesis.stretch(pitch_hz * np.exp(waver), samples)

    sound = synthesis.pulses(rng, pitch_hz, rate_hz, 0.12 * roughness**2)
    if rng.random() < 0.15:  # subharmonics, for part of the call
        part = np.clip(3 * synthesis.wander(rng, samples, 2), 0, 1)
        sound += rng.uniform(0.2, 0.8) * part * synthesis.pulses(rng, pitch_hz / 2, rate_hz)
    breath = synthesis.log_uniform(rng, 0.005, 0.1) + rng.uniform(0, 0.8) * roughness**2
    sound += synthesis.white_noise(rng, samples) * (breath * sound.std())

    # The resonances move during a call.
    blend = np.clip(0.5 + 0.5 * synthesis.wander(rng, samples, 1.5), 0, 1)
    first_db, last_db = _timbres_db(rng, float(np.median(pitch_hz)), rate_hz)
    sound = blend * synthesis.equalise(sound, first_db) + (1 - blend) * synthesis.equalise(
        sound, last_db
    )
    swell = rng.uniform(0.5, 3.5) * synthesis.wander(
        rng, samples, rng.uniform(1, 3 + 4 * duration_s)
    )
    edges = synthesis.fade(
        samples, synthesis.log_uniform(rng, 0.03, 0.4), synthesis.log_uniform(rng, 0.03, 0.4)
    )
    return np.asarray(sound * synthesis.gain(swell) * edges, np.float32)


def _timbres_db(rng: Generator, pitch_hz: float, rate_hz: int) -> tuple[Floats, Floats]:
    peak_hz = max(pitch_hz, synthesis.log_uniform(rng, 110, 800))
    if rng.random() < 0.3:  # nearly a pure tone
        peak_hz = max(pitch_hz, 90)
    slope = synthesis.log_uniform(rng, 4, 22)
    ripple_db = rng.uniform(1, 6) * synthesis.wander(rng, 512, rate_hz / rng.uniform(200, 1200))
    first_db, last_db = (
        synthesis.resonance_db(rate_hz, peak_hz * rng.uniform(0.8, 1.25), 1, slope) + ripple_db
        for _ in range(2)
    )
    return first_db, last_db + 3 * synthesis.wander(rng, 512, rate_hz / 500)


def _melody(rng: Generator, depth: float) -> Floats:
    """Log pitch: a slope, an arch, scooped ends, and at times a jump or a trill."""
    contour = rng.normal(0, depth) * (_TIME - 0.5)
    contour -= rng.normal(0.3, 0.6) * depth * (2 * _TIME - 1) ** 2
    contour += rng.uniform(0, 0.35) * depth * synthesis.wander(rng, 200, rng.uniform(1, 6))
    for end in (_TIME, 1 - _TIME):
        if rng.random() < 0.5:
            contour += rng.normal(-0.12, 0.2) * end ** synthesis.log_uniform(rng, 4, 20)
    if rng.random() < 0.2:
        contour[rng.integers(20, 180) :] += rng.normal(0, 0.15)
    if rng.random() < 0.1:
        contour += rng.uniform(0.02, 0.1) * np.sin(_TIME * rng.uniform(15, 60))
    return np.exp(contour - np.median(contour))


def _moan(rng: Generator) -> Shape:
    pitch_hz = synthesis.log_uniform(rng, 85, 480) * _melody(
        rng, synthesis.log_uniform(rng, 0.04, 0.45)
    )
    return synthesis.log_uniform(rng, 0.45, 3.5), pitch_hz, 0.6 * rng.random() ** 3


def _cry(rng: Generator) -> Shape:
    pitch_hz = synthesis.log_uniform(rng, 350, 1100) * _melody(
        rng, synthesis.log_uniform(rng, 0.05, 0.45)
    )
    return synthesis.log_uniform(rng, 0.45, 3.5), pitch_hz, 0.5 * rng.random() ** 3


def _shriek(rng: Generator) -> Shape:
    pitch_hz = synthesis.log_uniform(rng, 900, 2000) * _melody(
        rng, synthesis.log_uniform(rng, 0.08, 0.4)
    )
    return synthesis.log_uniform(rng, 0.3, 2), pitch_hz, rng.random() ** 3


def _feeding_call(rng: Generator) -> Shape:
    scoop = rng.normal(-0.1, 0.15) * (1 - _TIME) ** 20 + rng.normal(0, 0.15) * _TIME**20
    pitch_hz = synthesis.log_uniform(rng, 380, 950) * np.exp(scoop + rng.normal(0, 0.08) * _TIME)
    return rng.uniform(2, 6.5), pitch_hz, 0


def _whup(rng: Generator) -> Shape:
    """A low growl that ends in a quick upsweep."""
    rise = rng.uniform(0.9, 2.3) * _TIME ** rng.uniform(3, 8)
    pitch_hz = synthesis.log_uniform(rng, 45, 150) * np.exp(rise)
    return synthesis.log_uniform(rng, 0.35, 1.3), pitch_hz, 0.8 * rng.random()


def _whoop(rng: Generator) -> Shape:
    start_hz = synthesis.log_uniform(rng, 70, 500)
    duration_s = synthesis.log_uniform(rng, 0.12, 1.5 if start_hz > 150 else 0.5)
    rise = rng.uniform(0.5, 1.6) * _TIME ** synthesis.log_uniform(rng, 0.6, 3)
    return duration_s, start_hz * np.exp(rise), 0.6 * rng.random() ** 2


def _downsweep(rng: Generator) -> Shape:
    fall = rng.uniform(0.2, 0.9) * (1 - _TIME) ** synthesis.log_uniform(rng, 0.5, 3)
    pitch_hz = synthesis.log_uniform(rng, 55, 600) * np.exp(fall)
    return synthesis.log_uniform(rng, 0.3, 2.2), pitch_hz, 0.6 * rng.random() ** 2


def _arch(rng: Generator) -> Shape:
    hill = np.sin(np.pi * rng.uniform(0.6, 1) * _TIME ** synthesis.log_uniform(rng, 0.6, 1.8))
    pitch_hz = synthesis.log_uniform(rng, 90, 450) * np.exp(rng.uniform(0.3, 1.2) * hill)
    return synthesis.log_uniform(rng, 0.35, 1.8), pitch_hz, 0.6 * rng.random() ** 2


def _grunt(rng: Generator) -> Shape:
    pitch_hz = synthesis.log_uniform(rng, 60, 220) * _melody(rng, 0.4)
    return synthesis.log_uniform(rng, 0.18, 0.5), pitch_hz, rng.random()


def _growl(rng: Generator) -> Shape:
    pitch_hz = synthesis.log_uniform(rng, 35, 130) * _melody(
        rng, synthesis.log_uniform(rng, 0.08, 0.5)
    )
    return synthesis.log_uniform(rng, 0.6, 4), pitch_hz, rng.random()


def _pulse_train(rng: Generator) -> Shape:
    per_s = synthesis.log_uniform(rng, 12, 40) * _melody(rng, 0.6)
    return synthesis.log_uniform(rng, 0.8, 3), per_s, 0.6 * rng.random()


_KINDS: dict[Callable[[Generator], Shape], float] = {
    _moan: 5,
    _cry: 3,
    _shriek: 0.7,
    _feeding_call: 0.5,
    _whup: 1.2,
    _whoop: 2.5,
    _downsweep: 2,
    _arch: 1.2,
    _grunt: 0.6,
    _growl: 2,
    _pulse_train: 0.4,
}


def _upcall(rng: Generator, rate_hz: int) -> Floats:
    """A right whale's: about a second long, rising smoothly by about an octave."""
    time = animal_sounds.shares(rng.uniform(0.65, 1.5), rate_hz)
    rise = rng.uniform(0.45, 1.1) * time ** rng.uniform(1.1, 2.6)
    pitch_hz = rng.uniform(65, 135) * np.exp(rise + 0.01 * synthesis.wander(rng, len(time), 3))
    return animal_sounds.voice(rng, pitch_hz, rate_hz, rng.uniform(110, 220), rng.uniform(8, 30))


def _boing(rng: Generator, rate_hz: int) -> Floats:
    """A Pacific minke whale's."""
    time = animal_sounds.shares(rng.uniform(1.5, 4), rate_hz)
    per_s = rng.uniform(88, 122) * (1 - 0.04 * np.exp(-12 * time) - 0.01 * time)
    return animal_sounds.voice(
        rng, per_s, rate_hz, rng.uniform(1300, 1500), rng.uniform(30, 90)
    ) * (1.1 - time)


def _trill(rng: Generator, rate_hz: int) -> Floats:
    """A bearded seal's: a warble that sinks for many seconds."""
    duration_s = rng.uniform(6, 24)
    time = animal_sounds.shares(duration_s, rate_hz)
    fall = rng.uniform(0.5, 2) * (1 - time) ** rng.uniform(1, 2.5)
    warble = rng.uniform(0.01, 0.12) * np.sin(time * duration_s * synthesis.log_uniform(rng, 8, 70))
    return sea_sounds.whistle_along(rng, rng.uniform(220, 700) * np.exp(fall + warble), rate_hz)


LOOKALIKES: dict[Synthesiser, float] = {
    _upcall: 2.5,
    animal_sounds.rorqual: 1.2,
    animal_sounds.thumps: 1.5,
    _boing: 0.5,
    animal_sounds.drumming: 2.5,
    animal_sounds.grouper: 0.7,
    animal_sounds.boatwhistle: 1,
    animal_sounds.rasp: 1,
    animal_sounds.clicks: 1,
    animal_sounds.chorus: 0.8,
    animal_sounds.puffs: 2.5,
    animal_sounds.barks: 1.8,
    animal_sounds.killer_whale: 2.5,
    animal_sounds.low_whistles: 1.2,
    _trill: 0.7,
    sea_sounds.vessel: 2.5,
    sea_sounds.hum: 1.5,
    sea_sounds.squeaking: 2,
    sea_sounds.spin_up: 1,
    sea_sounds.long_sweep: 1,
    sea_sounds.ping: 0.7,
    sea_sounds.bang: 1.5,
    sea_sounds.noise_burst: 1.2,
    sea_sounds.knock: 0.7,
}
