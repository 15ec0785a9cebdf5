"""When a singer's calls come, and the sounds that are not calls, over a whole scene."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

from seapam.arrays import Floats
from seapam.sounds import synthesis as syn
from seapam.sounds.scenes import Timed

Draw = Callable[[], tuple[str, Floats]]
"""Gives a new sound, with its label."""


class _Unit(NamedTuple):
    label: str
    sound: Floats
    repeats: int
    gap_s: float


def song(rng: Generator, draw: Draw, duration_s: float, rate_hz: int) -> list[Timed]:
    """A phrase of a few units, sung over and over, that now and then gives way to another."""
    start_s = rng.uniform(-6, 0) if rng.random() < 0.75 else rng.uniform(0, 0.7 * duration_s)
    end_s = duration_s if rng.random() < 0.8 else start_s + rng.uniform(0.4, 1) * duration_s
    sung: list[Timed] = []
    while start_s < end_s:
        if not sung or rng.random() < 0.15:
            phrase = [_unit(rng, draw, rate_hz) for _ in range(rng.integers(1, 5))]
        for unit in phrase:
            for _ in range(unit.repeats):
                if start_s < end_s:
                    sound = _varied(rng, unit.sound)
                    sung.append(Timed(start_s, unit.label, sound))
                    start_s += len(sound) / rate_hz + unit.gap_s * rng.uniform(0.85, 1.15)
    return sung


def scattered(rng: Generator, draw: Draw, duration_s: float, rate_hz: int) -> list[Timed]:
    """Sounds with no phrase to them: from a single one to a busy bout, at times evenly spaced."""
    pause_s, again = syn.log_uniform(rng, 0.5, 20), rng.choice([0, 0.5, 0.95])
    even = rng.random() < 0.3
    label, sound = draw()
    start_s = rng.uniform(-0.5 * len(sound) / rate_hz, min(pause_s, 0.8 * duration_s))
    sounds = []
    while start_s < duration_s:
        sounds.append(Timed(start_s, label, _varied(rng, _levelled(sound))))
        start_s += len(sound) / rate_hz + 0.15 + (pause_s if even else rng.exponential(pause_s))
        if rng.random() >= again and start_s < duration_s:
            label, sound = draw()
    return sounds


def _unit(rng: Generator, draw: Draw, rate_hz: int) -> _Unit:
    label, sound = draw()
    most = int(1 + 4 * rate_hz / len(sound))  # short units come in runs
    repeats = 1 if rng.random() < 0.45 else int(rng.integers(1, min(most, 12) + 1))
    level = 10 ** (rng.normal(0, 3) / 20)
    return _Unit(label, _levelled(sound) * level, repeats, syn.log_uniform(rng, 0.25, 2.8))


def _varied(rng: Generator, sound: Floats) -> Floats:
    level = 10 ** (rng.normal(0, 2) / 20)
    return syn.at_speed(sound, 1 + rng.normal(0, 0.025)) * level


def _levelled(sound: Floats) -> Floats:
    return sound / (sound.std() + 1e-30)
