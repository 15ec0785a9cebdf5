"""Training examples made of short clips, as people cut them: around a sound, or anywhere.

A clip has no background but its own, so each is turned into frames alone. Clips from different
scenes are then laid side by side in silence, and what precedes one says nothing about it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from seapam.arrays import Floats
from seapam.audio.blocks import Block
from seapam.calls import UNSURE, Mark
from seapam.features.featuriser import Featuriser
from seapam.sounds.scenes import Scene, within
from seapam.sounds.synthesis import log_uniform


def strip(
    rng: Generator, scenes: Sequence[Scene], featuriser: Featuriser
) -> tuple[Floats, list[Mark]]:
    """Frames and marks, as long as one of the scenes."""
    frame_s, rate_hz, duration_s = featuriser.frame_s, featuriser.rate_hz, scenes[0].duration_s
    frames = np.zeros((round(duration_s / frame_s), *featuriser.frame_shape), np.float32)
    marks, first = [], 0
    while first * frame_s < duration_s - 1:
        scene = scenes[int(rng.integers(len(scenes)))]
        start_s, end_s = _span(rng, scene)
        end_s = min(end_s, start_s + duration_s - (first + 1) * frame_s)
        samples = scene.samples[int(start_s * rate_hz) : int(end_s * rate_hz)]
        clip = featuriser(Block.of(samples, rate_hz))
        frames[first : first + len(clip)] = clip
        marks += [
            replace(m, start_s=m.start_s + first * frame_s, end_s=m.end_s + first * frame_s)
            for m in within(scene.marks, start_s, end_s)
        ]
        first += len(clip) + round(rng.uniform(0.7, 1.5) / frame_s)
    return frames, marks


def _span(rng: Generator, scene: Scene) -> tuple[float, float]:
    sounds = [m for m in scene.marks if m.label != UNSURE and 0.2 < m.end_s - m.start_s < 7]
    if sounds and rng.random() < 0.75:
        mark = sounds[rng.integers(len(sounds))]
        length_s = mark.end_s - mark.start_s
        before_s, after_s = rng.exponential(rng.choice([0.1, 0.5]), 2) - 0.08 * length_s
        return max(0, mark.start_s - before_s), min(mark.end_s + after_s, scene.duration_s)
    length_s = log_uniform(rng, 0.4, min(5, scene.duration_s))
    start_s = rng.uniform(0, scene.duration_s - length_s)
    return start_s, start_s + length_s
