"""What a corpus gives to training scenes: backgrounds, calls, look-alikes and excerpts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Generic, NamedTuple, TypeVar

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
from seapam.spec.calls import OTHER, UNSURE, Mark
from seapam.training.corpus import NOISE, CorpusRecording

_LIKELY = 0.3  # the score from which a detection under a weak label is taken for a call
_WINDOW = 512
_CLEAR_DB = 14  # a sound that is fainter over its background cannot be parted from it
_EDGE_S = 0.05

_HARD_SCORE = 0.2
_SHORTEST_BACKGROUND_S = 2  # a shorter clip holds one sound, cut close
_AROUND_ALARM_S = (1.5, 0.4)  # a false alarm may be only the end of its sound
_EXTRACTED_PER_RECORDING = 80  # so that one long song does not stand for them all

Found = list[tuple[float, float, float]]
"""The start, end and score of each detection in some audio."""

Item = TypeVar("Item")


class BalancedPool(Generic[Item]):
    """Items to draw at random, in which a source weighs by the square root of its number.

    One long song, or one recording full of false alarms, then does not crowd out the rest.
    """

    def __init__(self) -> None:
        self._by_source: dict[str, list[Item]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_source)

    def add(self, source: str, items: Iterable[Item]) -> None:
        for item in items:
            self._by_source.setdefault(source, []).append(item)

    def draw(self, rng: Generator) -> Item:
        sources = list(self._by_source.values())
        weights = np.sqrt([len(items) for items in sources])
        items = sources[rng.choice(len(sources), p=weights / weights.sum())]
        return items[rng.integers(len(items))]


def locate(marks: Iterable[Mark], found: Found) -> list[Mark]:
    """The marks, with each weak label replaced by the likely calls in it, or else the best one."""
    located = []
    for mark in marks:
        if not mark.loose:
            located.append(mark)
            continue
        inside = [
            (a, b, score) for a, b, score in found if mark.start_s <= (a + b) / 2 < mark.end_s
        ]
        least = min(_LIKELY, max((score for *_, score in inside), default=0))
        located += [
            Mark(start_s, end_s, mark.label) for start_s, end_s, score in inside if score >= least
        ]
    return located


def extract_sounds(
    samples: Floats,
    rate_hz: int,
    top_hz: float,
    marks: Sequence[Mark],
    margins_s: tuple[float, float] = (_EDGE_S, _EDGE_S),
) -> Iterator[tuple[str, Floats]]:
    """The label and the denoised samples of each mark that stands clear of the noise.

    Pasted elsewhere with its recording's noise, a call could be told by the patch around it.
    `margins_s` are kept before and after a mark.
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
        first = max(0, int((mark.start_s - margins_s[0]) * rate_hz))
        sound = samples[first : int((mark.end_s + margins_s[1]) * rate_hz)]
        if len(sound) < 2 * _WINDOW:
            continue
        _, times_s, cells = signal.stft(sound, rate_hz, nperseg=_WINDOW)
        ratios = np.abs(cells) ** 2 / floor[:, None]
        times_s += first / rate_hz
        is_marked = (mark.start_s - _EDGE_S <= times_s) & (times_s <= mark.end_s + _EDGE_S)
        if np.median(ratios[3:, is_marked].max(axis=0)) >= 10 ** (_CLEAR_DB / 10):
            kept = np.clip(1 - 2.5 / (ndimage.uniform_filter(ratios, 3).clip(1e-9)), 0, 1)
            kept[:3] = 0  # an offset, or swell
            yield mark.label, signal.istft(cells * kept)[1][: len(sound)].astype(np.float32)


class Background(NamedTuple):
    """Real audio without calls."""

    samples: Floats
    top_hz: float  # the highest frequency that it holds
    kind: str  # the corpus's label for its recording, or NOISE if that has calls elsewhere


