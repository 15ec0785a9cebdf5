"""The base model's training scenes: invented call types in real noise, in bands of many widths."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.features.scaled import ScaledSpectrogram
from seapam.features.spectra import magnitudes
from seapam.models.call_finder import CallFinder
from seapam.simulation.random_calls import CallType, Scale
from seapam.simulation.sea_sounds import sea_noise, steady_lines
from seapam.simulation.synthesis import (
    convolve,
    dispersed,
    equalise,
    gain,
    log_uniform,
    wander,
    white_noise,
)
from seapam.spec.block import Block
from seapam.spec.calls import UNSURE, Mark
from seapam.training.scene_batches import Example, Seed

CALL_TYPES = 1000
SCENE_S = 8  # a typical call lasts a second

# Only a band's width times the call's length matters, and its ratio. Wide ones cost more to make.
_BAND_SHARES = {
    (12, 45): 0.03,
    (30, 130): 0.06,
    (10, 250): 0.09,
    (40, 450): 0.3,
    (150, 450): 0.08,
    (40, 950): 0.2,
    (600, 1700): 0.06,
    (50, 2500): 0.12,
    (500, 7000): 0.06,
}
_CALL = "call"
_NEW_EXAMPLES = 4  # in a step; making one costs as much as learning from two
_FAINTEST, _LOUDEST = 24, 10_000  # standard deviations by which an ideal detector sees a call


@dataclass(frozen=True)
class BaseScenes:
    """Makes examples for the base model.

    `noises` are real recordings, each at any number of sample rates. They are played at the
    scene's rate, which moves a recording's other octaves into the band.
    """

    network: CallFinder
    noises: Sequence[Floats]
    call_types: Sequence[CallType]

    @classmethod
    def of(cls, network: CallFinder, noises: Sequence[Floats]) -> "BaseScenes":
        rng = np.random.default_rng(0)
        return cls(network, noises, [CallType.draw(rng) for _ in range(CALL_TYPES)])

    def examples(self, seed: Seed) -> list[Example]:
        """The new examples for one step of training."""
        rng = np.random.default_rng(seed)
        return [self._example(rng) for _ in range(_NEW_EXAMPLES)]

    def _example(self, rng: Generator) -> Example:
        """A scene's frames and its targets, with a last column for the type of each call."""
        bands_hz = list(_BAND_SHARES)
        featuriser = _FEATURISERS[bands_hz[rng.choice(len(bands_hz), p=[*_BAND_SHARES.values()])]]
        samples = self._noise(rng, featuriser.rate_hz)
        calls = self._add_calls(rng, samples, featuriser)
        # Some scenes are cut into clips, whose backgrounds are less well known.
        clip_s = rng.choice([2, 4, SCENE_S], p=(0.25, 0.1, 0.65))
        clips = samples.reshape(SCENE_S // clip_s, -1)
        frames = np.concatenate([featuriser(Block.of(clip, featuriser.rate_hz)) for clip in clips])

        frame_s = featuriser.frame_s
        targets = self.network.targets([mark for mark, _ in calls], [_CALL], len(frames), frame_s)
        times_s = (np.arange(len(targets)) + 0.5) * self.network.stride * frame_s
        types = np.full(len(targets), -1, np.float32)
        for mark, index in calls:
            reach_s = max((mark.end_s - mark.start_s) / 4, 0.125)
            if mark.label == _CALL:
                types[np.abs(times_s - (mark.start_s + mark.end_s) / 2) <= reach_s] = index
        return frames.astype(np.float16), np.column_stack([targets, types])

    def _noise(self, rng: Generator, rate_hz: int) -> Floats:
        """A scene's background: mostly real, at times with more noise or steady tones on top."""
        length = SCENE_S * rate_hz
        is_real = rng.random() < 0.8
        layers = [self._real_noise(rng, length) if is_real else sea_noise(rng, length, rate_hz)]
        if rng.random() < 0.3:
            layers.append(self._real_noise(rng, length) * log_uniform(rng, 0.2, 1))
        if rng.random() < 0.2:
            layers.append(steady_lines(rng, length, rate_hz) * log_uniform(rng, 0.05, 1))
        noise = sum(layers, 0.02 * white_noise(rng, length))
        return equalise(noise, 4 * wander(rng, 64, log_uniform(rng, 2, 20)))

    def _real_noise(self, rng: Generator, length: int) -> Floats:
        """An excerpt of a recording that is long enough. Longer ones are drawn more often."""
        lengths = np.array([len(noise) for noise in self.noises])
        weights = np.where(lengths >= length / 2, lengths**0.4, 0)
        if not weights.any():
            return white_noise(rng, length)
        noise = self.noises[rng.choice(len(weights), p=weights / weights.sum())]
        excerpt = noise[rng.integers(max(1, len(noise) - length)) :][:length]
        # Differences weigh the high frequencies, so that rumble does not set the level.
        excerpt = np.diff(np.pad(excerpt, (0, length + 1 - len(excerpt)), "reflect"))
        return excerpt / (excerpt.std() + 1e-20)

    def _add_calls(
        self, rng: Generator, samples: Floats, featuriser: ScaledSpectrogram
    ) -> list[tuple[Mark, int]]:
        """Add calls to the samples, and return their marks and types. Some of them overlap."""
        rate_hz, window = featuriser.rate_hz, featuriser.window
        band = slice(*(round(hz * window / rate_hz) for hz in featuriser.to_hz(np.array([0, 1]))))
        noise_power = (magnitudes(samples, window, window, band) ** 2).mean(axis=0)
        scale, calls = Scale(rate_hz, 1, featuriser.to_hz), []
        index = int(rng.integers(len(self.call_types)))
        start_s, pause_s = rng.uniform(-0.3, 1), rng.choice([0.4, 1, 2])
        while start_s < SCENE_S - 0.3:
            if rng.random() < 0.85:
                index = int(rng.integers(len(self.call_types)))
            call = self.call_types[index].sound(rng, scale)
            end_s, received = start_s + len(call) / rate_hz, _received(rng, call, rate_hz)
            ratios = magnitudes(received, window, window // 2, band) ** 2 / noise_power
            strength = _FAINTEST * (_LOUDEST / _FAINTEST) ** (rng.random() ** 2)
            strength *= max(1, len(noise_power) / 128) ** 0.3  # merging bins loses some of it
            first = round(start_s * rate_hz)
            heard = received[max(0, -first) : len(samples) - first]
            factor = np.sqrt(strength / (np.linalg.norm(ratios) + 1e-20))
            samples[max(0, first) :][: len(heard)] += np.float32(factor) * heard
            is_whole = min(end_s, SCENE_S) - max(start_s, 0) > 0.8 * (end_s - start_s)
            calls.append((Mark(start_s, end_s, _CALL if is_whole else UNSURE), index))
            start_s = end_s + rng.exponential(pause_s) - rng.uniform(0, 0.3) * (end_s - start_s)
        return calls


_FEATURISERS = {band_hz: ScaledSpectrogram.at_scale(band_hz, 1) for band_hz in _BAND_SHARES}


def _received(rng: Generator, call: Floats, rate_hz: int) -> Floats:
    """A call after echoes, reverberation and, at times, the dispersion of shallow water."""
    length = int(log_uniform(rng, 0.05, 1.5) * rate_hz)
    response = white_noise(rng, length) * gain(np.linspace(0, -30, length))
    response *= 10 ** (rng.uniform(-20, 5) / 20) / np.linalg.norm(response)
    response[0] = 1
    for _ in range(rng.integers(4)):
        response[int(log_uniform(rng, 0.005, 0.5) * length) + 1] += rng.uniform(-0.8, 0.8)
    received = convolve(call, response)
    return dispersed(rng, received, rate_hz) if rng.random() < 0.1 else received
