"""An endless supply of training examples: whistles and look-alikes in real and simulated noise.

Bandwidth, codec, clipping and cropping vary in the same way with and without whistles.
"""

import io
from collections.abc import Sequence

import numpy as np
import soundfile
from numpy.random import Generator

from seapam import OTHER, Block, Floats, Mark, Recipe, Study
from seapam.tools.sounds import sea_sounds, synthesis
from seapam.tools.starters import Detector
from seapam_dolphin.lookalikes import STEADY, TONAL
from seapam_dolphin.starter_training.corpus import NoiseRecording, TracedContour
from seapam_dolphin.starter_training.scenes import WhistleScene, some_path
from seapam_dolphin.starter_training.whistles import plain_whistle, some_contour, some_whistle

_USES = 6  # making an example costs more than learning from it, so each is used a few times
_HARD_SHARE = 0.25  # of the scenes without whistles
_CLIPS_SHARE = 0.2
_PLAIN_SHARE = 0.25  # of the scenes with whistles


class WhistleMixer:
    """Makes the starter's training examples.

    With `borderline`, for a network that has learned the rest, harder cases are added: whistles as
    plain as a machine's tones, those tones as lines to trace, and whistles in a band that the noise
    leaves empty.
    """

    def __init__(
        self,
        study: Study,
        recipe: Recipe,
        noise: Sequence[NoiseRecording],
        contours: Sequence[TracedContour],
        mining_at: tuple[float, ...],
        borderline: bool = False,
    ) -> None:
        self.labels, self.mining_at = study.labels, mining_at
        self._recipe, self._simulator = recipe, study.simulator
        self._rate_hz = self._recipe.featuriser.rate_hz
        self._noise, self._contours, self._borderline = noise, contours, borderline
        # Long recordings are mostly monotonous, so they count for less than their length.
        shares = np.array([len(recording.samples) ** 0.4 for recording in noise])
        self._shares = shares / shares.sum()
        self._hard: list[tuple[int, float]] = []

    def mine_errors(self, detector: Detector) -> None:
        """Note where the network, as it stands, is fooled, so as to return there often."""
        for index, recording in enumerate(self._noise):
            found = detector.detect(Block.of(recording.samples, self._rate_hz))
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
                min(synthesis.log_uniform(rng, 0.25, 2), left_s - 0.01) if in_clips else example_s
            )
            samples, marks = self.scene(rng, duration_s)
            clip_frames = featuriser(Block.of(samples, self._rate_hz))
            steps = -(-len(clip_frames) // network.stride)
            frames[step * network.stride :][: len(clip_frames)] = clip_frames
            wanted = network.targets(marks, self.labels, steps * network.stride, frame_s)
            targets[step : step + steps] = wanted
            step += steps + int(rng.integers(8, 25))
        return frames, targets

    def scene(self, rng: Generator, duration_s: float) -> tuple[Floats, list[Mark]]:
        """One random scene's samples and marks."""
        whistling = rng.random() < 0.68
        hard = bool(self._hard) and not whistling and rng.random() < _HARD_SHARE
        background, top_hz, man_made = self._background(
            rng, round(duration_s * self._rate_hz), hard
        )
        if self._borderline and rng.random() < 0.4:
            top_hz = self._rate_hz / 2
        if rng.random() < 0.2:  # a lower sample rate, a codec or old tape
            top_hz = min(top_hz, rng.choice([15_200, 20_800, rng.uniform(9000, 21_000)]))
        if coded := rng.random() < 0.04:
            top_hz = min(top_hz, 15_500)
        mix = WhistleScene(background, self._rate_hz, min(top_hz, 22_800))
        mix.marks += [Mark(0, duration_s, OTHER)] * (hard or (man_made and self._borderline))
        for _ in range(rng.choice(3, p=(0.55, 0.37, 0.08) if whistling else (0.25, 0.55, 0.2))):
            self._add_lookalikes(rng, mix, duration_s, whistling)
        if whistling:
            self._add_whistles(rng, mix, duration_s)
        samples = mix.samples
        if rng.random() < 0.05:
            limit = rng.uniform(0.2, 0.9) * np.abs(samples).max()
            samples = np.clip(samples, -limit, limit)
        if top_hz < 22_800:
            samples = synthesis.low_pass(samples, 2 * top_hz / self._rate_hz)
        if coded:
            samples = _through_mp3(rng, samples, self._rate_hz)
        return samples, mix.marks

    def _background(self, rng: Generator, length: int, hard: bool) -> tuple[Floats, float, bool]:
        """The samples, their highest frequency, and whether they are of sonar or the like."""
        kind = 1 if hard else rng.random()
        if kind < 0.07:
            return synthesis.white_noise(rng, length), self._rate_hz / 2, False
        if kind < 0.22:
            return sea_sounds.sea_noise(rng, length, self._rate_hz), self._rate_hz / 2, False
        samples, top_hz, noise_kind = self._excerpt(rng, length, hard)
        if rng.random() < 0.2:
            samples += self._excerpt(rng, length, False)[0] * synthesis.log_uniform(rng, 0.1, 1)
        # The recorder's own hiss. Some recordings are silent between their sounds.
        hiss = synthesis.log_uniform(rng, 0.03, 1) if rng.random() < 0.35 else 0.0
        if hiss or not samples[::50].all():
            samples += synthesis.white_noise(rng, length) * max(hiss, 0.01)
        return (
            samples,
            self._rate_hz / 2 if hiss else top_hz,
            noise_kind.startswith("anthropogenic"),
        )

    def _excerpt(self, rng: Generator, length: int, hard: bool) -> tuple[Floats, float, str]:
        """A piece of real noise, its highest frequency and its kind.

        Noise is also played at other speeds, which makes new sounds of the few there are.
        """
        speed = rng.choice([1, synthesis.log_uniform(rng, 0.75, 1.35)])
        needed = int(length * speed) + 2
        if hard:
            index, time_s = self._hard[rng.integers(len(self._hard))]
            start = int(time_s * self._rate_hz - rng.uniform(0.1, 0.9) * needed)
        else:
            index = int(rng.choice(len(self._shares), p=self._shares))
            start = int(rng.integers(len(self._noise[index].samples)))
        recording = self._noise[index]
        samples = recording.samples[max(0, min(start, len(recording.samples) - needed)) :][:needed]
        samples = np.pad(samples, (0, needed - len(samples)), "reflect")
        samples = (samples if speed == 1 else synthesis.at_speed(samples, speed))[:length]
        # Differences weigh the high frequencies, where rumble does not set the level.
        return (
            samples / np.float32(np.diff(samples).std() + 1e-9),
            recording.top_hz * speed,
            recording.kind,
        )

    def _add_lookalikes(
        self, rng: Generator, mix: WhistleScene, duration_s: float, whistling: bool
    ) -> None:
        """Add a bout of look-alikes of one kind, which is itself a clue to them."""
        make = self._simulator.some_lookalike(rng, whistling and rng.random() < 0.8)
        path, usual_db = some_path(rng, self._rate_hz), 8 + 45 * rng.random() ** 1.7
        traced = self._borderline and make in STEADY
        budget_s = synthesis.log_uniform(rng, 0.05, 0.8) * duration_s
        for _ in range(6):
            sound = make(rng, self._rate_hz)
            length_s = len(sound) / self._rate_hz
            start_s = rng.uniform(-0.3 * length_s, max(duration_s - 0.7 * length_s, 0))
            mix.add_other(sound, path, start_s, usual_db + rng.normal(0, 4), traced)
            if make in TONAL:
                mix.marks.append(Mark(start_s, start_s + length_s, OTHER))
            if (budget_s := budget_s - length_s) < 0:
                break

    def _add_whistles(self, rng: Generator, mix: WhistleScene, duration_s: float) -> None:
        """Add a bout of whistles, which may repeat one contour."""
        per_s = rng.choice([0.2, 0.8, 1.6, 3.5], p=(0.2, 0.35, 0.33, 0.12))
        usual_db = 8 + 32 * rng.random() ** 1.5 if rng.random() < 0.78 else rng.uniform(38, 85)
        path, repeats = some_path(rng, self._rate_hz), rng.choice([0, 0, 0.6])
        if plain := self._borderline and rng.random() < _PLAIN_SHARE:
            per_s, usual_db = min(per_s, 0.5), rng.uniform(14, 50)
            path = path[:1] if rng.random() < 0.6 else path
        contour_hz, length_s = some_contour(rng, self._contours)
        for _ in range(1 + rng.poisson(per_s * duration_s)):
            whistle = some_whistle(rng, contour_hz, length_s, self._rate_hz)
            if plain:
                whistle = plain_whistle(rng, self._rate_hz)
                length_s = len(whistle.samples) / self._rate_hz
            start_s = rng.uniform(-0.25 * length_s, max(duration_s - 0.75 * length_s, 0.05))
            mix.add_whistle(whistle, path, start_s, max(usual_db + rng.normal(0, 6), 6))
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