class Material:
    """The real audio that training scenes are made from, and where the network errs in it."""

    def __init__(
        self,
        recordings: Sequence[CorpusRecording],
        speeds: tuple[float, ...],
        scene_s: int,
        rate_hz: int,
    ) -> None:
        self._marked = [each for each in recordings if not each.is_background]
        self._speeds, self._rate_hz = speeds, rate_hz
        self._length = scene_s * rate_hz
        self.calls = self._marked_calls()
        self.lookalikes: BalancedPool[Floats] = BalancedPool()
        self.recorded: list[tuple[CorpusRecording, list[Mark]]] = []
        quiet = []
        for each in recordings:
            if each.is_background and each.block.duration_s < _SHORTEST_BACKGROUND_S:
                self.lookalikes.add(each.kind, [each.block.samples])
            elif each.is_background:
                quiet += [Background(each.cut(*s), each.top_hz, each.kind) for s in each.reviewed]
            else:
                quiet += [Background(each.cut(*s), each.top_hz, NOISE) for s in each.noise_spans]
        self.backgrounds = [(background, speed) for background in quiet for speed in speeds]
        # Long recordings are mostly monotonous, so they count for less than their length.
        self._shares = np.array([(len(b.samples) / speed) ** 0.4 for b, speed in self.backgrounds])
        self._calm_shares = self._shares.copy()
        # Each is the index of a background, and a time in it.
        self.hard_negatives: BalancedPool[tuple[int, float]] = BalancedPool()

    def _marked_calls(self) -> BalancedPool[tuple[str, Floats]]:
        """The label and samples of each call that is marked from its start to its end."""
        calls: BalancedPool[tuple[str, Floats]] = BalancedPool()
        for each in self._marked:
            exact = [mark for mark in each.calls if not mark.loose]
            calls.add(each.group, [(m.label, each.cut(m.start_s, m.end_s)) for m in exact])
        return calls

    def find_errors(self, detector: Detector) -> tuple[list[Found], list[Found]]:
        """The false alarms in each background, and the detections in each weakly labelled file.

        Noise between calls is not searched, as what is found there is often a fainter call.
        """

        def found(samples: Floats, least: float) -> Found:
            detections = detector.detect(Block.of(samples, self._rate_hz))
            kept = (d for d in detections if d.score >= least)
            return [(float(d.start_s), float(d.end_s), float(d.score)) for d in kept]

        alarms = [
            found(_played(background, speed).samples, _HARD_SCORE)
            if background.kind != NOISE
            else []
            for background, speed in self.backgrounds
        ]
        return alarms, [
            found(each.block.samples, 0) if any(mark.loose for mark in each.marks) else []
            for each in self._marked
        ]

    def add_hard_negatives(self, alarms: Sequence[Found], as_lookalikes: bool) -> None:
        """Make scenes return often to these false alarms, and seldom put calls near them.

        With `as_lookalikes`, they are also extracted, to be pasted elsewhere.
        """
        for index, found in enumerate(alarms):
            kind = self.backgrounds[index][0].kind
            self.hard_negatives.add(kind, [(index, (start + end) / 2) for start, end, _ in found])
            if found:
                self._calm_shares[index] = 0.15 * self._shares[index]
            if found and as_lookalikes:
                samples, top_hz, _ = _played(*self.backgrounds[index])
                marks = [Mark(start_s, end_s, OTHER) for start_s, end_s, _ in found[:8]]
                extracted = extract_sounds(samples, self._rate_hz, top_hz, marks, _AROUND_ALARM_S)
                self.lookalikes.add(kind, [sound for _, sound in extracted])

    def locate_calls(self, detections: Sequence[Found]) -> None:
        """Take the weakly labelled calls to be at these detections, and extract marked sounds."""
        rng = np.random.default_rng(0)
        self.calls, self.recorded = self._marked_calls(), []
        for each, found in zip(self._marked, detections, strict=True):
            extract = partial(extract_sounds, each.block.samples, self._rate_hz, each.top_hz)
            marks = locate(each.marks, found)
            new = [m for m in marks if m.label != UNSURE and m not in each.marks]
            chosen = rng.permutation(len(new))[:_EXTRACTED_PER_RECORDING]
            self.calls.add(each.group, extract([new[index] for index in chosen]))
            others = extract([mark for mark in each.others if mark.label != NOISE])
            self.lookalikes.add(each.kind, [sound for _, sound in others])
            marks += [replace(mark, label=OTHER) for mark in each.others]
            if marks:
                self.recorded.append((each, marks))

    def excerpt(self, rng: Generator, calling: bool) -> Background:
        """A scene's length of background. One for calls seldom has any of the false alarms."""
        shares = self._calm_shares if calling else self._shares
        index = int(rng.choice(len(shares), p=shares / shares.sum()))
        return self._excerpt(rng, index, int(rng.integers(len(self.backgrounds[index][0].samples))))

    def hard_negative(self, rng: Generator) -> Background:
        """A scene's length of background around one of the false alarms."""
        index, time_s = self.hard_negatives.draw(rng)
        start = time_s * self._rate_hz - rng.uniform(0.1, 0.9) * self._length
        return self._excerpt(rng, index, int(start * self.backgrounds[index][1]))

    def _excerpt(self, rng: Generator, index: int, start: int) -> Background:
        """A scene's length of a background, from about this sample of the original."""
        whole, speed = self.backgrounds[index]
        needed = ceil(self._length * speed) + 1
        start = max(0, min(start, len(whole.samples) - needed))
        part = _played(whole._replace(samples=whole.samples[start : start + needed]), speed)
        samples = part.samples[: self._length]
        samples = np.pad(samples, (0, self._length - len(samples)), "reflect")
        if rng.random() < 0.15:
            samples = samples[::-1]
        # Differences weigh the high frequencies, where rumble does not set the level.
        return part._replace(samples=samples / np.float32(np.diff(samples[::3]).std() + 1e-12))

    def as_recorded(self, rng: Generator, band_hz: tuple[float, float]) -> tuple[Scene, float]:
        """Real audio around one of its marks, at another speed. What is not marked is unsure."""
        shares = np.sqrt([len(marks) for _, marks in self.recorded])
        source, marks = self.recorded[rng.choice(len(shares), p=shares / shares.sum())]
        speed, top_hz = log_uniform(rng, min(self._speeds), max(self._speeds)), source.top_hz
        scene_s, source_s = self._length / self._rate_hz, source.block.duration_s
        start_s = marks[rng.integers(len(marks))].start_s - rng.uniform(0, 0.9) * speed * scene_s
        start_s = max(0, min(start_s, source_s - speed * scene_s))
        end_s = min(start_s + speed * scene_s, source_s)
        samples = at_speed(source.cut(start_s, end_s), speed)[: self._length]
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
        label, call = self.calls.draw(rng)
        return label, _varied(rng, call, 0.8, 1.4)

    def lookalike(self, rng: Generator, rate_hz: int) -> Floats:
        """A random real sound that is not a call, slightly varied."""
        return _varied(rng, self.lookalikes.draw(rng), 0.9, 1.1)


def _played(background: Background, speed: float) -> Background:
    """A background without its offset, at another speed."""
    samples, top_hz, kind = background
    return Background(at_speed(samples - samples.mean(), speed), top_hz * speed, kind)


def _varied(rng: Generator, sound: Floats, slowest: float, fastest: float) -> Floats:
    """A sound at a random speed, randomly equalised, and faded at both ends."""
    sound = at_speed(sound - sound.mean(), log_uniform(rng, slowest, fastest))
    colour_db = 5 * wander(rng, 32, 4) + np.linspace(0, rng.uniform(-30, 10), 32)
    return equalise(sound, colour_db) * fade(len(sound), 0.03, 0.03)
