"""Whistles set into a background, with marks of the lines that can really be heard there."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from seapam import OTHER, UNSURE, Floats, Mark, Mask, Scene
from seapam.tools.signal import magnitudes
from seapam.tools.sounds import synthesis
from seapam_dolphin.calls import UNTYPED
from seapam_dolphin.starter_training.whistles import Whistle, some_contour, some_whistle
from seapam_dolphin.tracing.targets import TONE

_WINDOW, _HOP = 512, 400
_AUDIBLE, _CLEAR = 2.5, 5.0  # power over that of the rest, in one bin
_BRIDGED_FRAMES, _LEAST_FRAMES = 13, 9


def some_path(rng: Generator, rate_hz: int) -> Floats:
    """An impulse response: close by, over a shallow sea bed, with far echoes, or in a pool."""
    kind = rng.random()
    if kind < 0.25:
        return np.ones(1, np.float32)
    pool = kind > 0.8
    length = int(synthesis.log_uniform(rng, *((0.15, 1.3) if pool else (0.02, 0.7))) * rate_hz)
    response = synthesis.white_noise(rng, length) * synthesis.gain(np.linspace(0, -45, length))
    diffuse_db = rng.uniform(-8, 7) if pool else rng.uniform(-30, -3)
    response *= 10 ** (diffuse_db / 20) / np.linalg.norm(response)
    for _ in range(rng.integers(0, 4)):
        response[int(synthesis.log_uniform(rng, 1e-4, 0.015) * rate_hz)] += rng.uniform(-0.8, 0.8)
    if rng.random() < 0.35:
        delays = (rate_hz * np.geomspace(0.015, 0.4, 100)).astype(int)
        delays = rng.choice(delays, rng.integers(1, 4))
        response = np.pad(response, (0, max(0, delays.max() + 1 - length)))
        response[delays] += synthesis.gain(rng.uniform(-22, -3, len(delays)))
    response[0] = 1
    return response


class WhistleScene:
    """A background that sounds are added to in place, with their marks.

    Levels are of the strongest bin, over the background's.
    """

    def __init__(self, samples: Floats, rate_hz: int, top_hz: float) -> None:
        self.samples, self.rate_hz, self.top_hz = samples, rate_hz, top_hz
        self.marks: list[Mark] = []
        self._rest: Floats | None = magnitudes(samples, _WINDOW, _HOP)
        some = self._rest[:: 1 + len(self._rest) // 80]
        floor = np.sort(some, axis=0)[len(some) // 2] / np.sqrt(np.log(2))
        self._floor = np.maximum(floor, 0.1 * np.median(floor[20:110]) + 1e-20)
        self._band = slice(8, int(top_hz / rate_hz * _WINDOW))

    def add_other(
        self, sound: Floats, path: Floats, start_s: float, snr_db: float, traced: bool
    ) -> None:
        """Add a look-alike, before the first whistle. `traced` marks its strongest line."""
        first, frame_s = round(start_s * self.rate_hz / _HOP), _HOP / self.rate_hz
        spectra = self._add(sound, path, first, snr_db, 0.3)
        self._rest = None
        if not traced:
            return
        peaks, rows = spectra[:, 1:-1].argmax(axis=1) + 1, np.arange(len(spectra))
        around = spectra[rows[:, None], peaks[:, None] + [-1, 0, 1]]
        bins = peaks + 1.5 * (around[:, 2] - around[:, 0]) / (around.sum(axis=1) + 1e-20)
        clear = around[:, 1] > np.maximum(4 * self._floor[peaks], 0.2 * spectra.max())
        clear &= (peaks < self._band.stop) & (np.abs(np.diff(peaks, prepend=peaks[0])) <= 1)
        for start, stop in _spans(clear):
            if stop - start >= 2 * _LEAST_FRAMES:
                span_s = (first + start + 0.5) * frame_s, (first + stop - 0.5) * frame_s
                line_hz = _smooth(bins[start:stop]) * self.rate_hz / _WINDOW
                self.marks.append(Mark(*span_s, TONE, contour=line_hz.tolist()))

    def add_whistle(self, whistle: Whistle, path: Floats, start_s: float, snr_db: float) -> None:
        """Add a whistle, and mark the audible parts of its fundamental and harmonics."""
        if self._rest is None:
            self._rest = magnitudes(self.samples, _WINDOW, _HOP)
        first = round(start_s * self.rate_hz / _HOP)
        power = self._add(whistle.samples, path, first, snr_db, 0.1) ** 2
        frame_s, duration_s = _HOP / self.rate_hz, len(whistle.samples) / self.rate_hz
        frames = np.arange(len(power))
        frames = frames[(frames + first >= 0) & (frames + first < len(self._rest))]
        if len(frames) < 3:
            return
        along_s = np.linspace(0, duration_s, len(whistle.contour_hz))
        pitch_hz = np.interp((frames + 0.5) * frame_s, along_s, whistle.contour_hz)

        def mark(start: int, stop: int, label: str, number: int) -> Mark:
            span_s = frames[start] * frame_s, min((frames[stop - 1] + 1) * frame_s, duration_s)
            times_s = np.linspace(*span_s, 2 * (stop - start) + 1)
            contour = (number * np.interp(times_s, along_s, whistle.contour_hz)).tolist()
            start_s, end_s = (first * frame_s + time_s for time_s in span_s)
            return Mark(start_s, end_s, label, contour=contour)

        is_audible = np.zeros(len(frames), bool)
        for number in range(1, min(6, int(self.top_hz / pitch_hz.min())) + 1):
            runs = list(
                _runs(self._ratios(power[frames], self._rest[frames + first], number * pitch_hz))
            )
            if number == 1:
                for start, stop in runs:
                    is_audible[start:stop] = True
                self.marks += [mark(*run, UNTYPED, 1) for run in runs]
                self.marks += [mark(*run, UNSURE, 1) for run in _spans(~is_audible)]
            else:
                # Without its fundamental, a harmonic cannot be told from a whistle.
                labels = (OTHER if is_audible[slice(*run)].mean() > 0.5 else UNSURE for run in runs)
                self.marks += [mark(*r, k, number) for r, k in zip(runs, labels, strict=True)]

    def _ratios(self, power: Floats, rest: Floats, line_hz: Floats) -> Floats:
        """A line's power over that of the sound around it, in each frame."""
        rows = np.arange(len(power))[:, None]
        centres = np.round(line_hz / self.rate_hz * _WINDOW).astype(int)[:, None]
        bins = np.clip(centres + np.arange(-4, 5), 0, _WINDOW // 2)
        masking = _smooth((rest[rows, bins] ** 2).mean(axis=1)) + 2e-6 * power.max(axis=1) + 1e-30
        return power[rows, bins[:, 3:6]].max(axis=1) / masking * (line_hz < self.top_hz)

    def _add(self, sound: Floats, path: Floats, frame: int, snr_db: float, peak: float) -> Floats:
        """Add a sound at this SNR, and return its spectra as added, less its tail."""
        received = synthesis.convolve(sound, path) if len(path) > 1 else sound
        spectra = magnitudes(received[: len(sound)], _WINDOW, _HOP)
        ridge = (spectra[:, self._band] / self._floor[self._band]).max(axis=1)
        # The last term bounds the gain of a sound that lies almost wholly outside the band.
        level = max(np.median(ridge), peak * ridge.max(), 0.03 * spectra.max() / self._floor.max())
        scale, start = np.float32(10 ** (snr_db / 20) / (level + 1e-20)), frame * _HOP
        first, last = max(start, 0), min(start + len(received), len(self.samples))
        if first < last:
            self.samples[first:last] += scale * received[first - start : last - start]
        return scale * spectra


def add_whistles(rng: Generator, scene: Scene) -> None:
    """An augmentation that adds whistles with contours, which people's labels lack."""
    whistle_scene = WhistleScene(scene.samples, scene.rate_hz, 22_000)
    for start_s in rng.uniform(0, scene.duration_s, rng.poisson(0.3 * scene.duration_s)):
        whistle = some_whistle(rng, *some_contour(rng, ()), scene.rate_hz)
        whistle_scene.add_whistle(
            whistle, some_path(rng, scene.rate_hz), start_s, rng.uniform(10, 35)
        )
    scene.marks += whistle_scene.marks


def _runs(ratios: Floats) -> Iterator[tuple[int, int]]:
    """The spans of a line that are audible, bridging short breaks."""
    audible = (_smooth(np.minimum(ratios, 4 * _AUDIBLE)) > _AUDIBLE) & (ratios > 1)
    for start, stop in _spans(~audible):
        if start > 0 and stop < len(ratios) and stop - start <= _BRIDGED_FRAMES:
            audible[start:stop] = True
    for start, stop in _spans(audible):
        if (ratios[start:stop] > _AUDIBLE).sum() >= _LEAST_FRAMES and (
            np.minimum(ratios[start:stop], 4 * _CLEAR).sum() > 2 * _CLEAR * _LEAST_FRAMES
        ):
            yield start, stop


def _spans(flags: Mask) -> list[tuple[int, int]]:
    """The start and stop of each run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _smooth(values: Floats) -> Floats:
    return (np.r_[values[0], values[:-1]] + values + np.r_[values[1:], values[-1]]) / 3
