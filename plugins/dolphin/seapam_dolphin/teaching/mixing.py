"""An endless supply of training examples: whistles and look-alikes in real and simulated noise.

Bandwidth, codec, clipping and cropping vary in the same way with and without whistles.
"""

import io
from collections.abc import Sequence

import numpy as np
import soundfile
from numpy.random import Generator

from seapam import Block, Detector, Floats, Mark, Recipe, Study, sea_sounds
from seapam import synthesis as syn
from seapam_dolphin.corpus import Noise, Traced
from seapam_dolphin.teaching.stage import Stage, some_path
from seapam_dolphin.teaching.variety import some_contour, some_whistle

_USES = 6  # making an example costs more than learning from it, so each is used a few times
_HARD_SHARE = 0.25
_CLIPS_SHARE = 0.2


class Mixer:
    def __init__(
        self,
        study: Study,
        recipe: Recipe,
        noise: Sequence[Noise],
        contours: Sequence[Traced],
        lessons_at: tuple[float, ...],
    ) -> None:
        self.labels, self.lessons_at = study.labels, lessons_at
        self._recipe, self._simulator = recipe, study.simulator
        self._rate_hz = self._recipe.featuriser.rate_hz
        self._noise, self._contours = noise, contours
        # Long recordings are mostly monotonous, so they count for less than their length.
        shares = np.array([len(bed.samples) ** 0.4 for bed in noise])
        self._shares = shares / shares.sum()
        self._hard: list[tuple[int, float]] = []

    def learn_from(self, detector: Detector) -> None:
        """Note where the network, as it stands, is fooled, so as to return there often."""
        for index, bed in enumerate(self._noise):
            found = detector.detect(Block.of(bed.samples, self._rate_hz))
            worst = sorted(found, key=lambda call: -call.score)[:8]
            self._hard += [(index, (call.start_s + call.end_s) / 2) for call in worst]

    def examples(self, seed: tuple[int, int]) -> list[tuple[Floats, Floats]]:
        rng = np.random.default_rng(seed)
        return [self._example(rng) for _ in range(-(-self._recipe.training.batch_size // _USES))]

    def _example(self, rng: Generator) -> tuple[Floats, Floats]:
        """One scene, or a few short clips, each featurised alone as a file would be."""
        featuriser, network = self._recipe.featuriser, self._recipe.network
        frame_s, example_s = featuriser.frame_s, self._recipe.training.example_s
        frames = np.zeros((round(example_s / frame_s), *featuriser.frame_shape), np.float16)
        targets = network.targets([], self.labels, len(frames), frame_s)
        in_clips, step = rng.random() < _CLIPS_SHARE, 0
        while (left_s := example_s - step * network.stride * frame_s) > 0.3:
            duration_s = (
                min(syn.log_uniform(rng, 0.25, 2), left_s - 0.01) if in_clips else example_s
            )
            samples, marks = self.scene(rng, duration_s)
            own = featuriser(Block.of(samples, self._rate_hz))
            steps = -(-len(own) // network.stride)
            frames[step * network.stride :][: len(own)] = own
            wanted = network.targets(marks, self.labels, steps * network.stride, frame_s)
            targets[step : step + steps] = wanted
            step += steps + int(rng.integers(8, 25))
        return frames, targets

    def scene(self, rng: Generator, duration_s: float) -> tuple[Floats, list[Mark]]:
        whistling = rng.random() < 0.62
        background, top_hz = self._background(rng, round(duration_s * self._rate_hz), whistling)
        if rng.random() < 0.2:  # a lower sample rate, a codec or old tape
            top_hz = min(top_hz, rng.choice([15_200, 20_800, rng.uniform(9000, 21_000)]))
        if coded := rng.random() < 0.04:
            top_hz = min(top_hz, 15_500)
        stage = Stage(background, self._rate_hz, min(top_hz, 22_800))
        for _ in range(rng.choice(3, p=(0.55, 0.37, 0.08) if whistling else (0.25, 0.55, 0.2))):
            self._add_lookalikes(rng, stage, duration_s, whistling)
        if whistling:
            self._add_whistles(rng, stage, duration_s)
        samples = stage.samples
        if rng.random() < 0.05:
            limit = rng.uniform(0.2, 0.9) * np.abs(samples).max()
            samples = np.clip(samples, -limit, limit)
        if top_hz < 22_800:
            samples = syn.low_pass(samples, 2 * top_hz / self._rate_hz)
        if coded:
            samples = _through_mp3(rng, samples, self._rate_hz)
        return samples, stage.marks

    def _background(self, rng: Generator, length: int, whistling: bool) -> tuple[Floats, float]:
        kind = rng.random()
        if kind < 0.07:
            return syn.white_noise(rng, length), self._rate_hz / 2
        if kind < 0.22:
            return sea_sounds.sea_noise(rng, length, self._rate_hz), self._rate_hz / 2
        samples, top_hz = self._excerpt(rng, length, not whistling)
        if rng.random() < 0.2:
            samples += self._excerpt(rng, length, False)[0] * syn.log_uniform(rng, 0.1, 1)
        # The recorder's own hiss. Some recordings are silent between their sounds.
        hiss = syn.log_uniform(rng, 0.03, 1) if rng.random() < 0.35 else 0.0
        if hiss or not samples[::50].all():
            samples += syn.white_noise(rng, length) * max(hiss, 0.01)
        return samples, self._rate_hz / 2 if hiss else top_hz

    def _excerpt(self, rng: Generator, length: int, may_be_hard: bool) -> tuple[Floats, float]:
        """Noise is also played at other speeds, which makes new sounds of the few there are."""
        speed = rng.choice([1, syn.log_uniform(rng, 0.75, 1.35)])
        needed = int(length * speed) + 2
        if self._hard and may_be_hard and rng.random() < _HARD_SHARE:
            index, time_s = self._hard[rng.integers(len(self._hard))]
            start = int(time_s * self._rate_hz - rng.uniform(0.1, 0.9) * needed)
        else:
            index = int(rng.choice(len(self._shares), p=self._shares))
            start = int(rng.integers(len(self._noise[index].samples)))
        bed = self._noise[index]
        samples = bed.samples[max(0, min(start, len(bed.samples) - needed)) :][:needed]
        samples = np.pad(samples, (0, needed - len(samples)), "reflect")
        samples = (samples if speed == 1 else syn.at_speed(samples, speed))[:length]
        # Differences weigh the high frequencies, where rumble does not set the level.
        return samples / np.float32(np.diff(samples).std() + 1e-9), bed.top_hz * speed

    def _add_lookalikes(
        self, rng: Generator, stage: Stage, duration_s: float, whistling: bool
    ) -> None:
        """Sounds come in bouts of one kind, which is itself a clue to what they are."""
        make = self._simulator.some_lookalike(rng, whistling and rng.random() < 0.8)
        path, usual_db = some_path(rng, self._rate_hz), 8 + 45 * rng.random() ** 1.7
        budget_s = syn.log_uniform(rng, 0.05, 0.8) * duration_s
        for _ in range(6):
            sound = make(rng, self._rate_hz)
            length_s = len(sound) / self._rate_hz
            start_s = rng.uniform(-0.3 * length_s, max(duration_s - 0.7 * length_s, 0))
            stage.add_other(sound, path, start_s, usual_db + rng.normal(0, 4))
            if (budget_s := budget_s - length_s) < 0:
                break

    def _add_whistles(self, rng: Generator, stage: Stage, duration_s: float) -> None:
        per_s = rng.choice([0.2, 0.7, 1.5, 3.5], p=(0.25, 0.35, 0.27, 0.13))
        usual_db = 8 + 32 * rng.random() ** 1.5 if rng.random() < 0.85 else rng.uniform(40, 85)
        path, repeats = some_path(rng, self._rate_hz), rng.choice([0, 0, 0.6])
        contour_hz, length_s = some_contour(rng, self._contours)
        for _ in range(1 + rng.poisson(per_s * duration_s)):
            whistle = some_whistle(rng, contour_hz, length_s, self._rate_hz)
            start_s = rng.uniform(-0.25 * length_s, max(duration_s - 0.75 * length_s, 0.05))
            stage.add_whistle(whistle, path, start_s, max(usual_db + rng.normal(0, 6), 6))
            if rng.random() < repeats:
                contour_hz = contour_hz * rng.uniform(0.94, 1.06)
                length_s *= rng.uniform(0.88, 1.12)
            else:
                contour_hz, length_s = some_contour(rng, self._contours)


def _through_mp3(rng: Generator, samples: Floats, rate_hz: int) -> Floats:
    file, scaled = io.BytesIO(), 0.8 * samples / (np.abs(samples).max() + 1e-20)
    squeeze = rng.uniform(0.2, 0.6)
    soundfile.write(file, scaled, rate_hz, format="MP3", compression_level=squeeze)
    file.seek(0)
    return np.asarray(soundfile.read(file, dtype="float32")[0][: len(samples)])
