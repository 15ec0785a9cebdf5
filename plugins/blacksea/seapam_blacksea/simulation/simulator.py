"""What `pam simulate blacksea` writes: spells of each source, over weather."""

from functools import partial

import numpy as np
from numpy.random import Generator

from seapam import Floats, Mark, Scene, Simulator
from seapam_blacksea.labels import AMBIENT, SOURCES, VESSEL
from seapam_blacksea.simulation.sounds import KINDS, WEATHER, Kind, Sound, samples_of
from seapam_blacksea.traits.featuriser import BAND_HZ, RATE_HZ, WINDOW_S

_SPELL_WINDOWS = 2
_QUIET_SHARE, _BUSY_SHARE, _OTHER_SHARE = 0.33, 0.2, 0.25


def scene(rng: Generator, duration_s: float) -> Scene:
    """Spells begin and end with the windows. Some hold two sources, and a third hold none."""
    weather = Sound.made(rng, WEATHER, duration_s + 0.2)
    samples = samples_of(weather.spectrum, duration_s + 0.2)[RATE_HZ // 10 :]
    made = Scene(samples[: round(duration_s * RATE_HZ)], RATE_HZ, BAND_HZ)
    starts_s = np.arange(0, duration_s, _SPELL_WINDOWS * WINDOW_S).tolist()
    quiet = max(round(_QUIET_SHARE * len(starts_s)), len(starts_s) > 1)
    dealt = np.resize(rng.permutation(SOURCES), len(starts_s) - quiet).tolist() + [AMBIENT] * quiet
    for start_s, label in zip(starts_s, rng.permutation(dealt).tolist(), strict=True):
        end_s = min(start_s + _SPELL_WINDOWS * WINDOW_S, duration_s)
        labels: list[str | None] = [label] if end_s - start_s >= 3 else [AMBIENT]
        if labels[0] not in (AMBIENT, VESSEL) and rng.random() < _BUSY_SHARE:
            labels.insert(0, VESSEL)
        made.marks += [Mark(start_s, end_s, each) for each in labels if each]
        if labels == [AMBIENT]:
            labels = [None] if end_s - start_s >= 3 and rng.random() < _OTHER_SHARE else []
        noise = weather.density
        for kind in (_some_kind(rng, each) for each in labels):
            sound = Sound.made(rng, kind, end_s - start_s)
            wanted_db = kind.snr_db[0] + rng.uniform(5, 15)
            gain = 10 ** ((wanted_db - sound.snr_db(kind, noise, BAND_HZ[1])) / 20)
            spell = made.samples[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)]
            spell += gain * samples_of(sound.spectrum, end_s - start_s)[: len(spell)]
            noise = noise + gain**2 * sound.density
    return made


def _some_kind(rng: Generator, label: str | None) -> Kind:
    kinds = [kind for kind in KINDS if kind.label == label]
    chances = np.array([kind.chance for kind in kinds])
    return kinds[rng.choice(len(kinds), p=chances / chances.sum())]


def _one_window(label: str | None, rng: Generator, rate_hz: int) -> Floats:
    return _some_kind(rng, label).make(rng, WINDOW_S * rate_hz, rate_hz)


SIMULATOR = Simulator(
    calls={label: partial(_one_window, label) for label in SOURCES},
    lookalikes={partial(_one_window, None): 1},
    rate_hz=RATE_HZ,
    calls_per_minute=4,
    scene=scene,
)
