"""Sounds placed in a background at a known level, with marks of where the calls are."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from seapam.base.arrays import Floats
from seapam.features.spectra import magnitudes
from seapam.simulation.synthesis import (
    at_speed,
    convolve,
    log_uniform,
    long_path,
    low_pass,
    propagate,
    series,
)
from seapam.spec.calls import OTHER, UNSURE, Mark, contour_part
from seapam.spec.study import Synthesiser

_AUDIBLE = 8  # standard deviations by which an ideal detector would see a call above the noise
_LEAD_S = 8  # of a bout before the scene, whose echoes reach into it
# A sound that repeats faster than this, on and on, is a pulse train and no song.
_QUICKEST_REPEAT_S = 1.4


class TimedSound(NamedTuple):
    """A labelled sound, and when it starts in a scene."""

    start_s: float
    label: str
    sound: Floats


def within(marks: Iterable[Mark], start_s: float, end_s: float) -> list[Mark]:
    """The marks of an excerpt, timed from its start. A call of which little is left is unsure."""
    kept = []
    for mark in marks:
        first_s, last_s = max(mark.start_s, start_s), min(mark.end_s, end_s)
        enough = last_s - first_s >= min(0.7 * (mark.end_s - mark.start_s), 0.8)
        if first_s < last_s:
            label = mark.label if enough or mark.label == OTHER else UNSURE
            contour = contour_part(mark.contour, (mark.start_s, mark.end_s), (first_s, last_s))
            kept.append(Mark(first_s - start_s, last_s - start_s, label, mark.loose, contour))
    return kept


class Scene:
    """A background that sounds are added to.

    A sound's `snr_db` is that of its strongest frequency over the background at that frequency,
    in its median frame. Frames are 512 samples at rates up to 32 kHz, and 16 ms above.
    """

    def __init__(self, background: Floats, rate_hz: int, band_hz: tuple[float, float]) -> None:
        self.samples = background.astype(np.float32)
        self.rate_hz, self.band_hz = rate_hz, band_hz
        self.marks: list[Mark] = []
        self.lookalikes: list[tuple[Synthesiser, Mark]] = []  # what made each, where that is known
        self._window = max(512, 16 * round(rate_hz / 1000))
        self._bins = slice(*(round(hz * self._window / rate_hz) for hz in band_hz))
        floor = self._level(self.samples)
        # Where a codec or a low sample rate has emptied the top of the band, it would have
        # taken the added sounds too.
        usual = np.quantile(floor, 0.6) + 1e-20
        top = np.flatnonzero(floor >= 0.1 * usual).max(initial=0) + 1
        self._floor = np.maximum(floor, 0.1 * usual)
        self._cutoff = 2 * (self._bins.start + top) / self._window if top < len(floor) else None

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz

    def add_noise(self, noise: Floats, level_db: float) -> None:
        """Add noise whose median frequency is this far above the background."""
        ratio = np.median(self._level(noise) / self._floor)
        self.samples = self.samples + noise * np.float32(10 ** (level_db / 20) / ratio)

    def add_other(self, rng: Generator, sound: Floats, start_s: float, snr_db: float) -> None:
        """Add a sound that is not a call."""
        self._add(rng, sound, start_s, snr_db, self._floor, log_uniform(rng, 0.03, 1.0))

    def add_call(
        self,
        rng: Generator,
        call: Floats,
        label: str,
        start_s: float,
        snr_db: float,
        second_db: float = -np.inf,
    ) -> float:
        """Add and mark a call, and return its end. One that is much cut off is marked unsure.

        Its level is set against all that sounds at the time, so that no marked call is drowned.
        It is raised further until its second strongest partial reaches `second_db`.
        """
        end_s = start_s + len(call) / self.rate_hz
        first_s, last_s = max(start_s, 0), min(end_s, self.duration_s)
        if last_s - first_s > 1 / self.rate_hz:
            under = self.samples[int(first_s * self.rate_hz) : int(last_s * self.rate_hz)]
            level = np.sqrt((self._spectra(under) ** 2).mean(axis=0))
            smooth = np.convolve(np.pad(level, 4, "edge"), np.ones(9) / 9, "valid")
            floor = np.maximum(self._floor, 0.8 * smooth)
            self._add(rng, call, start_s, snr_db, floor, log_uniform(rng, 0.02, 0.4), second_db)
            mostly_in = last_s - first_s > 0.7 * (end_s - start_s)
            self.marks.append(Mark(first_s, last_s, label if mostly_in else UNSURE))
        return end_s

    def add_bout(self, rng: Generator, bout: Sequence[TimedSound], snr_db: float) -> list[Mark]:
        """Add and mark sounds that all come by one long path, the usual one at `snr_db`.

        A call that is lost in all else that sounds at the time is marked unsure. The new marks are
        returned.
        """
        rate_hz, frame_s = self.rate_hz, self._window / self.rate_hz
        bout = [timed for timed in bout if timed.start_s > -_LEAD_S]
        spans = (Mark(s, s + len(sound) / rate_hz, label) for s, label, sound in bout)
        marks = within(spans, 0, self.duration_s)
        if not marks:
            return []
        lead = min(0, int(min(timed.start_s for timed in bout) * rate_hz) - 1)
        starts_s = np.array([timed.start_s for timed in bout]) - lead / rate_hz
        track = series([timed.sound for timed in bout], starts_s, rate_hz)
        response = long_path(rng, rate_hz)
        if self._cutoff:
            response = low_pass(response, self._cutoff)
        track = convolve(track[: len(self.samples) - lead], response)[-lead:][: len(self.samples)]
        track = np.pad(track, (0, len(self.samples) - len(track)))

        spectra, under = self._spectra(track), self._spectra(self.samples) ** 2
        frames = [slice(int(m.start_s / frame_s), int(m.end_s / frame_s) + 1) for m in marks]
        ridge = (spectra / self._floor).max(axis=1)
        levels = [max(np.median(ridge[span]), 0.4 * ridge[span].max()) for span in frames]
        # The last term bounds the gain of sounds that lie almost wholly outside the band.
        level = max(np.median(levels), 0.03 * ridge.max(), 0.01 * track.std() / self._floor.max())
        scale = np.float32(10 ** (snr_db / 20) / (level + 1e-30))
        self.samples += scale * track
        for mark, span in zip(marks, frames, strict=True):
            noise = np.maximum(self._floor**2, 0.6 * under[span].mean(axis=0))
            is_masked = np.linalg.norm((scale * spectra[span]) ** 2 / noise) < _AUDIBLE
            self.marks.append(
                replace(mark, label=UNSURE) if is_masked and mark.label != OTHER else mark
            )
        return self.marks[-len(marks) :]

    def _add(
        self,
        rng: Generator,
        sound: Floats,
        start_s: float,
        snr_db: float,
        floor: Floats,
        decay_s: float,
        second_db: float = -np.inf,
    ) -> None:
        """Mix in a sound with echoes, scaled to be `snr_db` above the `floor` spectrum."""
        received = propagate(rng, sound, self.rate_hz, decay_s)
        if self._cutoff:
            received = low_pass(received, self._cutoff)
        ratios = self._spectra(received[: len(sound)]) / floor
        ridge = ratios.max(axis=1)
        # The last term bounds the gain of a sound that lies almost wholly outside the band.
        level = max(np.median(ridge), 0.2 * ridge.max(), 1e-3 * received.std() / floor.max())
        start = round(start_s * self.rate_hz)
        first, last = max(start, 0), min(start + len(received), len(self.samples))
        if first < last and level > 0:
            apart = np.abs(np.arange(ratios.shape[1]) - ratios.argmax(axis=1)[:, None]) > 12
            second = max(np.median((ratios * apart).max(axis=1)), 0.03 * level)
            scale = np.float32(max(10 ** (snr_db / 20) / level, 10 ** (second_db / 20) / second))
            self.samples[first:last] += scale * received[first - start : last - start]

    def _level(self, samples: Floats) -> Floats:
        """Each bin's root mean square, estimated from its median so that clicks do not count."""
        spectra = self._spectra(samples)
        return np.median(spectra[:: max(1, len(spectra) // 64)], axis=0) / np.sqrt(np.log(2))

    def _spectra(self, samples: Floats) -> Floats:
        return magnitudes(samples, self._window, self._window, self._bins)


Draw = Callable[[], tuple[str, Floats]]
"""A function that makes a new sound, and returns its label and its samples."""


class _Unit(NamedTuple):
    """One unit of a song's phrase: a sound, its number of repeats and the gap after each."""

    label: str
    sound: Floats
    repeats: int
    gap_s: float


def song(rng: Generator, draw: Draw, duration_s: float, rate_hz: int) -> list[TimedSound]:
    """A phrase of a few units, sung over and over, that now and then gives way to another."""
    start_s = rng.uniform(-6, 0) if rng.random() < 0.75 else rng.uniform(0, 0.7 * duration_s)
    end_s = duration_s if rng.random() < 0.8 else start_s + rng.uniform(0.4, 1) * duration_s
    sung: list[TimedSound] = []
    while start_s < end_s:
        if not sung or rng.random() < 0.15:
            phrase = [_unit(rng, draw, rate_hz) for _ in range(rng.integers(1, 5))]
            while all(len(u.sound) / rate_hz + u.gap_s < _QUICKEST_REPEAT_S for u in phrase):
                phrase.append(_unit(rng, draw, rate_hz))
        for unit in phrase:
            for _ in range(unit.repeats):
                if start_s < end_s:
                    sound = _varied(rng, unit.sound)
                    sung.append(TimedSound(start_s, unit.label, sound))
                    start_s += len(sound) / rate_hz + unit.gap_s * rng.uniform(0.85, 1.15)
    return sung


def scattered(rng: Generator, draw: Draw, duration_s: float, rate_hz: int) -> list[TimedSound]:
    """Sounds with no phrase to them: from a single one to a busy bout, at times evenly spaced."""
    pause_s, again = log_uniform(rng, 0.5, 20), rng.choice([0, 0.5, 0.95])
    even = rng.random() < 0.3 and pause_s > _QUICKEST_REPEAT_S
    label, sound = draw()
    start_s = rng.uniform(-0.5 * len(sound) / rate_hz, min(pause_s, 0.8 * duration_s))
    sounds = []
    while start_s < duration_s:
        sounds.append(TimedSound(start_s, label, _varied(rng, _normalised(sound))))
        start_s += len(sound) / rate_hz + 0.15 + (pause_s if even else rng.exponential(pause_s))
        if rng.random() >= again and start_s < duration_s:
            label, sound = draw()
    return sounds


def _unit(rng: Generator, draw: Draw, rate_hz: int) -> _Unit:
    """Draw a new unit for a phrase."""
    label, sound = draw()
    most = int(1 + 4 * rate_hz / len(sound))  # short units come in runs
    repeats = 1 if rng.random() < 0.45 else int(rng.integers(1, min(most, 12) + 1))
    level = 10 ** (rng.normal(0, 3) / 20)
    return _Unit(label, _normalised(sound) * level, repeats, log_uniform(rng, 0.25, 2.8))


def _varied(rng: Generator, sound: Floats) -> Floats:
    """The sound with a small random change of speed and level."""
    level = 10 ** (rng.normal(0, 2) / 20)
    return at_speed(sound, 1 + rng.normal(0, 0.025)) * level


def _normalised(sound: Floats) -> Floats:
    """The sound, scaled to a standard deviation of 1."""
    return sound / (sound.std() + 1e-30)
