"""Simulated sounds that share the manatee's water and band, and are not manatees."""

import numpy as np
from numpy.random import Generator

from seapam import Floats, Synthesiser
from seapam.tools.sounds import sea_sounds, synthesis


def _whistle(rng: Generator, rate_hz: int) -> Floats:
    duration_s = synthesis.log_uniform(rng, 0.1, 2)
    samples = int(duration_s * rate_hz)
    contour = synthesis.log_uniform(rng, 0.03, 0.4) * synthesis.wander(
        rng, samples, rng.uniform(0.4, 4)
    )
    contour += rng.normal(0, 0.3) * np.linspace(-0.5, 0.5, samples, dtype=np.float32)
    # A low whistle that is also short and level would be a manatee call in all but name.
    unlike = duration_s > 0.9 or np.ptp(contour) > 0.6
    pitch_hz = synthesis.log_uniform(rng, 3500 if unlike else 6000, 14000)
    return sea_sounds.whistle_along(rng, pitch_hz * np.exp(contour - contour.mean()), rate_hz)


def _low_whistle(rng: Generator, rate_hz: int) -> Floats:
    """Blackfish and small dolphins: as short and as low as a manatee, but nearly a pure tone."""
    samples = int(synthesis.log_uniform(rng, 0.12, 0.9) * rate_hz)
    contour = synthesis.log_uniform(rng, 0.01, 0.12) * synthesis.wander(
        rng, samples, rng.uniform(0.5, 4)
    )
    contour -= rng.normal(0.03, 0.08) * np.linspace(-1, 1, samples, dtype=np.float32) ** 2
    pitch_hz = synthesis.log_uniform(rng, 3700 if rng.random() < 0.8 else 1500, 7500) * np.exp(
        contour
    )
    tone = synthesis.harmonics(rng, pitch_hz, np.array([0, -rng.uniform(20, 45)]), rate_hz)
    if rng.random() < 0.4:  # another animal joins in, on a nearby pitch
        partner_hz = pitch_hz[::-1] * rng.uniform(0.8, 1.25)
        tone += rng.uniform(0.3, 1) * synthesis.harmonics(rng, partner_hz, np.zeros(1), rate_hz)
    return (
        tone
        * synthesis.gain(3 * synthesis.wander(rng, samples, 4))
        * synthesis.fade(samples, 0.15, 0.15)
    )


def _song(rng: Generator, rate_hz: int) -> Floats:
    """A whale's squeaks may match a manatee's. The low calls around them give the singer away."""
    units = [_whale_call(rng, rate_hz)]
    for _ in range(rng.integers(1, 3)):
        samples = int(rng.uniform(0.25, 0.9) * rate_hz)
        contour = rng.uniform(0.03, 0.15) * synthesis.wander(rng, samples, rng.uniform(2, 9))
        contour += rng.normal(0, 0.35) * np.linspace(-0.5, 0.5, samples, dtype=np.float32)
        contour[rng.integers(samples) :] += rng.normal(0, 0.15)
        pitch_hz = synthesis.log_uniform(rng, 1700, 4200) * np.exp(contour)
        levels_db = -rng.uniform(2, 9) * np.arange(6) + rng.normal(0, 3, 6)
        units.append(
            synthesis.harmonics(rng, pitch_hz, levels_db, rate_hz)
            * synthesis.fade(samples, 0.1, 0.1)
        )
    if rng.random() < 0.4:
        units.append(_whale_call(rng, rate_hz))
    return np.concatenate(
        [
            np.pad(unit / unit.std(), (0, int(rng.exponential(0.15) * rate_hz)))
            * (synthesis.log_uniform(rng, 0.2, 1.2) if index else 1)
            for index, unit in enumerate(units)
        ]
    )


def _chorus(rng: Generator, rate_hz: int) -> Floats:
    """So many whistles at once that some line up like harmonics by chance."""
    chorus = np.zeros(3 * rate_hz, np.float32)
    for _ in range(rng.integers(6, 20)):
        whistle = (_whistle if rng.random() < 0.75 else _low_whistle)(rng, rate_hz)
        start = rng.integers(len(chorus) - len(whistle))
        chorus[start : start + len(whistle)] += whistle * synthesis.log_uniform(rng, 0.1, 1)
    return chorus


def _whale_call(rng: Generator, rate_hz: int) -> Floats:
    """Humpback units, killer and pilot whales' calls: lower or longer than a manatee."""
    if rng.random() < 0.75:
        return _voiced(rng, rate_hz, rng.uniform(450, 1350), synthesis.log_uniform(rng, 0.12, 1.2))
    return _voiced(rng, rate_hz, synthesis.log_uniform(rng, 1350, 4500), rng.uniform(0.95, 2))


