"""Simulated sounds that share the humpback's water and band."""

import numpy as np
from numpy.random import Generator

from seapam import Floats, Synthesiser
from seapam.tools.sounds import animal_sounds as animals, sea_sounds, synthesis as syn


def _upcall(rng: Generator, rate_hz: int) -> Floats:
    """A right whale's: about a second long, rising smoothly by about an octave."""
    time = animals.shares(rng.uniform(0.65, 1.5), rate_hz)
    rise = rng.uniform(0.45, 1.1) * time ** rng.uniform(1.1, 2.6)
    pitch_hz = rng.uniform(65, 135) * np.exp(rise + 0.01 * syn.wander(rng, len(time), 3))
    return animals.voice(rng, pitch_hz, rate_hz, rng.uniform(110, 220), rng.uniform(8, 30))


def _boing(rng: Generator, rate_hz: int) -> Floats:
    """A Pacific minke whale's."""
    time = animals.shares(rng.uniform(1.5, 4), rate_hz)
    per_s = rng.uniform(88, 122) * (1 - 0.04 * np.exp(-12 * time) - 0.01 * time)
    return animals.voice(rng, per_s, rate_hz, rng.uniform(1300, 1500), rng.uniform(30, 90)) * (
        1.1 - time
    )


def _trill(rng: Generator, rate_hz: int) -> Floats:
    """A bearded seal's: a warble that sinks for many seconds."""
    duration_s = rng.uniform(6, 24)
    time = animals.shares(duration_s, rate_hz)
    fall = rng.uniform(0.5, 2) * (1 - time) ** rng.uniform(1, 2.5)
    warble = rng.uniform(0.01, 0.12) * np.sin(time * duration_s * syn.log_uniform(rng, 8, 70))
    return sea_sounds.whistle_along(rng, rng.uniform(220, 700) * np.exp(fall + warble), rate_hz)


LOOKALIKES: dict[Synthesiser, float] = {
    _upcall: 2.5,
    animals.rorqual: 1.2,
    animals.thumps: 1.5,
    _boing: 0.5,
    animals.drumming: 2.5,
    animals.grouper: 0.7,
    animals.boatwhistle: 1,
    animals.rasp: 1,
    animals.clicks: 1,
    animals.chorus: 0.8,
    animals.puffs: 2.5,
    animals.barks: 1.8,
    animals.killer_whale: 2.5,
    animals.low_whistles: 1.2,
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
