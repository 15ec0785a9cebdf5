"""What a corpus gives to training scenes: backgrounds, calls, look-alikes and excerpts."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from seapam.arrays import Floats
from seapam.audio.blocks import Block
from seapam.calls import OTHER, UNSURE, Mark
from seapam.intervals import gaps
from seapam.models.detector import Detector
from seapam.sounds import synthesis as syn
from seapam.sounds.scenes import Scene, within
from seapam.sounds.sea_sounds import sea_noise
from seapam.training.corpus import NOISE, Corpus
from seapam.training.locating import lifted, locate

_HARD_SHARE = 0.45
_FOOLED_SCORE = 0.2
_LIFTED_PER_RECORDING = 80  # so that one long song does not stand for them all


class Material:
    def __init__(self, corpus: Corpus, speeds: tuple[float, ...], scene_s: int) -> None:
        self._corpus, self._speeds, self._rate_hz = corpus, speeds, corpus.rate_hz
        self._length = scene_s * corpus.rate_hz
        self.calls = corpus.calls
        self.lookalikes: list[Floats] = []
        self.recorded: list[tuple[Floats, float, list[Mark]]] = []
        quiet = [(source.samples, source.top_hz) for source in corpus.backgrounds] + [
            (corpus.cut(source.samples, *span), source.top_hz)
            for source in corpus.sources
            for span in source.noise_spans
        ]
        self.backgrounds = [
            (syn.at_speed(samples - samples.mean(), speed), top_hz * speed)
            for samples, top_hz in quiet
            for speed in speeds
        ]
        # Long recordings are mostly monotonous, so they count for less than their length.
        self._shares = np.array([len(samples) ** 0.4 for samples, _ in self.backgrounds])
        self._calm_shares = self._shares.copy()
        self._hard: list[tuple[int, float]] = []

    def learn_from(self, detector: Detector, lift_alarms: bool) -> None:
        """Note where the network, as it stands, is fooled, and where it hears the real calls.

        Scenes then return often to its false alarms, and seldom put calls near them.
        """
        rate_hz, rng = self._rate_hz, np.random.default_rng(0)
        for index, (samples, top_hz) in enumerate(self.backgrounds):
            found = detector.detect(Block.of(samples, rate_hz))
            alarms = [Mark(d.start_s, d.end_s, OTHER) for d in found if d.score >= _FOOLED_SCORE]
            self._hard += [(index, (mark.start_s + mark.end_s) / 2) for mark in alarms]
            if alarms:
                self._calm_shares[index] = 0.15 * self._shares[index]
            if lift_alarms:
                self.lookalikes += [s for _, s in lifted(samples, rate_hz, top_hz, alarms[:8])]

        self.calls, self.recorded = self._corpus.calls, []
        for source in self._corpus.sources:
            lift = partial(lifted, source.samples, rate_hz, source.top_hz)
            marks = list(source.marks)
            if any(mark.loose for mark in marks):
                marks = locate(marks, detector.detect(Block.of(source.samples, rate_hz)))
                new = [m for m in marks if m.label != UNSURE and m not in source.marks]
                chosen = rng.permutation(len(new))[:_LIFTED_PER_RECORDING]
                self.calls += lift([new[index] for index in chosen])
            self.lookalikes += [s for _, s in lift([m for m in source.others if m.label != NOISE])]
            marks += [replace(mark, label=OTHER) for mark in source.others]
            if marks:
                self.recorded.append((source.samples, source.top_hz, marks))

    def excerpt(self, rng: Generator, calling: bool) -> tuple[Floats, float]:
        """A scene's length of background, and the highest frequency that it holds."""
        if self._hard and not calling and rng.random() < _HARD_SHARE:
            index, time_s = self._hard[rng.integers(len(self._hard))]
            start = int(time_s * self._rate_hz - rng.uniform(0.1, 0.9) * self._length)
        else:
            shares = self._calm_shares if calling else self._shares
            index = int(rng.choice(len(shares), p=shares / shares.sum()))
            start = int(rng.integers(len(self.backgrounds[index][0])))
        source, top_hz = self.backgrounds[index]
        start = max(0, min(start, len(source) - self._length))
        samples = source[start : start + self._length]
        samples = np.pad(samples, (0, self._length - len(samples)), "reflect")
        if rng.random() < 0.15:
            samples = samples[::-1]
        # Differences weigh the high frequencies, where rumble does not set the level.
        return np.asarray(samples / (np.diff(samples[::3]).std() + 1e-12), np.float32), top_hz

    def as_recorded(self, rng: Generator, band_hz: tuple[float, float]) -> tuple[Scene, float]:
        """Real audio around one of its marks, at another speed. What is not marked is unsure."""
        shares = np.sqrt([len(marks) for *_, marks in self.recorded])
        source, top_hz, marks = self.recorded[rng.choice(len(shares), p=shares / shares.sum())]
        speed = syn.log_uniform(rng, min(self._speeds), max(self._speeds))
        scene_s, source_s = self._length / self._rate_hz, len(source) / self._rate_hz
        start_s = marks[rng.integers(len(marks))].start_s - rng.uniform(0, 0.9) * speed * scene_s
        start_s = max(0, min(start_s, source_s - speed * scene_s))
        end_s = min(start_s + speed * scene_s, source_s)
        samples = syn.at_speed(self._corpus.cut(source, start_s, end_s), speed)[: self._length]
        samples = np.pad(samples - samples.mean(), (0, self._length - len(samples)), "reflect")
        low_hz, high_hz = band_hz
        scene = Scene(samples, self._rate_hz, (low_hz, min(high_hz, top_hz * speed)))
        if rng.random() < 0.5:
            scene.add_noise(sea_noise(rng, self._length, self._rate_hz), rng.uniform(-15, -3))
        scene.marks = [
            replace(mark, start_s=mark.start_s / speed, end_s=mark.end_s / speed)
            for mark in within(marks, start_s, end_s)
        ]
        unknown = gaps([(mark.start_s, mark.end_s) for mark in scene.marks], (0, scene_s))
        scene.marks += [Mark(*span, UNSURE) for span in unknown]
        return scene, top_hz * speed

    def call(self, rng: Generator) -> tuple[str, Floats]:
        label, call = self.calls[rng.integers(len(self.calls))]
        return label, _recoloured(rng, call, 0.8, 1.4)

    def lookalike(self, rng: Generator, rate_hz: int) -> Floats:
        return _recoloured(rng, self.lookalikes[rng.integers(len(self.lookalikes))], 0.9, 1.1)


def _recoloured(rng: Generator, sound: Floats, slowest: float, fastest: float) -> Floats:
    sound = syn.at_speed(sound - sound.mean(), syn.log_uniform(rng, slowest, fastest))
    colour_db = 5 * syn.wander(rng, 32, 4) + np.linspace(0, rng.uniform(-30, 10), 32)
    return syn.equalise(sound, colour_db) * syn.fade(len(sound), 0.03, 0.03)
