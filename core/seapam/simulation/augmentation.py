"""Changes to training audio after which a call is still the same kind of call."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.simulation.scenes import Scene, scattered, song
from seapam.simulation.sea_sounds import sea_noise
from seapam.simulation.synthesis import at_speed, log_uniform, propagate
from seapam.spec.calls import OTHER, UNSURE
from seapam.spec.recipe import Augmentation
from seapam.spec.study import Simulator

_MOST_MIXED = 0.3
_MOST_SHIFT = 1 / 7


def change_speed(rng: Generator, scene: Scene) -> None:
    """Play the scene up to a tenth faster or slower, which changes its pitch too."""
    speed = log_uniform(rng, 0.9, 1.1)
    scene.samples = at_speed(scene.samples, speed)
    scene.marks = [
        replace(m, start_s=m.start_s / speed, end_s=m.end_s / speed) for m in scene.marks
    ]


def add_noise(rng: Generator, scene: Scene) -> None:
    """Add simulated sea noise, from well under the recording's background to a little over it."""
    scene.add_noise(sea_noise(rng, len(scene.samples), scene.rate_hz), rng.uniform(-12, 3))


def add_echoes(rng: Generator, scene: Scene) -> None:
    """Add shallow-water echoes and a short reverberation."""
    echoing = propagate(rng, scene.samples, scene.rate_hz, log_uniform(rng, 0.02, 0.3))
    scene.samples = echoing[: len(scene.samples)]


def add_lookalikes(simulator: Simulator, per_s: float = 0.4) -> Augmentation:
    """An augmentation that adds other sounds, so that a model of one quiet site rejects them."""

    def lookalikes(rng: Generator, scene: Scene) -> None:
        calls = np.array([(m.start_s, m.end_s) for m in scene.marks if m.label != OTHER])
        starts_s, ends_s = calls.reshape(-1, 2).T
        for _ in range(rng.poisson(per_s * scene.duration_s)):
            sound = simulator.some_lookalike(rng)(rng, scene.rate_hz)
            start_s = rng.uniform(0, scene.duration_s)
            on_call = ((starts_s < start_s + len(sound) / scene.rate_hz) & (ends_s > start_s)).any()
            # Over a call it stays faint enough not to drown it.
            scene.add_other(rng, sound, start_s, rng.uniform(8, 18 if on_call else 35))

    return lookalikes


def add_songs(simulator: Simulator, least_db: float = 4) -> Augmentation:
    """An augmentation that adds simulated songs and bouts to scenes that have no marked call.

    Many of them are near `least_db`.

    The same background is then met with and without calls, so it cannot stand for either.
    """

    def songs(rng: Generator, scene: Scene) -> None:
        if not _has_calls(scene):
            arrange = song if rng.random() < 0.7 else scattered
            draw = partial(simulator.some_call, rng, scene.rate_hz)
            calls = arrange(rng, draw, scene.duration_s, scene.rate_hz)
            scene.add_bout(rng, calls, least_db + 36 * rng.random() ** 2.3)

    return songs


def add_far_lookalikes(simulator: Simulator) -> Augmentation:
    """An augmentation that adds bouts of other sounds, by the paths and levels of `add_songs`."""

    def far_lookalikes(rng: Generator, scene: Scene) -> None:
        calling, rate_hz = _has_calls(scene), scene.rate_hz
        make = simulator.some_lookalike(rng, calling)
        bout = scattered(rng, lambda: (OTHER, make(rng, rate_hz)), scene.duration_s, rate_hz)
        scene.add_bout(rng, bout, 4 + (15 if calling else 36) * rng.random() ** 2)

    return far_lookalikes


def mix_backgrounds(rng: Generator, examples: Floats, backgrounds: Floats) -> Floats:
    """`ExcessSpectrogram` examples with up to 30% of their power taken from backgrounds.

    Both are (examples, frames, bins). Silence stays silent.
    """
    if not len(backgrounds):
        return examples
    shares = rng.uniform(0, _MOST_MIXED, (len(examples), 1, 1)).astype(np.float32)
    excess = np.expm1(examples, dtype=np.float32)
    other = np.expm1(backgrounds[rng.integers(len(backgrounds), size=len(examples))], dtype="f4")
    mixed = np.log1p(np.sqrt((1 - shares) * excess**2 + shares * other**2))
    return (mixed * (excess > 0)).astype(examples.dtype)


def shift_frequencies(rng: Generator, examples: Floats) -> Floats:
    """Examples (examples, frames, bins), each moved up or down by up to a seventh of its bins.

    Small shifts are the likeliest, so that a network can still learn a call's usual pitch.
    """
    bins = examples.shape[2]
    most = int(_MOST_SHIFT * bins)
    padded = np.pad(examples, [(0, 0), (0, 0), (most, most)], "edge")
    firsts = np.rint(rng.triangular(0, most, 2 * most + 1e-9, len(examples))).astype(int)
    return np.stack(
        [each[:, first : first + bins] for each, first in zip(padded, firsts, strict=True)]
    )


def _has_calls(scene: Scene) -> bool:
    return any(mark.label not in (OTHER, UNSURE) for mark in scene.marks)
