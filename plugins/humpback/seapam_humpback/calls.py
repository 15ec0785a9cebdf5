"""Simulated humpback song units and social calls."""

import numpy as np
from numpy.random import Generator

from seapam import Floats
from seapam import synthesis as syn


def call(rng: Generator, rate_hz: int) -> Floats:
    duration_s = syn.log_uniform(rng, 0.3, 2.5)
    samples = int(duration_s * rate_hz)
    contour = syn.log_uniform(rng, 0.03, 0.3) * syn.wander(rng, samples, rng.uniform(0.5, 3))
    pitch_hz = syn.log_uniform(rng, 90, 800) * np.exp(contour)
    levels_db = -rng.uniform(1, 8) * np.arange(12) + rng.normal(0, 4, 12)
    return syn.harmonics(rng, pitch_hz, levels_db, rate_hz) * syn.fade(samples, 0.15, 0.2)