def _hoot(rng: Generator, rate_hz: int) -> Floats:
    """Fish, barks and creaks, with close harmonics."""
    return _voiced(
        rng, rate_hz, synthesis.log_uniform(rng, 150, 700), synthesis.log_uniform(rng, 0.12, 1.2)
    )


def _voiced(rng: Generator, rate_hz: int, pitch_hz: float, duration_s: float) -> Floats:
    """A harmonic call around this pitch, at times rough or with a second voice."""
    samples = int(duration_s * rate_hz)
    turns = rng.uniform(0.5, 3) * max(1, duration_s)
    contour = synthesis.log_uniform(rng, 0.01, 0.2) * synthesis.wander(rng, samples, turns)
    contour -= rng.exponential(0.08) * np.linspace(-1, 1, samples, dtype=np.float32) ** 4
    if rng.random() < 0.3:
        contour[rng.integers(samples) :] += rng.normal(0, 0.3)
    if rng.random() < 0.4:
        contour += synthesis.log_uniform(rng, 0.01, 0.1) * synthesis.shake(rng, duration_s, samples)
    count = rng.integers(3, 17)
    levels_db = -rng.uniform(0.3, 4) * np.arange(count) + rng.normal(0, 5, count)
    levels_db[0] = max(levels_db[0], levels_db.max() - 8) + rng.uniform(0, 10)
    tone = synthesis.harmonics(rng, pitch_hz * np.exp(contour - contour.mean()), levels_db, rate_hz)
    if rng.random() < 0.4:
        growl = synthesis.equalise(
            synthesis.white_noise(rng, samples), np.linspace(0, -rng.uniform(20, 70), 2)
        )
        tone += growl * tone.std() / growl.std() * synthesis.log_uniform(rng, 0.1, 1.5)
    if rng.random() < 0.2:  # killer whales add a second, higher voice
        upper_hz = rng.uniform(4500, 8000) * np.exp(0.04 * synthesis.wander(rng, samples, 2))
        upper = sea_sounds.whistle_along(rng, upper_hz, rate_hz)
        tone += upper * tone.std() / upper.std() * synthesis.log_uniform(rng, 0.2, 2)
    swell = synthesis.gain(rng.uniform(0, 5) * synthesis.wander(rng, samples, rng.uniform(1, 8)))
    return tone * swell * synthesis.fade(samples, rng.uniform(0.02, 0.3), rng.uniform(0.02, 0.3))


def _phrase(rng: Generator, rate_hz: int) -> Floats:
    """A whale's long call that climbs into the manatee's range for only a part of its length."""
    duration_s = rng.uniform(0.7, 1.8)
    samples = int(duration_s * rate_hz)
    steps = np.log([synthesis.log_uniform(rng, 600, 1400) for _ in range(rng.integers(2, 5))])
    steps[rng.integers(len(steps))] = np.log(synthesis.log_uniform(rng, 1600, 3500))
    contour = synthesis.stretch(np.repeat(steps, rng.integers(2, 12)), samples)
    contour += synthesis.log_uniform(rng, 0.01, 0.08) * synthesis.wander(rng, samples, 5)
    levels_db = -rng.uniform(1, 8) * np.arange(8) + rng.normal(0, 3, 8)
    tone = synthesis.harmonics(rng, np.exp(contour), levels_db, rate_hz)
    return (
        tone
        * synthesis.gain(3 * synthesis.wander(rng, samples, 4))
        * synthesis.fade(samples, 0.05, 0.05)
    )


def _yelp(rng: Generator, rate_hz: int) -> Floats:
    """A short harmonic sweep that covers far more of the scale than a manatee does."""
    samples = int(synthesis.log_uniform(rng, 0.05, 0.7) * rate_hz)
    time = np.linspace(0, 1, samples, dtype=np.float32) ** synthesis.log_uniform(rng, 0.6, 1.8)
    contour = rng.choice([-1, 1]) * rng.uniform(0.55, 1.3) * (time - 0.5)
    levels_db = -rng.uniform(2, 12) * np.arange(8) + rng.normal(0, 3, 8)
    pitch_hz = synthesis.log_uniform(rng, 700, 6000) * np.exp(contour)
    return synthesis.harmonics(rng, pitch_hz, levels_db, rate_hz) * synthesis.fade(
        samples, 0.1, 0.1
    )


LOOKALIKES: dict[Synthesiser, float] = {
    _whistle: 2,
    _low_whistle: 3.5,
    _chorus: 2.5,
    _whale_call: 3.5,
    _hoot: 1.5,
    _song: 3,
    _phrase: 1.5,
    _yelp: 1,
    sea_sounds.ping: 2.5,
    sea_sounds.whine: 2,
    sea_sounds.click_train: 1.5,
    sea_sounds.noise_burst: 2.5,
    sea_sounds.knock: 1,
}
ELSEWHERE = (_whale_call, _song, _phrase, _yelp)
