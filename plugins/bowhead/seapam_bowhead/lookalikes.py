"""Simulated sounds that share the bowhead's water and band."""

import numpy as np
from numpy.random import Generator

from seapam import Floats, Synthesiser
from seapam.tools.sounds import animal_sounds, sea_sounds, synthesis as syn


def _ice_creak(rng: Generator, rate_hz: int) -> Floats:
    """Floes that stick and slip: a ringing rattle whose pace lurches, and that stops dead."""
    duration_s = syn.log_uniform(rng, 0.4, 10)
    samples = int(duration_s * rate_hz)
    lurches = np.cumsum(rng.standard_t(2, int(duration_s * rng.uniform(8, 40)) + 2))
    lurches = (lurches - lurches.mean()) / (lurches.std() + 1e-9) * rng.uniform(0.1, 0.6)
    per_s = syn.log_uniform(rng, 4, 60) * np.exp(syn.stretch(lurches, samples))
    slips = syn.pulses(rng, np.maximum(per_s, 2 / duration_s), rate_hz, rng.uniform(0.02, 0.3))
    colour_db = syn.resonance_db(rate_hz, syn.log_uniform(rng, 100, 2000), 2, rng.uniform(2, 10))
    colour_db += rng.uniform(2, 9) * syn.wander(rng, 512, syn.log_uniform(rng, 8, 80))
    gate = np.clip(4 + 8 * syn.wander(rng, samples, 1 + 3 * duration_s), 0.03, 1)
    return syn.equalise(slips * gate, colour_db)


def _ice_squeal(rng: Generator, rate_hz: int) -> Floats:
    """Rubbing ice: a tone that holds, jumps and shivers for seconds, amid cracks."""
    duration_s = syn.log_uniform(rng, 1.5, 20)
    samples, count = int(duration_s * rate_hz), int(duration_s * 60)
    jumps = rng.normal(0, rng.uniform(0.03, 0.2), count)
    jumps *= rng.random(count) < syn.log_uniform(rng, 0.01, 0.15)
    steps = np.cumsum(jumps + rng.normal(0, syn.log_uniform(rng, 0.002, 0.015), count))
    contour = syn.stretch(np.clip(steps - steps.mean(), -0.7, 0.7), samples)
    contour += syn.log_uniform(rng, 0.003, 0.04) * syn.shake(rng, duration_s, samples)
    pitch_hz = syn.log_uniform(rng, 150, 2200) * np.exp(contour)
    tone = syn.harmonics(rng, pitch_hz, rng.uniform(-20, 0, rng.integers(1, 7)), rate_hz)
    tone *= syn.stretch(syn.gain(rng.normal(0, rng.uniform(3, 8), count // 4)), samples)
    cracks = syn.white_noise(rng, samples) * syn.stretch(rng.random(count) ** 30, samples)
    return (tone + cracks * tone.std() * syn.log_uniform(rng, 0.5, 10)) * syn.fade(
        samples, 0.01, 0.01
    )


def _shots(rng: Generator, rate_hz: int) -> Floats:
    """Airguns, or ice that cracks far off. Shallow water draws each out into a downsweep."""
    shot = sea_sounds.bang(rng, rate_hz)
    if rng.random() < 0.7:
        samples = int(rng.uniform(0.02, 0.12) * rate_hz)
        shot = syn.white_noise(rng, samples) * syn.gain(np.linspace(0, -50, samples))
        colour_db = syn.resonance_db(rate_hz, rng.uniform(40, 150), 2, rng.uniform(3, 12))
        shot = syn.equalise(syn.dispersed(rng, shot, rate_hz), colour_db)
    return animal_sounds.repeated(rng, shot, rate_hz, rng.uniform(5, 14), rng.uniform(1, 3))


def _strumming(rng: Generator, rate_hz: int) -> Floats:
    """A mooring in a current: a shackle, a float or a line that sounds alike with every swing."""
    make = (sea_sounds.knock, sea_sounds.knock, sea_sounds.noise_burst)[rng.integers(3)]
    sound = syn.at_speed(make(rng, rate_hz), syn.log_uniform(rng, 0.3, 1))
    every_s = syn.log_uniform(rng, 0.3, 5)
    return animal_sounds.repeated(rng, sound, rate_hz, every_s, 1 + rng.uniform(3, 16) / every_s)


def seal_colony(rng: Generator, rate_hz: int) -> Floats:
    """Bearded seals in spring: so many that some are heard only in scraps, or by their moans."""
    groups = [animal_sounds.bearded_seals(rng, rate_hz) for _ in range(2)]
    starts_s = np.array([0, rng.uniform(0, 10)])
    return syn.series(groups, starts_s, rate_hz)[-int(rng.uniform(14, 20) * rate_hz) :]


LOOKALIKES: dict[Synthesiser, float] = {
    animal_sounds.bearded_seals: 6,
    _ice_creak: 1.5,
    _ice_squeal: 1.8,
    _shots: 1.5,
    _strumming: 1,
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
