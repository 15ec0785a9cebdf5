"""An endless supply of training scenes: real and simulated calls in real backgrounds.

Sample rate, codec and level betray a recording's source, so bandwidth, speed, level and silence
vary here in the same way whether or not a scene has calls.

A clip has no background but its own, so each is turned into frames alone. Clips from different
scenes are then laid side by side in silence, and what precedes one says nothing about it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.models.detector import Detector, Forward
from seapam.models.false_alarms import LOWEST_SCORE
from seapam.simulation.scenes import Scene, TimedSound, scattered, song, within
from seapam.simulation.sea_sounds import sea_noise, steady_lines
from seapam.simulation.synthesis import log_uniform, low_pass, white_noise
from seapam.spec.block import Block
from seapam.spec.calls import OTHER, UNSURE, Mark
from seapam.spec.recipe import Featuriser, Recipe
from seapam.spec.study import Simulator, Synthesiser
from seapam.training.corpus import CorpusRecording
from seapam.training.material import Background, Material
from seapam.training.scene_batches import Example, Seed
from seapam.training.starter_plan import SceneSource, StarterJob

_HARD_SHARE = 0.45  # of backgrounds without calls, which are cut around a false alarm


def clip_strip(
    rng: Generator, scenes: Sequence[Scene], featuriser: Featuriser
) -> tuple[Floats, list[Mark]]:
    """The frames and marks of short clips laid side by side in silence, as long as one scene."""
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
    """The start and end of a random short clip, most often around a marked sound."""
    sounds = [m for m in scene.marks if m.label != UNSURE and 0.2 < m.end_s - m.start_s < 7]
    if sounds and rng.random() < 0.75:
        mark = sounds[rng.integers(len(sounds))]
        length_s = mark.end_s - mark.start_s
        before_s, after_s = rng.exponential(rng.choice([0.1, 0.5]), 2) - 0.08 * length_s
        return max(0, mark.start_s - before_s), min(mark.end_s + after_s, scene.duration_s)
    length_s = log_uniform(rng, 0.4, min(5, scene.duration_s))
    start_s = rng.uniform(0, scene.duration_s - length_s)
    return start_s, start_s + length_s


@dataclass(frozen=True)
class Mixing:
    """What scenes are made of. Shares are of all scenes, unless they say otherwise."""

    # Whether calls come in songs and bouts that carry for miles, and not singly from close by.
    far_carrying: bool = False
    song_share: float = 0.7  # of far-carrying bouts; in the others, calls are scattered
    scattered_db: float = 3  # how much louder those are, as they have no phrase to vouch for them
    # Backgrounds are also played at other speeds, which makes new sounds of the few there are.
    speeds: tuple[float, ...] = (0.62, 0.75, 0.88, 1.0, 1.12, 1.25, 1.4)
    simulated_noise_share: float = 0.12
    engine_share: float = 0  # with steady tones, which a short clip cannot tell from a long call
    real_call_share: float = 0.3  # of calls
    real_lookalike_share: float = 0  # of look-alikes: real sounds that fooled the network
    as_recorded_share: float = 0  # real calls and noise, in their own surroundings
    slowest_share: float = 0  # as if recorded at the study's lowest sample rate
    silenced_share: float = 0.15  # with all but a few clips made silent
    strips: float = 0  # of each step's new examples, how many on average are strips of short clips
    uses: int = 3  # making a scene costs more than learning from it, so each is used a few times
    mining_at: tuple[float, ...] = (0, 0.3, 0.6)  # shares of training: when to mine errors
    simulator: Simulator | None = None  # in place of the study's

    def scenes(self, job: StarterJob, recordings: Sequence[CorpusRecording]) -> "Mixer":
        """The scenes for a `Round`."""
        return Mixer(self, job, recordings)


class Mixer(SceneSource):
    """Makes training examples from real recordings and a simulator, or from the simulator alone.

    A study whose calls need marks of their own, such as contours, overrides `scene`.
    """

    def __init__(
        self, mixing: Mixing, job: StarterJob, recordings: Sequence[CorpusRecording]
    ) -> None:
        study, recipe = job.study, job.recipe
        self.mining_at = mixing.mining_at if recordings else ()
        self.simulator = mixing.simulator or study.required_simulator()
        self.band_hz = study.band_hz
        self.rate_hz = recipe.featuriser.rate_hz
        scene_s = ceil(recipe.training.example_s)
        self.length = scene_s * self.rate_hz  # of a scene, in samples
        self.real = Material(recordings, mixing.speeds, scene_s, self.rate_hz)
        self._mixing, self._labels = mixing, study.labels
        # Less its augmentations, which are not used here and may not be fit to pickle.
        self.recipe = Recipe(recipe.name, recipe.featuriser, recipe.network, recipe.training)
        self._lowest_top_hz = 0.45 * study.min_rate_hz

    def find_errors(self, forward: Forward) -> Any:
        """What the network finds in the real recordings."""
        whole = _in_pieces(forward, self.recipe)
        return self.real.find_errors(Detector(self.recipe, self._labels, whole, LOWEST_SCORE))

    def dwell_on(self, errors: Any) -> None:
        """Take up the hard negatives and the located calls that `find_errors` gave."""
        alarms, under_weak_labels = errors
        self.real.add_hard_negatives(alarms, as_lookalikes=self._mixing.real_lookalike_share > 0)
        self.real.locate_calls(under_weak_labels)

    def examples(self, seed: Seed) -> list[Example]:
        """The new examples for one step of training."""
        rng, recipe = np.random.default_rng(seed), self.recipe
        featuriser = recipe.featuriser
        count = ceil(recipe.training.batch_size / self._mixing.uses)
        strips = min(int(self._mixing.strips + rng.random()), count - 1)
        scenes = [self.scene(rng) for _ in range(count - strips)]
        examples = []
        for scene in scenes:
            frames = featuriser(Block.of(scene.samples, scene.rate_hz))
            examples.append((frames, self.targets(scene.marks, len(frames), scene)))
        for _ in range(strips):
            frames, marks = clip_strip(rng, scenes, featuriser)
            examples.append((frames, self.targets(marks, len(frames), None)))
        # Many are kept, to be replayed.
        return [(frames.astype(np.float16), targets) for frames, targets in examples]

    def targets(self, marks: Sequence[Mark], frames: int, scene: Scene | None) -> Floats:
        """The targets for the frames of a scene or, without one, of a strip of clips."""
        return self.recipe.network.targets(
            marks, self._labels, frames, self.recipe.featuriser.frame_s
        )

    def scene(self, rng: Generator) -> Scene:
        """A random scene: background, look-alikes and perhaps calls, as some recorder got them."""
        mixing, (low_hz, full_hz) = self._mixing, self.band_hz
        high_hz = full_hz
        if rng.random() < mixing.slowest_share:
            high_hz = self._lowest_top_hz
        elif rng.random() < 0.15:
            high_hz = rng.uniform(min(self._lowest_top_hz, full_hz), full_hz)
        if self.real.recorded and rng.random() < mixing.as_recorded_share:
            scene, top_hz = self.real.as_recorded(rng, self.band_hz)
        else:
            # Calls are mostly heard on their own. If they were as likely amid other animals, the
            # network would learn to take any odd fragment of a chorus for one.
            calling = rng.random() < 0.55
            background, top_hz = self._background(rng, calling)
            scene = Scene(background, self.rate_hz, (low_hz, min(high_hz, top_hz)))
            if rng.random() < mixing.engine_share:
                engine = steady_lines(rng, self.length, self.rate_hz)
                scene.add_bout(rng, [TimedSound(0, OTHER, engine)], rng.uniform(3, 30))
            others = rng.choice(3, p=(0.65, 0.35, 0) if calling else (0.2, 0.45, 0.35))
            add_others = self._add_far_lookalikes if mixing.far_carrying else self._add_lookalikes
            for _ in range(others):
                add_others(rng, scene, calling)
            if calling and mixing.far_carrying:
                self._add_singers(rng, scene)
            elif calling:
                self._add_calls(rng, scene, crowded=others > 0)
        if (high_hz := min(high_hz, top_hz)) < full_hz:  # as if recorded at a lower sample rate
            scene.samples = low_pass(scene.samples, 2 * high_hz / self.rate_hz)
        if rng.random() < 0.05:
            limit = rng.uniform(0.1, 0.7) * np.abs(scene.samples).max()
            np.clip(scene.samples, -limit, limit, out=scene.samples)
        if rng.random() < mixing.silenced_share:
            self._cut_into_clips(rng, scene)
        return scene

    def _background(self, rng: Generator, calling: bool) -> tuple[Floats, float]:
        """The samples of a real or simulated background, and their highest frequency."""
        if not self.real.backgrounds or rng.random() < self._mixing.simulated_noise_share:
            return sea_noise(rng, self.length, self.rate_hz), np.inf
        samples, top_hz, _ = self._excerpt(rng, calling)
        if rng.random() < 0.25:
            samples = samples + self._excerpt(rng, calling).samples * log_uniform(rng, 0.1, 1)
        if rng.random() < 0.4:  # the recorder's own hiss
            samples = samples + white_noise(rng, self.length) * log_uniform(rng, 0.02, 1)
        return samples, top_hz

    def _excerpt(self, rng: Generator, calling: bool) -> Background:
        if self.real.hard_negatives and not calling and rng.random() < _HARD_SHARE:
            return self.real.hard_negative(rng)
        return self.real.excerpt(rng, calling)

    def _add_singers(self, rng: Generator, scene: Scene) -> None:
        """Add one animal or a chorus, the loudest first."""
        snr_db = 3 + 47 * rng.random() ** 2.3
        for _ in range(rng.choice([1, 2, 4], p=(0.7, 0.2, 0.1))):
            arrange = song if rng.random() < self._mixing.song_share else scattered
            calls = arrange(rng, partial(self._call, rng), scene.duration_s, self.rate_hz)
            louder_db = self._mixing.scattered_db if arrange is scattered else 0
            scene.add_bout(rng, calls, snr_db + louder_db)
            snr_db = rng.uniform(3, snr_db)

    def _add_far_lookalikes(self, rng: Generator, scene: Scene, calling: bool) -> None:
        """Add look-alikes by the same paths and at the same levels as calls, to give no clue."""
        make: Synthesiser = self.simulator.some_lookalike(rng, calling)
        if self.real.lookalikes and rng.random() < self._mixing.real_lookalike_share:
            make = self.real.lookalike
        sounds = scattered(
            rng, lambda: (OTHER, make(rng, self.rate_hz)), scene.duration_s, self.rate_hz
        )
        marks = scene.add_bout(rng, sounds, 4 + (25 if calling else 46) * rng.random() ** 2)
        scene.lookalikes += [(make, mark) for mark in marks]

    def _add_lookalikes(self, rng: Generator, scene: Scene, calling: bool) -> None:
        """Add a bout of look-alikes of one kind, since a bout is itself a clue to what they are."""
        make = self.simulator.some_lookalike(rng, calling)
        loudest_db = 10 + 38 * rng.random() ** 1.4
        least = 0.4 if make in self.simulator.elsewhere else 0.1
        budget_s = log_uniform(rng, least, 1.5) * scene.duration_s
        while budget_s > 0:
            sound = make(rng, self.rate_hz)
            start_s = rng.uniform(-0.05, 1) * scene.duration_s
            scene.add_other(rng, sound, start_s, rng.uniform(6, loudest_db))
            budget_s -= len(sound) / self.rate_hz

    def _add_calls(self, rng: Generator, scene: Scene, crowded: bool) -> None:
        """Add calls with pauses between them, until the scene ends."""
        label, call = self._call(rng)
        length_s = len(call) / self.rate_hz
        start_s = rng.uniform(-0.5, 4) * length_s
        pause, repeats = rng.choice([0.7, 2.5, 6]), rng.choice([0, 0, 0.8])
        usual_db = 11 + 36 * rng.random() ** 1.8
        harmonic = self.simulator.harmonic and rng.random() < 0.9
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
        """The label and samples of a random call, real or simulated."""
        if not self.real.calls or rng.random() > self._mixing.real_call_share:
            return self.simulator.some_call(rng, self.rate_hz)
        label, call = self.real.call(rng)
        # Backwards, a whale's downsweep would be another's upsweep.
        return label, call if self._mixing.far_carrying else call[:: rng.choice([1, 1, 1, -1])]

    def _cut_into_clips(self, rng: Generator, scene: Scene) -> None:
        """Leave short clips in silence, as people cut them: around calls, and around anything."""
        spans = [(mark.start_s, mark.end_s) for mark in scene.marks if rng.random() < 0.7]
        starts_s = rng.uniform(0, scene.duration_s, 1 if spans else 5)
        spans += [(start_s, start_s + log_uniform(rng, 0.2, 1)) for start_s in starts_s]
        kept = np.zeros(self.length, bool)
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
        """The slice of a scene's samples between two times."""
        return slice(int(start_s * self.rate_hz), int(end_s * self.rate_hz) + 1)


def _in_pieces(forward: Forward, recipe: Recipe) -> Forward:
    """A forward pass for any number of frames, run on overlapping pieces of one length.

    With one length, the network is compiled only once.
    """
    frame_s, stride = recipe.featuriser.frame_s, recipe.network.stride
    before, after = (ceil(s / frame_s / stride) for s in recipe.network.reach_s(frame_s))
    kept_steps = 2 * (before + after) + 1
    length = (before + kept_steps + after) * stride

    def whole(frames: Floats) -> Floats:
        steps, outputs = frames.shape[1] // stride, []
        for first in range(0, steps, kept_steps):
            start = max(0, first - before)
            piece = np.zeros((len(frames), length, *frames.shape[2:]), np.float32)
            part = frames[:, start * stride :][:, :length]
            piece[:, : part.shape[1]] = part
            outputs.append(forward(piece)[:, first - start :][:, :kept_steps])
        return np.concatenate(outputs, axis=1)[:, :steps]

    return whole
