"""Training scenes: whistles and look-alikes in real and simulated noise.

Bandwidth, codec, clipping and cropping vary in the same way with and without whistles.
"""

import io
from collections.abc import Sequence

import numpy as np
import soundfile
from numpy.random import Generator

from seapam import OTHER, Floats, Mark, Scene
from seapam.tools.sounds import sea_sounds, synthesis
from seapam.tools.starters import CorpusRecording, Mixer, Mixing, StarterJob
from seapam_dolphin.lookalikes import STEADY, TONAL
from seapam_dolphin.starter_training.corpus import load_contours
from seapam_dolphin.starter_training.scenes import WhistleScene, some_path
from seapam_dolphin.starter_training.whistles import plain_whistle, some_contour, some_whistle

_MIXING = Mixing(speeds=(0.75, 0.87, 1.0, 1.16, 1.35), strips=0.4, uses=6, mining_at=(0, 0.3))
_HARD_SHARE = 0.25  # of the scenes without whistles
_PLAIN_SHARE = 0.25  # of the scenes with whistles


class WhistleMixer(Mixer):
    """Makes the starter's scenes, in which each audible line is marked with its contour.

    With `borderline`, for a network that has learned the rest, harder cases are added: whistles as
    plain as a machine's tones, those tones as lines to trace, and whistles in a band that the noise
    leaves empty.
    """

    def __init__(
        self, job: StarterJob, recordings: Sequence[CorpusRecording], borderline: bool = False
    ) -> None:
        super().__init__(_MIXING, job, recordings)
        self._contours = [traced for traced in load_contours(job.data) if traced.split == "train"]
        self._borderline = borderline

    def scene(self, rng: Generator) -> Scene:
        """A random scene: background, look-alikes and perhaps whistles."""
        whistling, duration_s = rng.random() < 0.68, self.length / self.rate_hz
        hard = bool(self.real.hard_negatives) and not whistling and rng.random() < _HARD_SHARE
        background, top_hz, man_made = self._noise(rng, whistling, hard)
        if self._borderline and rng.random() < 0.4:
            top_hz = self.rate_hz / 2
        if rng.random() < 0.2:  # a lower sample rate, a codec or old tape
            top_hz = min(top_hz, rng.choice([15_200, 20_800, rng.uniform(9000, 21_000)]))
        if coded := rng.random() < 0.04:
            top_hz = min(top_hz, 15_500)
        mix = WhistleScene(background, self.rate_hz, min(top_hz, 22_800))
        mix.marks += [Mark(0, duration_s, OTHER)] * (hard or (man_made and self._borderline))
        for _ in range(rng.choice(3, p=(0.55, 0.37, 0.08) if whistling else (0.25, 0.55, 0.2))):
            self._add_bout_of_others(rng, mix, duration_s, whistling)
        if whistling:
            self._add_whistles(rng, mix, duration_s)
        samples = mix.samples
        if rng.random() < 0.05:
            limit = rng.uniform(0.2, 0.9) * np.abs(samples).max()
            samples = np.clip(samples, -limit, limit)
        if top_hz < 22_800:
            samples = synthesis.low_pass(samples, 2 * top_hz / self.rate_hz)
        if coded:
            samples = _through_mp3(rng, samples, self.rate_hz)
        scene = Scene(samples, self.rate_hz, self.band_hz)
        scene.marks = mix.marks
        return scene

    def _noise(self, rng: Generator, whistling: bool, hard: bool) -> tuple[Floats, float, bool]:
        """A background's samples, its highest frequency, and whether it is of sonar or the like."""
        kind, length = 1 if hard else rng.random(), self.length
        if kind < 0.07:
            return synthesis.white_noise(rng, length), self.rate_hz / 2, False
        if kind < 0.22 or not self.real.backgrounds:
            return sea_sounds.sea_noise(rng, length, self.rate_hz), self.rate_hz / 2, False
        excerpt = self.real.hard_negative(rng) if hard else self.real.excerpt(rng, whistling)
        samples = _levelled(excerpt.samples)
        if rng.random() < 0.2:
            second = _levelled(self.real.excerpt(rng, whistling).samples)
            samples += second * synthesis.log_uniform(rng, 0.1, 1)
        # The recorder's own hiss. Some recordings are silent between their sounds.
        hiss = synthesis.log_uniform(rng, 0.03, 1) if rng.random() < 0.35 else 0.0
        if hiss or not samples[::50].all():
            samples += synthesis.white_noise(rng, length) * max(hiss, 0.01)
        top_hz = self.rate_hz / 2 if hiss else excerpt.top_hz
        return samples, top_hz, excerpt.kind.startswith("anthropogenic")

    def _add_bout_of_others(
        self, rng: Generator, mix: WhistleScene, duration_s: float, whistling: bool
    ) -> None:
        """Add a bout of look-alikes of one kind, which is itself a clue to them."""
        make = self.simulator.some_lookalike(rng, whistling and rng.random() < 0.8)
        path, usual_db = some_path(rng, self.rate_hz), 8 + 45 * rng.random() ** 1.7
        traced = self._borderline and make in STEADY
        budget_s = synthesis.log_uniform(rng, 0.05, 0.8) * duration_s
        for _ in range(6):
            sound = make(rng, self.rate_hz)
            length_s = len(sound) / self.rate_hz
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
        path, repeats = some_path(rng, self.rate_hz), rng.choice([0, 0, 0.6])
        if plain := self._borderline and rng.random() < _PLAIN_SHARE:
            per_s, usual_db = min(per_s, 0.5), rng.uniform(14, 50)
            path = path[:1] if rng.random() < 0.6 else path
        contour_hz, length_s = some_contour(rng, self._contours)
        for _ in range(1 + rng.poisson(per_s * duration_s)):
            whistle = some_whistle(rng, contour_hz, length_s, self.rate_hz)
            if plain:
                whistle = plain_whistle(rng, self.rate_hz)
                length_s = len(whistle.samples) / self.rate_hz
            start_s = rng.uniform(-0.25 * length_s, max(duration_s - 0.75 * length_s, 0.05))
            mix.add_whistle(whistle, path, start_s, max(usual_db + rng.normal(0, 6), 6))
            if rng.random() < repeats:
                contour_hz = contour_hz * rng.uniform(0.94, 1.06)
                length_s *= rng.uniform(0.88, 1.12)
            else:
                contour_hz, length_s = some_contour(rng, self._contours)


def _levelled(samples: Floats) -> Floats:
    """Noise scaled by its differences, which weigh the whistles' band and not the rumble."""
    return samples / np.float32(np.diff(samples).std() + 1e-9)


def _through_mp3(rng: Generator, samples: Floats, rate_hz: int) -> Floats:
    file, scaled = io.BytesIO(), 0.8 * samples / (np.abs(samples).max() + 1e-20)
    squeeze = rng.uniform(0.2, 0.6)
    soundfile.write(file, scaled, rate_hz, format="MP3", compression_level=squeeze)
    file.seek(0)
    return np.asarray(soundfile.read(file, dtype="float32")[0][: len(samples)])
