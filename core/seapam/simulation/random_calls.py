"""Invented call types, from which the base model learns what calls in general are like.

A type is described within a spectrogram, and not in hertz and seconds: frequencies are positions
from 0 to 1 in its band, and times are in typical call lengths. So it suits any band.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.simulation.synthesis import (
    equalise,
    fade,
    gain,
    harmonics,
    log_uniform,
    pulses,
    series,
    stretch,
    wander,
    white_noise,
)

_POINTS = 24  # of a contour or an envelope
_SHORTEST, _LONGEST = 0.15, 3.5  # in typical call lengths


class Scale(NamedTuple):
    """How a type's positions and lengths become hertz and samples."""

    rate_hz: int
    call_s: float
    to_hz: Callable[[Floats], Floats]  # from positions in the band

    def samples(self, length: float) -> int:
        return max(16, round(length * self.call_s * self.rate_hz))

    def peak_db(self, centre: float, width: float) -> Floats:
        """Levels for `equalise`: a peak at a position in the band."""
        positions = np.linspace(-0.1, 1.2, 32)
        levels_db = -12 * (np.hypot((positions - centre) / width, 1) - 1)
        return np.interp(np.linspace(0, self.rate_hz / 2, 256), self.to_hz(positions), levels_db)


@dataclass(frozen=True)
class Tone:
    """A whistle, sweep or moan: a pitch contour, with or without harmonics."""

    contour: Floats  # positions in the band
    harmonics_db: Floats
    vibrato: tuple[float, float]  # its depth in the band, and its number of cycles

    @classmethod
    def draw(cls, rng: Generator) -> "Tone":
        time = np.linspace(0, 1, _POINTS)
        shape = rng.choice(["flat", "sweep", "arch", "wavy", "steps"], p=(0.1, 0.4, 0.2, 0.2, 0.1))
        curve: Floats
        if shape == "sweep":
            curve = time[:: rng.choice([1, -1])] ** log_uniform(rng, 0.8, 3)
        elif shape == "arch":
            curve = (time - rng.uniform(0.2, 0.8)) ** 2
        elif shape == "steps":
            curve = rng.random(4)[np.searchsorted(np.sort(rng.random(3)), time)]
        else:
            curve = wander(rng, _POINTS, rng.uniform(1, 6))
        extent = rng.uniform(0, 0.03) if shape == "flat" else log_uniform(rng, 0.06, 0.7)
        curve = (curve - curve.min()) / (np.ptp(curve) + 1e-9)
        if rng.random() < 0.35:
            curve = 1 - curve
        count = rng.choice([1, 3, 8], p=(0.4, 0.35, 0.25))
        lowest = rng.uniform(0.03, max(0.05, (0.95 if count == 1 else 0.75) - extent))
        levels_db = -np.arange(count) * rng.uniform(1, 14) + rng.normal(0, 3, count)
        depth = log_uniform(rng, 0.01, 0.06) if rng.random() < 0.1 else 0
        return cls(lowest + extent * curve, levels_db, (depth, log_uniform(rng, 2, 12)))

    def sound(self, rng: Generator, length: float, scale: Scale) -> Floats:
        middle, points = self.contour.mean(), 4 * _POINTS
        first, last = rng.integers(4, size=2)  # either end may be too faint to hear
        contour = stretch(self.contour[first : _POINTS - last], points) - middle
        contour = middle + rng.normal(0, 0.04) + contour * np.exp(rng.normal(0, 0.2))
        contour += 0.008 * wander(rng, points, 3)
        depth, cycles = self.vibrato
        contour += depth * np.sin(np.linspace(0, 2 * np.pi * cycles, points) + 7 * rng.random())
        pitch_hz = stretch(scale.to_hz(contour.clip(0.01, 1.05)), scale.samples(length))
        levels_db = self.harmonics_db + rng.normal(0, 4, len(self.harmonics_db))
        return harmonics(rng, pitch_hz, levels_db, scale.rate_hz)


