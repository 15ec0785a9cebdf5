"""Whistles for training, more varied than any one species' and rougher than the simulator's."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.random import Generator

from seapam import Floats
from seapam.tools.sounds import synthesis
from seapam_dolphin import calls
from seapam_dolphin.calls import LABELS

if TYPE_CHECKING:
    from seapam_dolphin.starter_training.corpus import TracedContour

_POINTS_PER_S = 400


class Whistle(NamedTuple):
    """A whistle's samples, with the contour of its fundamental."""

    contour_hz: Floats
    samples: Floats


def some_contour(rng: Generator, traced: Sequence["TracedContour"]) -> tuple[Floats, float]:
    """A contour and its duration: a real one moved and stretched, or a made-up one."""
    kind = rng.random()
    if traced and kind < 0.55:
        _, duration_s, contour_hz = traced[int(rng.integers(len(traced)))]
        contour_hz = contour_hz[:: rng.choice([1, 1, 1, -1])]
        duration_s *= synthesis.log_uniform(rng, 0.6, 1.6)
    elif kind < 0.8:
        contour_hz, duration_s = calls.contour(rng, LABELS[rng.integers(len(LABELS))])
        duration_s *= synthesis.log_uniform(rng, 0.45, 1.5)
    else:
        contour_hz, duration_s = _formula(rng)
    if rng.random() < 0.06:  # a signature whistle's loops
        loop_hz = np.r_[contour_hz, synthesis.stretch(contour_hz[::-1], len(contour_hz) // 2 + 2)]
        loops = int(np.clip(2.2 / duration_s, 1, rng.integers(2, 6)))
        contour_hz, duration_s = np.tile(loop_hz, loops), 1.5 * duration_s * loops
    duration_s = float(np.clip(duration_s, 0.09, 3.5))
    contour_hz = _ornamented(rng, synthesis.stretch(contour_hz, int(duration_s * _POINTS_PER_S)))
    scale = synthesis.log_uniform(rng, 0.3, 0.8) if rng.random() < 0.25 else rng.uniform(0.8, 1.2)
    return contour_hz * max(scale, rng.uniform(2000, 2800) / contour_hz.min()), duration_s


def some_whistle(rng: Generator, contour_hz: Floats, duration_s: float, rate_hz: int) -> Whistle:
    """A whistle along this contour, with random harmonics and envelope."""
    samples = int(duration_s * rate_hz)
    pitch_hz = synthesis.stretch(contour_hz, samples)
    if rng.random() < 0.12:
        pitch_hz *= 1 + synthesis.log_uniform(rng, 0.001, 0.012) * synthesis.shake(
            rng, duration_s, samples
        )
    count = rng.choice([1, 2, 3, 4, 6])
    levels_db = -np.arange(count) * rng.uniform(3, 22) + rng.normal(0, 3, count)
    squeaky = contour_hz.max() < 5200 and duration_s < 0.8 and np.ptp(np.log(contour_hz)) < 0.45
    if squeaky or contour_hz.mean() < 3200:  # with strong harmonics, it would be another animal
        levels_db[1:] = np.minimum(levels_db[1:], levels_db[0] - 9 * np.arange(1, count))
    elif rng.random() < 0.18:
        levels_db[0] -= rng.uniform(5, 22)
    tone = synthesis.harmonics(rng, pitch_hz, levels_db, rate_hz)
    if rng.random() < 0.05:  # sidebands
        beat = np.sin(np.arange(samples, dtype=np.float32) * (rng.uniform(300, 6000) / rate_hz))
        tone *= 1 + rng.uniform(0.1, 0.7) * beat
    return Whistle(contour_hz, tone * _envelope(rng, contour_hz, duration_s, samples))


def plain_whistle(rng: Generator, rate_hz: int) -> Whistle:
    """As near to a sonar's sweep or a pinger's tone as a whistle may come."""
    time, kind = np.linspace(0, 1, 300), rng.random()
    duration_s, least_s = rng.uniform(0.2, 1.3), 0.006
    change_hz: Floats
    if kind < 0.4:
        change_hz = (synthesis.log_uniform(rng, 1300, 9000) * time)[:: rng.choice([1, -1])]
    elif kind < 0.8:
        wobble = np.sin(2 * np.pi * (rng.uniform(0.4, 5) * time + rng.random()))
        change_hz = rng.choice([0, 1, 1]) * synthesis.log_uniform(rng, 20, 250) * wobble
        change_hz += rng.choice([0, 1]) * rng.uniform(-600, 600) * time
        least_s = 0.025 if np.ptp(change_hz) < 100 else least_s
    else:
        change_hz, duration_s = _formula(rng)
    contour_hz = change_hz - change_hz.min() + rng.uniform(4500, 14_000)
    samples, edge = (
        int(duration_s * rate_hz),
        synthesis.log_uniform(rng, least_s, 0.09) / duration_s,
    )
    levels_db = -np.arange(rng.integers(1, 4)) * rng.uniform(3, 20)
    tone = synthesis.harmonics(rng, synthesis.stretch(contour_hz, samples), levels_db, rate_hz)
    return Whistle(contour_hz, tone * synthesis.fade(samples, edge, edge))


def _formula(rng: Generator) -> tuple[Floats, float]:
    """Exact lines, powers and sinusoids, so that regularity alone does not rule a whistle out."""
    time, kind = np.linspace(0, 1, 300), rng.integers(5)
    range_hz, duration_s = (
        synthesis.log_uniform(rng, 1200, 12_000),
        synthesis.log_uniform(rng, 0.15, 1.5),
    )
    if kind == 0:
        shape = time ** rng.choice([1, synthesis.log_uniform(rng, 0.5, 2.5)])
    elif kind == 1:
        shape = np.abs(time - rng.uniform(0.3, 0.7)) ** rng.choice([1, 2, 2])
    elif kind == 2:
        shape = np.sin(2 * np.pi * (rng.uniform(0.8, 3.5) * time + rng.random()))
        duration_s = rng.uniform(0.35, 2)
    elif kind == 3:
        shape, duration_s = np.abs(np.sin(2 * np.pi * time)), rng.uniform(0.35, 1.5)
    else:
        shape = np.sin(2 * np.pi * (synthesis.log_uniform(rng, 0.1, 4) * time + rng.random()))
        range_hz = synthesis.log_uniform(rng, 50, 1000)
    shape = shape * rng.choice([-1, 1])
    lowest_hz = rng.uniform(5000, min(16_000, 21_000 - range_hz))
    return lowest_hz + range_hz * (shape - shape.min()) / np.ptp(shape), duration_s


def _ornamented(rng: Generator, contour_hz: Floats) -> Floats:
    """The contour, at times with a waver, a trill or steps."""
    points = len(contour_hz)
    duration_s, change = points / _POINTS_PER_S, np.zeros(points)
    if rng.random() < 0.5:  # people trace more smoothly than dolphins whistle
        turns = duration_s * rng.uniform(8, 50)
        change += synthesis.log_uniform(rng, 0.0005, 0.008) * synthesis.wander(rng, points, turns)
    if rng.random() < 0.07:  # a trill
        beat = np.sin(2 * np.pi * rng.uniform(8, 35) * np.arange(points) / _POINTS_PER_S)
        change += (
            rng.uniform(0.005, 0.04) * beat * np.clip(synthesis.wander(rng, points, 2) + 0.5, 0, 1)
        )
    if rng.random() < 0.08:  # steps
        for _ in range(rng.integers(1, 4)):
            change[rng.integers(points) :] += rng.normal(0, 0.06)
    return contour_hz * np.exp(change)


def _envelope(rng: Generator, contour_hz: Floats, duration_s: float, samples: int) -> Floats:
    """A whistle's random amplitude at each sample."""
    points = len(contour_hz)
    turns = duration_s * synthesis.log_uniform(rng, 2, 40)
    level_db = 7 * rng.random() ** 1.5 * synthesis.wander(rng, points, turns)
    level_db += rng.normal(-0.3, 0.8) * (contour_hz - contour_hz.mean()) / 1000
    if rng.random() < 0.15 and duration_s > 0.3:  # breaks
        for _ in range(rng.integers(1, 3)):
            first = int(rng.uniform(0.15, 0.7) * points)
            level_db[first : first + int(rng.uniform(0.015, 0.08) * _POINTS_PER_S)] -= 40
    # A level tone with hard edges is a pinger.
    least_s = 0.025 if np.ptp(contour_hz) < 150 else 0.004
    edges = [synthesis.log_uniform(rng, least_s, max(0.04, 0.35 * duration_s)) for _ in range(2)]
    fade = synthesis.fade(points, edges[0] / duration_s, edges[1] / duration_s) ** rng.choice(
        [1, 2]
    )
    return synthesis.stretch(synthesis.gain(level_db) * fade, samples)
