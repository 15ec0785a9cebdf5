"""Simulated manatee calls.

The ranges are those that the paper's introduction gives: 0.09 to 0.8 s long, a fundamental
mostly from 2 to 5 kHz, flat in adults and hill-shaped in calves. The rough, stepped and
period-doubled forms follow the real training calls.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from seapam import Floats
from seapam.tools.sounds import synthesis


@dataclass(frozen=True)
class Voice:
    """What stays alike from one of an animal's calls to the next."""

    pitch_hz: float
    duration_s: float
    arch: float  # how far the ends fall below the middle, in log frequency
    formant_hz: float
    rolloff_db_per_khz: float

    @classmethod
    def random(cls, rng: Generator) -> "Voice":
        usual = rng.random() < 0.85
        pitch_hz = synthesis.log_uniform(rng, *((1900, 4400) if usual else (1650, 5400)))
        return cls(
            pitch_hz=pitch_hz,
            duration_s=float(np.clip(rng.lognormal(np.log(0.28), 0.38), 0.09, 0.8)),
            arch=synthesis.log_uniform(rng, 0.03, 0.55),
            formant_hz=max(pitch_hz, rng.uniform(500, 8500)),
            rolloff_db_per_khz=rng.uniform(0.4, 3.8),
        )


def call(rng: Generator, rate_hz: int, voice: Voice | None = None) -> Floats:
    """One simulated call, in this voice or a random one."""
    voice = voice or Voice.random(rng)
    duration_s = voice.duration_s * rng.uniform(0.9, 1.1)
    samples = int(duration_s * rate_hz)
    pitch_hz = voice.pitch_hz * np.exp(_contour(rng, samples, duration_s, voice.arch))
    numbers = np.arange(1, 13)
    levels_db = _timbre_db(rng, numbers * voice.pitch_hz, voice)

    rough = _roughness(rng, samples)
    if rough.any():  # chaos in the vocal folds smears the harmonics, the higher the more
        pitch_hz = pitch_hz * (
            1 + rng.uniform(0.012, 0.07) * rough * synthesis.shake(rng, duration_s, samples)
        )

    # The balance of the harmonics drifts during a call.
    blend = np.clip(0.5 + 0.5 * synthesis.wander(rng, samples, 2), 0, 1)
    sound = blend * synthesis.harmonics(rng, pitch_hz, levels_db, rate_hz)
    drifted_db = levels_db + rng.normal(0, 3, len(numbers))
    sound += (1 - blend) * synthesis.harmonics(rng, pitch_hz, drifted_db, rate_hz)

    if rng.random() < 0.25:  # subharmonics, for part of the call
        divisor = rng.choice([2, 2, 2, 3])
        between_db = np.repeat(levels_db[:6], divisor) - rng.uniform(4, 22)
        between_db[divisor - 1 :: divisor] = -99
        between_db[: divisor - 1] -= rng.uniform(3, 25)  # the vocal tract passes little so low
        sound += _part(rng, samples) * synthesis.harmonics(
            rng, pitch_hz / divisor, between_db, rate_hz
        )
    if rng.random() < 0.15:  # sidebands
        beat = np.sin(2 * np.pi * rng.uniform(150, 900) / rate_hz * np.arange(samples))
        sound *= 1 + rng.uniform(0.2, 0.9) * _part(rng, samples) * beat

    hiss_db = _timbre_db(rng, np.linspace(0, rate_hz / 2, 24), voice)
    hiss = synthesis.equalise(synthesis.white_noise(rng, samples), hiss_db)
    hiss *= sound.std() / hiss.std()
    sound += hiss * (synthesis.log_uniform(rng, 0.01, 0.3) + rng.uniform(0, 0.7) * rough)
    swell = synthesis.gain(rng.uniform(0.5, 4) * synthesis.wander(rng, samples, rng.uniform(1, 8)))
    edges = synthesis.fade(
        samples, synthesis.log_uniform(rng, 0.02, 0.35), synthesis.log_uniform(rng, 0.02, 0.35)
    )
    return np.asarray(sound * swell * edges, np.float32)


def _contour(rng: Generator, samples: int, duration_s: float, arch: float) -> Floats:
    """Log frequency about the voice's pitch."""
    time = np.linspace(0, 1, 200)
    peak = rng.uniform(0.25, 0.75)
    rise, fall = np.clip(1 - time / peak, 0, 1), np.clip((time - peak) / (1 - peak), 0, 1)
    contour = rng.normal(0, 0.05) * (time - 0.5)
    for flank in (rise, fall):
        contour -= arch * rng.uniform(-0.15, 1.3) * flank ** synthesis.log_uniform(rng, 1.6, 8)
    contour += synthesis.log_uniform(rng, 0.001, 0.03) * synthesis.wander(
        rng, 200, rng.uniform(2, 6)
    )
    contour += synthesis.log_uniform(rng, 0.0005, 0.006) * synthesis.wander(
        rng, 200, 80 * duration_s
    )
    if rng.random() < 0.3:  # a chirp: the pitch jumps, and often jumps back
        jump = rng.choice([-1, 1, 1]) * rng.uniform(0.04, 0.25)
        for moment in np.sort(rng.uniform(0.1, 0.9, rng.integers(1, 4))):
            contour += jump * ((time > moment) - (1 - moment))
            jump *= -rng.uniform(0.6, 1.3)
    return synthesis.stretch(contour, samples)


def _timbre_db(rng: Generator, frequencies_hz: Floats, voice: Voice) -> Floats:
    above_khz = (frequencies_hz - voice.formant_hz) / 1000
    slope = np.where(above_khz > 0, -voice.rolloff_db_per_khz, rng.uniform(-1, 4))
    low_cut_db = 20 * np.clip(1 - frequencies_hz / 2000, 0, 1)
    resonance_db = rng.uniform(0, 14) * np.exp(-(above_khz**2))
    return slope * above_khz + resonance_db - low_cut_db + rng.normal(0, 4, len(frequencies_hz))


def _roughness(rng: Generator, samples: int) -> Floats:
    """0 where the call is a clean squeak, 1 where it is a squeal."""
    kind = rng.random()
    if kind < 0.6:
        return np.zeros(samples, np.float32)
    if kind < 0.72:
        return np.ones(samples, np.float32)
    return _part(rng, samples) if kind < 0.85 else 1 - synthesis.fade(samples, 0.3, 0.2) ** 4


def _part(rng: Generator, samples: int) -> Floats:
    """1 over a random part of the call, and 0 elsewhere."""
    time = np.linspace(0, 1, samples, dtype=np.float32)
    middle, half = rng.uniform(0, 1), rng.uniform(0.15, 0.6)
    return np.clip((half - np.abs(time - middle)) * 30, 0, 1)
