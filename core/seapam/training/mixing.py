"""An endless supply of training scenes: real and simulated calls in real backgrounds.

Sample rate, codec and level betray a recording's source, so bandwidth, speed, level and silence
vary here in the same way whether or not a scene has calls.
"""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from seapam.arrays import Floats
from seapam.calls import UNSURE, Mark
from seapam.study import Study
from seapam.training import synthesis as syn
from seapam.training.corpus import Corpus
from seapam.training.scenes import Scene
from seapam.training.sea_sounds import sea_noise

SPEEDS = (0.62, 0.75, 0.88, 1.0, 1.12, 1.25, 1.4)
"""Backgrounds are also played at other speeds, which makes new sounds of the few there are."""

_REAL_CALL_SHARE = 0.3
_HARD_SHARE = 0.45


class Mixer:
    def __init__(self, study: Study, corpus: Corpus, scene_s: int) -> None:
        self._study = study
        self._rate_hz = corpus.rate_hz
        self._length = scene_s * corpus.rate_hz
        self._calls = corpus.calls
        self.backgrounds = [
            syn.at_speed(source.samples - source.samples.mean(), speed)
            for source in corpus.backgrounds
            for speed in SPEEDS
        ]
        # Long recordings are mostly monotonous, so they count for less than their length.
        self._shares = np.array([len(samples) ** 0.4 for samples in self.backgrounds])
        self._calm_shares = self._shares.copy()
        self._hard: list[tuple[int, float]] = []

    def dwell_on(self, false_alarms: Iterable[tuple[int, float]]) -> None:
        """Return often to these (background, time) places, and seldom put calls near them."""
        self._hard += false_alarms
        fooling = [index for index, _ in self._hard]
        self._calm_shares[fooling] = 0.15 * self._shares[fooling]

    def scene(self, rng: Generator) -> Scene:
        low_hz, high_hz = self._study.band_hz
        narrow = rng.random() < 0.15
        if narrow:
            high_hz = rng.uniform(min(0.45 * self._study.min_rate_hz, high_hz), high_hz)
        # Calls are mostly heard on their own. If they were as likely amid other animals, the
        # network would learn to take any odd fragment of a chorus for one.
        calling = rng.random() < 0.55
        scene = Scene(self._background(rng, calling), self._rate_hz, (low_hz, high_hz))
        bouts = rng.choice(3, p=(0.65, 0.35, 0) if calling else (0.2, 0.45, 0.35))
        for _ in range(bouts):
            self._add_lookalikes(rng, scene, calling)
        if calling:
            self._add_calls(rng, scene, crowded=bouts > 0)
        if narrow:  # as if recorded at a lower sample rate
            scene.samples = syn.low_pass(scene.samples, 2 * high_hz / self._rate_hz)
        if rng.random() < 0.05:
            limit = rng.uniform(0.1, 0.7) * np.abs(scene.samples).max()
            np.clip(scene.samples, -limit, limit, out=scene.samples)
        if rng.random() < 0.15:
            self._cut_into_clips(rng, scene)
        return scene

    def _background(self, rng: Generator, calling: bool) -> Floats:
        if not self.backgrounds or rng.random() < 0.12:
            return sea_noise(rng, self._length, self._rate_hz)
        samples = self._excerpt(rng, calling)
        if rng.random() < 0.25:
            samples = samples + self._excerpt(rng, calling) * syn.log_uniform(rng, 0.1, 1)
        if rng.random() < 0.4:  # the recorder's own hiss
            samples = samples + syn.white_noise(rng, self._length) * syn.log_uniform(rng, 0.02, 1)
        return samples

    def _excerpt(self, rng: Generator, calling: bool) -> Floats:
        if self._hard and not calling and rng.random() < _HARD_SHARE:
            index, time_s = self._hard[rng.integers(len(self._hard))]
            start = int(time_s * self._rate_hz - rng.uniform(0.1, 0.9) * self._length)
        else:
            shares = self._calm_shares if calling else self._shares
            index = int(rng.choice(len(shares), p=shares / shares.sum()))
            start = int(rng.integers(len(self.backgrounds[index])))
        source = self.backgrounds[index]
        start = max(0, min(start, len(source) - self._length))
        samples = source[start : start + self._length]
        samples = np.pad(samples, (0, self._length - len(samples)), "reflect")
        if rng.random() < 0.15:
            samples = samples[::-1]
        # Differences weigh the high frequencies, where rumble does not set the level.
        return np.asarray(samples / (np.diff(samples[::3]).std() + 1e-12), np.float32)

    def _add_lookalikes(self, rng: Generator, scene: Scene, calling: bool) -> None:
        """Sounds come in bouts of one kind, which is itself a clue to what they are."""
        make = self._study.simulator.some_lookalike(rng, calling)
        loudest_db = 10 + 38 * rng.random() ** 1.4
        least = 0.4 if make in self._study.simulator.elsewhere else 0.1
        budget_s = syn.log_uniform(rng, least, 1.5) * scene.duration_s
        while budget_s > 0:
            sound = make(rng, self._rate_hz)
            start_s = rng.uniform(-0.05, 1) * scene.duration_s
            scene.add_other(rng, sound, start_s, rng.uniform(6, loudest_db))
            budget_s -= len(sound) / self._rate_hz

    def _add_calls(self, rng: Generator, scene: Scene, crowded: bool) -> None:
        label, call = self._call(rng)
        length_s = len(call) / self._rate_hz
        start_s = rng.uniform(-0.5, 4) * length_s
        pause, repeats = rng.choice([0.7, 2.5, 6]), rng.choice([0, 0, 0.8])
        usual_db = 11 + 36 * rng.random() ** 1.8
        harmonic = self._study.simulator.harmonic and rng.random() < 0.9
        second_db = rng.uniform(5, 10) if harmonic else -np.inf
        if crowded:
            second_db = rng.uniform(11, 18) if harmonic else second_db
        while start_s < scene.duration_s:
            snr_db = max(usual_db + rng.normal(0, 5), rng.uniform(9, 13))
            end_s = scene.add_call(rng, call, label, start_s, snr_db, second_db)
            start_s = end_s + (rng.exponential(pause) - 0.05) * (end_s - start_s)
            if rng.random() >= repeats:
                label, call = self._call(rng)

    def _call(self, rng: Generator) -> tuple[str, Floats]:
        if not self._calls or rng.random() > _REAL_CALL_SHARE:
            return self._study.simulator.some_call(rng, self._rate_hz)
        label, call = self._calls[rng.integers(len(self._calls))]
        call = syn.at_speed(call - call.mean(), syn.log_uniform(rng, 0.8, 1.4))
        colour_db = 5 * syn.wander(rng, 32, 4) + np.linspace(0, rng.uniform(-30, 10), 32)
        call = syn.equalise(call, colour_db) * syn.fade(len(call), 0.03, 0.03)
        return label, call[:: rng.choice([1, 1, 1, -1])]

    def _cut_into_clips(self, rng: Generator, scene: Scene) -> None:
        """Leave short clips in silence, as people cut them: around calls, and around anything."""
        spans = [(mark.start_s, mark.end_s) for mark in scene.marks if rng.random() < 0.7]
        starts_s = rng.uniform(0, scene.duration_s, 1 if spans else 5)
        spans += [(start_s, start_s + syn.log_uniform(rng, 0.2, 1)) for start_s in starts_s]
        kept = np.zeros(self._length, bool)
        for start_s, end_s in spans:
            before_s, after_s = rng.exponential(rng.choice([0.02, 0.3]) * (end_s - start_s), 2)
            kept[self._span(max(0, start_s - before_s), end_s + after_s)] = True
        scene.samples *= kept
        shares = [kept[self._span(mark.start_s, mark.end_s)].mean() for mark in scene.marks]
        scene.marks = [
            mark if share > 0.95 else Mark(mark.start_s, mark.end_s, UNSURE)
            for mark, share in zip(scene.marks, shares, strict=True)
            if share > 0
        ]

    def _span(self, start_s: float, end_s: float) -> slice:
        return slice(int(start_s * self._rate_hz), int(end_s * self._rate_hz) + 1)
