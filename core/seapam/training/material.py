"""What a corpus gives to training scenes: backgrounds, calls, look-alikes and excerpts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.base.intervals import gaps
from seapam.features.spectra import magnitudes
from seapam.models.detector import Detector
from seapam.simulation.scenes import Scene, within
from seapam.simulation.sea_sounds import sea_noise
from seapam.simulation.synthesis import at_speed, equalise, fade, log_uniform, wander
from seapam.spec.block import Block
from seapam.spec.calls import OTHER, UNSURE, Detection, Mark
from seapam.training.corpus import NOISE, Corpus

_LIKELY = 0.3  # the score from which a detection under a weak label is taken for a call
_WINDOW = 512
_CLEAR_DB = 14  # a sound that is fainter over its background cannot be parted from it
_EDGE_S = 0.05

_HARD_SHARE = 0.45  # of backgrounds without calls, which are cut around a false alarm
_HARD_SCORE = 0.2
_EXTRACTED_PER_RECORDING = 80  # so that one long song does not stand for them all


def locate(marks: Iterable[Mark], detections: Sequence[Detection]) -> list[Mark]:
    """The marks, with each weak label replaced by the likely calls in it, or else the best one."""
    located = []
    for mark in marks:
        if not mark.loose:
            located.append(mark)
            continue
        inside = [d for d in detections if mark.start_s <= (d.start_s + d.end_s) / 2 < mark.end_s]
        least = min(_LIKELY, max((call.score for call in inside), default=0))
        located += [
            replace(mark, start_s=call.start_s, end_s=call.end_s, loose=False)
            for call in inside
            if call.score >= least
        ]
    return located


def extract_sounds(
    samples: Floats, rate_hz: int, top_hz: float, marks: Sequence[Mark]
) -> Iterator[tuple[str, Floats]]:
    """The label and the denoised samples of each mark that stands clear of the noise.

    Pasted elsewhere with its recording's noise, a call could be told by the patch around it.
    """
    from scipy import ndimage, signal

    if not marks:
        return
    spectra = magnitudes(samples, _WINDOW, _WINDOW)
    # The power of noise in a bin is exponential, so a low quantile gives its mean.
    quiet = np.quantile(spectra[:: 1 + len(spectra) // 500], 0.3, axis=0) ** 2 / -np.log(0.7)
    floor = 4 * quiet + 1e-30  # SciPy scales its transform by the window's sum, half our divisor
    floor[np.fft.rfftfreq(_WINDOW, 1 / rate_hz) > top_hz] = np.inf
    for mark in marks:
        first = max(0, int((mark.start_s - _EDGE_S) * rate_hz))
        sound = samples[first : int((mark.end_s + _EDGE_S) * rate_hz)]
        if len(sound) < 2 * _WINDOW:
            continue
        cells = signal.stft(sound, nperseg=_WINDOW)[2]
        ratios = np.abs(cells) ** 2 / floor[:, None]
        if np.median(ratios[3:].max(axis=0)) >= 10 ** (_CLEAR_DB / 10):
            kept = np.clip(1 - 2.5 / (ndimage.uniform_filter(ratios, 3).clip(1e-9)), 0, 1)
            kept[:3] = 0  # an offset, or swell
            yield mark.label, signal.istft(cells * kept)[1][: len(sound)].astype(np.float32)


class Material:
    """The real audio that training scenes are made from, and where the network errs in it."""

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
            (at_speed(samples - samples.mean(), speed), top_hz * speed)
            for samples, top_hz in quiet
            for speed in speeds
        ]
        # Long recordings are mostly monotonous, so they count for less than their length.
        self._shares = np.array([len(samples) ** 0.4 for samples, _ in self.backgrounds])
        self._calm_shares = self._shares.copy()
        self._hard_negatives: list[tuple[int, float]] = []

    def mine_errors(self, detector: Detector, extract_alarms: bool) -> None:
        """Run the network to find hard negatives, and to locate the weakly labelled calls.

        Scenes then return often to its false alarms, and seldom put calls near them. With
        `extract_alarms`, the false alarms also become look-alikes to paste elsewhere.
        """
        rate_hz, rng = self._rate_hz, np.random.default_rng(0)
        for index, (samples, top_hz) in enumerate(self.backgrounds):
            found = detector.detect(Block.of(samples, rate_hz))
            alarms = [Mark(d.start_s, d.end_s, OTHER) for d in found if d.score >= _HARD_SCORE]
            self._hard_negatives += [(index, (mark.start_s + mark.end_s) / 2) for mark in alarms]
            if alarms:
                self._calm_shares[index] = 0.15 * self._shares[index]
            if extract_alarms:
                self.lookalikes += [
                    s for _, s in extract_sounds(samples, rate_hz, top_hz, alarms[:8])
                ]

        self.calls, self.recorded = self._corpus.calls, []
        for source in self._corpus.sources:
            extract = partial(extract_sounds, source.samples, rate_hz, source.top_hz)
            marks = list(source.marks)
            if any(mark.loose for mark in marks):
                marks = locate(marks, detector.detect(Block.of(source.samples, rate_hz)))
                new = [m for m in marks if m.label != UNSURE and m not in source.marks]
                chosen = rng.permutation(len(new))[:_EXTRACTED_PER_RECORDING]
                self.calls += extract([new[index] for index in chosen])
            self.lookalikes += [
                s for _, s in extract([m for m in source.others if m.label != NOISE])
            ]
            marks += [replace(mark, label=OTHER) for mark in source.others]
            if marks:
                self.recorded.append((source.samples, source.top_hz, marks))

    def excerpt(self, rng: Generator, calling: bool) -> tuple[Floats, float]:
        """A scene's length of background, and the highest frequency that it holds."""
        if self._hard_negatives and not calling and rng.random() < _HARD_SHARE:
            index, time_s = self._hard_negatives[rng.integers(len(self._hard_negatives))]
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
        speed = log_uniform(rng, min(self._speeds), max(self._speeds))
        scene_s, source_s = self._length / self._rate_hz, len(source) / self._rate_hz
        start_s = marks[rng.integers(len(marks))].start_s - rng.uniform(0, 0.9) * speed * scene_s
        start_s = max(0, min(start_s, source_s - speed * scene_s))
        end_s = min(start_s + speed * scene_s, source_s)
        samples = at_speed(self._corpus.cut(source, start_s, end_s), speed)[: self._length]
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
        """A random real call with its label, at another speed and with another spectral tilt."""
        label, call = self.calls[rng.integers(len(self.calls))]
        return label, _varied(rng, call, 0.8, 1.4)

    def lookalike(self, rng: Generator, rate_hz: int) -> Floats:
        """A random real sound that is not a call, slightly varied."""
        return _varied(rng, self.lookalikes[rng.integers(len(self.lookalikes))], 0.9, 1.1)


def _varied(rng: Generator, sound: Floats, slowest: float, fastest: float) -> Floats:
    """A sound at a random speed, randomly equalised, and faded at both ends."""
    sound = at_speed(sound - sound.mean(), log_uniform(rng, slowest, fastest))
    colour_db = 5 * wander(rng, 32, 4) + np.linspace(0, rng.uniform(-30, 10), 32)
    return equalise(sound, colour_db) * fade(len(sound), 0.03, 0.03)
