"""The paper's spectrogram, its network with its training, and its test on recorders left out."""

from dataclasses import dataclass, replace
from math import ceil
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seapam import Block, Experiment, Floats, Recipe, Training
from seapam.tools.networks import WindowClassifier
from seapam.tools.signal import hann
from seapam.tools.sounds import augmentation

if TYPE_CHECKING:
    from flax import nnx

_WINDOW, _FFT, _HOP = 2800, 4096, 1400
_BAND_HZ = (50, 1000)
_RANGE_DB = 80
_COLUMNS_PER_BATCH = 64


@dataclass(frozen=True)
class PaperSpectrogram:
    """Decibels as z-scores, (bins, columns, 1) with the highest frequency first.

    What a window lacks is filled with zeros, after the rest has been standardised.
    """

    name: ClassVar[str] = "bowhead-paper-spectrogram"
    rate_hz: ClassVar[int] = 5000
    reach_s: ClassVar[tuple[float, float]] = (0, 0)

    window_s: int = 600

    @property
    def frame_s(self) -> float:
        return self.window_s

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self._bins.stop - self._bins.start, 1 + self.window_s * self.rate_hz // _HOP, 1

    @property
    def _bins(self) -> slice:
        low, high = (hz * _FFT / self.rate_hz for hz in _BAND_HZ)
        return slice(ceil(low), int(high) + 1)

    def __call__(self, block: Block) -> Floats:
        length = self.window_s * self.rate_hz
        frames = np.zeros((max(1, ceil(len(block.samples) / length)), *self.frame_shape), "f4")
        for index, frame in enumerate(frames):
            image = self._decibels(block.samples[index * length :][:length])
            frame[:, : image.shape[1], 0] = (image[::-1] - image.mean()) / (image.std() + 1e-6)
        return frames

    def _decibels(self, samples: Floats) -> Floats:
        """A spectrogram in dB, from its peak to 80 dB under it, centred as in librosa."""
        columns = sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)[::_HOP]
        taper = hann(_WINDOW)
        batches = np.array_split(columns, ceil(len(columns) / _COLUMNS_PER_BATCH))
        spectra = np.concatenate(
            [np.abs(np.fft.rfft(b * taper, _FFT, norm="forward")[:, self._bins]) for b in batches]
        )
        ratios = spectra.T / (spectra.max() + np.float32(1e-30))
        return 20 * np.log10(np.maximum(ratios, np.float32(10 ** (-_RANGE_DB / 20))))

    def band_hz(self, frames: Floats) -> tuple[float, float]:
        return _BAND_HZ


@dataclass(frozen=True)
class BowheadCnn(WindowClassifier):
    """The paper's convolutional network, which classifies a whole file."""

    name: ClassVar[str] = "bowhead-paper-cnn"

    dropout: float = 0.2

    def build(self, frame_shape: tuple[int, ...], labels: int, seed: int) -> "nnx.Module":
        import jax
        from flax import nnx

        from seapam_bowhead.paper.cnn_layers import CHANNELS, BowheadCnnBody, OneOutput

        # With the usual generator, eight dropouts take longer to compile than an epoch to run.
        rngs, sizes = nnx.Rngs(jax.random.key(seed, impl="unsafe_rbg")), (CHANNELS[-1], 128, 32)
        body = BowheadCnnBody(self.dropout, rngs)
        return OneOutput(self.with_head(body, sizes, labels - 1, self.dropout, rngs))


def _recipe(name: str, window_s: int) -> Recipe:
    training = Training(
        example_s=window_s,
        batch_size=4,
        learning_rate=1e-3,
        optimiser="adam",
        weight_decay=0,
        epochs=100,
        patience=15,
        balance="weights",
        fewest_examples=24,
        goal=(0.8, 0.01),
        zarr=True,
    )
    return Recipe(name, PaperSpectrogram(window_s), BowheadCnn(), training)


RECIPES = (_recipe("paper-cnn", 600), _recipe("paper-cnn-60s", 60))


def experiments(default: Recipe) -> tuple[Experiment, ...]:
    """The paper's test on recorders left out, for long files and for short ones."""
    afresh = replace(
        default,
        name="default-afresh",
        pretrained=None,
        augmentations=(augmentation.add_noise, augmentation.change_speed),
        training=replace(default.training, learning_rate=3e-3, epochs=10),
    )
    tested = Experiment(
        "recorders",
        "the paper's network and ours on 10-minute files, tested on recorders left out",
        (RECIPES[0], default),
        test_share=0.25,  # two of its eight recorders
        validation_share=0.2,
        by_file=True,
    )
    short = "the same on files of up to a minute, and ours without any simulated call"
    return tested, replace(
        tested, name="short-files", summary=short, recipes=(RECIPES[1], default, afresh)
    )
