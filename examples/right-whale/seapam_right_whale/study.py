"""The right-whale study: what its calls are like. pam does the rest."""

from pathlib import Path

import numpy as np

import seapam
from seapam.tools.sounds import animal_sounds, sea_sounds, synthesis


def upcall(rng: np.random.Generator, rate_hz: int) -> seapam.Floats:
    """About a second, rising ever faster from near 100 Hz. Far off, its overtones are lost."""
    samples = round(rng.uniform(0.5, 1.6) * rate_hz)
    elapsed = np.linspace(0, 1, samples)
    rise = rng.uniform(0.4, 1.5) * elapsed ** rng.uniform(1, 3)
    waver = 0.015 * synthesis.wander(rng, samples, turns=3)
    pitch_hz = rng.uniform(65, 140) * (1 + rise + waver)
    levels_db = -np.arange(3) * rng.uniform(4, 35)
    tone = synthesis.harmonics(rng, pitch_hz, levels_db, rate_hz)
    fading = synthesis.gain(3 * synthesis.wander(rng, samples, turns=3))
    return tone * fading * synthesis.fade(samples, rise=0.25, fall=0.15)


STUDY = seapam.call_study(
    name="right-whale",
    summary="North Atlantic right whales: upcalls",
    calls={"upcall": upcall},
    band_hz=(40, 450),
    longest_call_s=3,
    starter=Path(__file__).parent / "starter",
    lookalikes=[animal_sounds.rorqual, animal_sounds.thumps, sea_sounds.bang],
)


@seapam.hookimpl
def seapam_studies() -> list[seapam.Study]:
    return [STUDY]