@dataclass(frozen=True)
class Stack:
    """A buzz, grunt or pulsed call: many harmonics through one resonance, perhaps rough."""

    contour: Floats  # the pitch, as a share of the band's width
    resonance: tuple[float, float]  # its position and width in the band
    roughness: float

    @classmethod
    def draw(cls, rng: Generator) -> "Stack":
        bend = log_uniform(rng, 0.03, 0.4) * wander(rng, _POINTS, rng.uniform(0.5, 3))
        contour = log_uniform(rng, 0.02, 0.2) * np.exp(bend)
        resonance = rng.uniform(0.15, 0.9), log_uniform(rng, 0.08, 0.6)
        return cls(contour, resonance, rng.choice([0, log_uniform(rng, 0.01, 0.15)]))

    def sound(self, rng: Generator, length: float, scale: Scale) -> Floats:
        width_hz = np.ptp(scale.to_hz(np.array([0.0, 1.0])))
        contour = self.contour ** np.exp(rng.normal(0, 0.04))
        pitch_hz = stretch(np.maximum(width_hz * contour, 4 / scale.call_s), scale.samples(length))
        centre, width = self.resonance
        colour_db = scale.peak_db(centre + rng.normal(0, 0.05), width)
        return equalise(pulses(rng, pitch_hz, scale.rate_hz, self.roughness), colour_db)


@dataclass(frozen=True)
class NoiseBand:
    """A blow, roar or knock: noise in a part of the band."""

    centre: float
    width: float

    @classmethod
    def draw(cls, rng: Generator) -> "NoiseBand":
        return cls(rng.uniform(0.05, 0.95), log_uniform(rng, 0.03, 0.8))

    def sound(self, rng: Generator, length: float, scale: Scale) -> Floats:
        colour_db = scale.peak_db(self.centre + rng.normal(0, 0.04), self.width)
        return equalise(white_noise(rng, scale.samples(length)), colour_db)


@dataclass(frozen=True)
class Part:
    """One sound of a call, with its length and the course of its level."""

    source: Tone | Stack | NoiseBand
    length: float
    rise: float  # the shares of its length over which it fades in and out
    fall: float

    @classmethod
    def draw(cls, rng: Generator, length: float, noisy_share: float) -> "Part":
        kinds = Tone, Stack, NoiseBand
        kind = kinds[rng.choice(3, p=(0.8 - noisy_share, 0.2, noisy_share))]
        is_struck = kind is NoiseBand and rng.random() < 0.5
        rise, fall = (0.02, 0.95) if is_struck else rng.uniform(0.05, 0.35, 2)
        return cls(kind.draw(rng), length, rise, fall)

    def sound(self, rng: Generator, stretched: float, scale: Scale) -> Floats:
        sound = self.source.sound(rng, stretched * self.length, scale)
        fading_db = rng.uniform(1, 5) * wander(rng, len(sound), rng.uniform(1, 7))
        sound = sound * gain(fading_db) * fade(len(sound), self.rise, self.fall)
        return sound / (sound.std() + 1e-20)


@dataclass(frozen=True)
class CallType:
    """A kind of call: one part, two in a row, or a train of one part."""

    parts: tuple[Part, ...]
    starts: Floats  # of each sound; the parts take turns

    @classmethod
    def draw(cls, rng: Generator) -> "CallType":
        length = float(np.clip(rng.lognormal(0, 0.55), _SHORTEST, _LONGEST))
        form = rng.choice(["single", "pair", "train"], p=(0.74, 0.1, 0.16))
        if form == "single":
            return cls((Part.draw(rng, length, 0.15),), np.zeros(1))
        if form == "pair":
            first = length * rng.uniform(0.25, 0.75)
            parts = Part.draw(rng, first, 0.2), Part.draw(rng, length - first, 0.2)
            return cls(parts, np.array([0, first + length * rng.uniform(0, 0.2)]))
        length = min(1.5 * length, _LONGEST)
        count = int(log_uniform(rng, 2, 3 + 8 * length))
        starts = length * (np.arange(count) / count) ** log_uniform(rng, 0.8, 1.25)
        return cls((Part.draw(rng, length / count * rng.uniform(0.15, 0.6), 0.5),), starts)

    def sound(self, rng: Generator, scale: Scale) -> Floats:
        """One call of this type. No two are alike."""
        stretched = float(np.exp(rng.normal(0, 0.18)))
        made = [part.sound(rng, stretched, scale) for part in self.parts]
        levels = gain(rng.normal(0, 2, len(self.starts)))
        sounds = [made[index % len(made)] * level for index, level in enumerate(levels)]
        return series(sounds, stretched * self.starts * scale.call_s, scale.rate_hz)
