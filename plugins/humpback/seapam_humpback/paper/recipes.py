"""The paper's networks, augmentations and training settings, and its comparison (table 27)."""

from dataclasses import dataclass, replace
from math import ceil
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.random import Generator

from seapam import Experiment, Floats, Recipe, Scene, Stage, Training
from seapam.tools.networks import MobileNet, WindowClassifier, imagenet_mobilenet
from seapam.tools.signal import magnitudes
from seapam.tools.sounds import synthesis
from seapam_humpback.paper.front_end import SPAN, MelImages, MfccImages

if TYPE_CHECKING:
    from flax import nnx

_HIGH_PASS_HZ = (1000, 2000)
_EMPTY = 1e-6  # of a window's power: what a resampler leaves above a slow recording's band
_WINDOW, _HOP = 2048, 512  # of the phase vocoder

_TRAINING = Training(
    example_s=3,  # one frame, which is the image of a whole window
    batch_size=128,
    learning_rate=1e-3,
    optimiser="adamw",
    weight_decay=0.004,
    epochs=10,
    patience=10,
    fewest_examples=5460,  # the paper's smaller training set
    copies=5,
    even_recordings=True,  # the paper cuts long files short, to the same end
    threshold_by="window",
)
_WARMING = replace(_TRAINING, epochs=30, patience=5, warm_up_epochs=2)

# The paper does not say which of MobileNetV2's layers learn, so both readings are tried.
_FINE_TUNING = replace(_TRAINING, patience=5, stages=(Stage(("head",)), Stage(rate_scale=0.1)))


@dataclass(frozen=True)
class HumpbackCnn(WindowClassifier):
    """The paper's convolutional network (section 2.6.2)."""

    name: ClassVar[str] = "humpback-paper-cnn"

    dense_units: int = 64

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam_humpback.paper.layers import HumpbackCnnBody

        rngs = nnx.Rngs(seed)
        body = HumpbackCnnBody(frame_shape, rngs)
        return self.with_head(body, (body.outputs, self.dense_units), labels, 0, rngs)


@dataclass(frozen=True)
class PaperVit(WindowClassifier):
    """The paper's vision transformer (section 2.7.2)."""

    name: ClassVar[str] = "humpback-paper-vit"

    patch: int = 8
    width: int = 64  # of a patch's embedding, and of each head's keys
    depth: int = 4
    heads: int = 4
    dense_units: tuple[int, ...] = (2048, 1024)

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        from flax import nnx

        from seapam_humpback.paper.layers import VitBody

        rngs = nnx.Rngs(seed)
        body = VitBody(self, frame_shape, rngs)
        return self.with_head(body, self.dense_units[-1:], labels, 0, rngs)


def some_of_four(rng: Generator, scene: Scene) -> None:
    """The paper's augmentation: noise, pitch shift, high-pass and time shift.

    Each is applied at even odds, and at least one always is.

    A recording with nothing above the cutoff is not high-passed, as that would leave only what the
    filter leaks.
    """
    samples, rate_hz = scene.samples, scene.rate_hz
    cutoff_hz = rng.uniform(*_HIGH_PASS_HZ)
    possible = np.array([True, True, _share_above(samples, cutoff_hz / rate_hz) > _EMPTY, True])
    while not (chosen := possible & (rng.random(4) < 0.5)).any():
        pass
    if chosen[0]:
        samples = with_noise(rng, samples, rng.uniform(0.01, 0.015))
    if chosen[1]:
        samples = pitch_shifted(samples, rng.uniform(-12, 12))
    if chosen[2]:
        samples = high_passed(samples, cutoff_hz, rate_hz)
    if chosen[3]:
        samples = np.roll(samples, round(rng.uniform(-3, 3) * rate_hz))
    scene.samples = samples


def with_noise(rng: Generator, samples: Floats, share: float) -> Floats:
    """Gaussian noise, as a share of the window's own peak, so that its level does not matter."""
    return samples + synthesis.white_noise(rng, len(samples)) * (share * np.abs(samples).max())


def high_passed(samples: Floats, cutoff_hz: float, rate_hz: int) -> Floats:
    from scipy import signal

    sections = signal.butter(2, cutoff_hz, "highpass", fs=rate_hz, output="sos")
    return signal.sosfilt(sections, samples).astype(np.float32)


def pitch_shifted(samples: Floats, semitones: float) -> Floats:
    """The samples at another pitch: lengthened by a phase vocoder, then played faster by as much.

    `librosa.effects.pitch_shift` takes 17 ms for a 6 s window where this takes 10 ms, and its
    samples differ by 1%, so a seed would no longer give the same training set.
    """
    from scipy import signal

    ratio, shape = 2 ** (semitones / 12), {"nperseg": _WINDOW, "noverlap": _WINDOW - _HOP}
    spectra = signal.stft(np.pad(samples, (0, _WINDOW)), **shape)[2].T
    sizes = np.abs(spectra)
    phases = np.divide(spectra, sizes, out=np.ones_like(spectra), where=sizes > 1e-30)
    places = np.arange(0, len(spectra) - 1, 1 / ratio)
    before = np.minimum(places.astype(int), len(spectra) - 2)
    after = (places - before).astype(np.float32)[:, None]
    turns = np.vstack([phases[:1], (phases[1:] * phases[:-1].conj())[before[:-1]]])
    stretched = (sizes[before] * (1 - after) + sizes[before + 1] * after) * turns.cumprod(axis=0)
    return synthesis.at_speed(signal.istft(stretched.T, **shape)[1], ratio)[: len(samples)]


def _share_above(samples: Floats, cycles_per_sample: float) -> float:
    """The share of the power above a frequency.

    The first and last frames are left out: their padding makes a click.
    """
    power = (magnitudes(samples, _WINDOW, _WINDOW)[1:-1].astype(float) ** 2).sum(axis=0)
    return power[ceil(cycles_per_sample * _WINDOW) + 1 :].sum() / (power.sum() or 1)


RECIPES: tuple[Recipe, ...] = tuple(
    Recipe(f"paper-{name}{suffix}", images, network, training, (some_of_four,), pretrained)
    for name, network, training, pretrained in (
        ("cnn", HumpbackCnn(span=SPAN), _TRAINING, None),
        ("mobilenet", MobileNet(span=SPAN), _FINE_TUNING, imagenet_mobilenet()),
        ("vit", PaperVit(span=SPAN), _WARMING, None),
    )
    for suffix, images in (("", MelImages()), ("-mfcc", MfccImages()))
)


def experiments(default: Recipe) -> tuple[Experiment, ...]:
    """The paper's comparison, with our recipe on the same split."""
    cells = (
        cell
        for recipe in RECIPES
        for cell in (recipe, replace(recipe, name=f"{recipe.name}-plain", augmentations=()))
    )
    summary = "The paper's networks, features and augmentation, and our recipe"
    paper = Experiment("paper", summary, (*cells, default), folds=1, by_window=True)
    return (replace(paper, test_share=0.15, validation_share=0.15 / 0.85),)
