"""Estimating the band and the length of calls from audio whose labels have no boxes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import ceil, log, log2, sqrt
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
import soxr

from seapam.annotations.labelled import LabelledRecording
from seapam.annotations.windows import is_window, window_lengths_s
from seapam.audio.files import open_recording
from seapam.base.arrays import Floats
from seapam.base.errors import UnreadableAudio
from seapam.base.intervals import Interval, spans, without
from seapam.features.spectra import magnitudes
from seapam.spec.calls import OTHER
from seapam.spec.reader import Reader, playable

_MOST_EXCERPTS = 40  # of each class
_FEWEST_EXCERPTS = 3
_MOST_SAMPLES = 6_000_000  # of all classes together
_LONGEST_EXCERPT_S, _LONGEST_EXCERPT_SAMPLES = 30, 600_000
_SHORTEST_EXCERPT_S = 0.05

_LOWEST_HZ = 10
_BANDS_PER_OCTAVE = 3
_ENVELOPE_S, _ENVELOPE_CYCLES = 0.1, 4  # a level is averaged over this long, and this time × width
_QUIET_SHARE = 0.25  # the quantile of levels that is taken as the noise
_FLOOR = 1e-6  # of the greatest power; below it lies only a codec's or a filter's residue
_BACKGROUND_WEIGHT = 0.5
_LEAST_PROMINENCE_DB = 0.5
_BAND_SHARE = 0.55  # of the greatest prominence, in decibels
_GAP_WEIGHT = 0.2  # how much a gap, as between harmonics, counts against the bands beyond it
_LEAST_WIDTH = 4.5  # a band's top over its bottom: faint calls show only their strongest part

_SMOOTHED_FRAMES = 4
_LEAST_CALL_DB = 2.0  # over the quietest frames
_CALL_SHARE = 0.4  # of a call's greatest prominence, in decibels
# By a call's prominence in decibels, how much longer it is than the part of it that stands out.
_FAINT_ENDS = (12, 30), (1.4, 1.0)
_CLIP_WEIGHT = 15  # in calls: how much the length of the clips tells, beside those measured
_CLIP_AGREEMENT = 1.5
_MOST_OF_A_CLIP = 0.45


class _Excerpt(NamedTuple):
    """Audio around a label."""

    samples: Floats
    rate_hz: int

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz


@dataclass(frozen=True)
class AudioSample:
    """A bounded sample of each class's audio, and of the background's. It is read when needed."""

    recordings: Sequence[LabelledRecording]
    readers: Sequence[Reader]

    @property
    def labels(self) -> list[str]:
        """The classes that are marked."""
        return sorted(self._spans.keys() - {OTHER})

    def bands_hz(self, labels: Sequence[str], highest_hz: float) -> list[tuple[float, float]]:
        """The band in which each class stands out more than the background does, if it has one."""
        octaves = max(0, log2(highest_hz / _LOWEST_HZ))
        edges_hz = np.geomspace(_LOWEST_HZ, highest_hz, 1 + ceil(_BANDS_PER_OCTAVE * octaves))

        def prominences_db(label: str) -> Floats:
            each = [_prominences_db(e, edges_hz) for e in self._excerpts.get(label, ())]
            bands_db = np.reshape(each, (len(each), len(edges_hz) - 1)).T
            return np.array(
                [median([*band_db[np.isfinite(band_db)]] or [0]) for band_db in bands_db]
            )

        # Background is often chosen for its look-alikes, so it counts only in part.
        background_db = _BACKGROUND_WEIGHT * np.maximum(prominences_db(OTHER), 0)
        bands_hz = []
        for label in labels:
            excess_db = prominences_db(label) - background_db
            if (peak_db := excess_db.max(initial=0)) >= _LEAST_PROMINENCE_DB:
                over_db = excess_db - _BAND_SHARE * peak_db
                first, stop = _strongest_run(np.maximum(over_db, _GAP_WEIGHT * over_db))
                low_hz, high_hz = float(edges_hz[first]), float(edges_hz[stop])
                widening = sqrt(max(1, _LEAST_WIDTH * low_hz / high_hz))
                bands_hz.append((low_hz / widening, high_hz * widening))
        return bands_hz

    def lengths_s(self, labels: Sequence[str], band_hz: tuple[float, float]) -> dict[str, float]:
        """The typical length of the calls of each class that stands out in this band."""
        lengths_s = {}
        for label in labels:
            excerpts = self._excerpts.get(label, [])
            if found_s := sorted(filter(None, (_call_length_s(e, band_hz) for e in excerpts))):
                clip_s = median(e.duration_s for e in excerpts)
                # Calls that overlap or echo look like one long one, and too long a scale blurs
                # them. The base model still sees a call of three times its scale whole.
                lengths_s[label] = min(_typical_s(found_s, clip_s), _MOST_OF_A_CLIP * clip_s)
        return lengths_s

    @cached_property
    def _spans(self) -> dict[str, list[tuple[LabelledRecording, Interval]]]:
        """Where each class is, and the background."""
        found, windows_s = defaultdict(list), window_lengths_s(self.recordings)
        for each in self.recordings:
            for call in each.calls:
                # A mark from edge to edge needs margins, to show what the call stands out from.
                margin_s = (
                    0 if call.loose or is_window(call, windows_s) else call.end_s - call.start_s
                )
                found[call.label].append((each, (call.start_s - margin_s, call.end_s + margin_s)))
            busy = spans(mark for mark in each.marks if mark.label != OTHER)
            found[OTHER] += [(each, span) for span in without(each.reviewed, busy)]
        return found

    @cached_property
    def _excerpts(self) -> dict[str, list[_Excerpt]]:
        return {label: list(self._read(label)) for label in self._spans}

    def _read(self, label: str) -> Iterator[_Excerpt]:
        """Excerpts of a class, drawn at random until it has had its share of the samples."""
        places, samples_left = self._spans[label], _MOST_SAMPLES // len(self._spans)
        order = np.random.default_rng(0).permutation(len(places))[:_MOST_EXCERPTS]
        for count, (labelled, span) in enumerate(places[index] for index in order):
            if samples_left <= 0 and count >= _FEWEST_EXCERPTS:
                return
            with suppress(UnreadableAudio, OSError):  # training reports these
                excerpt = self._excerpt(labelled, span)
                samples_left -= len(excerpt.samples)
                if excerpt.duration_s >= _SHORTEST_EXCERPT_S and np.ptp(excerpt.samples):
                    yield excerpt

    def _excerpt(self, labelled: LabelledRecording, span: Interval) -> _Excerpt:
        """The audio of a span, or of its middle."""
        with closing(open_recording(labelled.recording.path, self.readers)) as audio:
            rate_hz, (start_s, end_s) = audio.header.rate_hz, span
            length_s = min(end_s - start_s, _LONGEST_EXCERPT_S, _LONGEST_EXCERPT_SAMPLES / rate_hz)
            first_s = max(0, (start_s + end_s - length_s) / 2)
            stop = min(audio.header.samples, round((start_s + end_s + length_s) / 2 * rate_hz))
            samples = playable(audio.read(round(first_s * rate_hz), stop)[:, labelled.channel - 1])
        return _Excerpt(samples, rate_hz)


def _prominences_db(excerpt: _Excerpt, edges_hz: Floats) -> Floats:
    """How far each band's loudest moment stands above its quiet ones, beyond what noise would.

    It is NaN for a band that the excerpt is too short or too slow to show.
    """
    size = 1 << (len(excerpt.samples) - 1).bit_length()
    spectrum = np.fft.rfft(excerpt.samples * _faded_ends(len(excerpt.samples)), size)
    edges = np.round(edges_hz * size / excerpt.rate_hz).astype(int)
    floor = _FLOOR * np.sum(np.abs(spectrum[edges[0] :]) ** 2)
    prominences_db = np.full(len(edges) - 1, np.nan)
    for index, (first, stop) in enumerate(pairwise(edges)):
        width_hz = edges_hz[index + 1] - edges_hz[index]
        cycles = max(_ENVELOPE_CYCLES, width_hz * min(_ENVELOPE_S, excerpt.duration_s / 4))
        averages = width_hz * excerpt.duration_s / cycles
        if averages < 2 or stop > len(spectrum):
            continue
        points = 1 << int(stop - first).bit_length()
        envelope = np.abs(np.fft.ifft(spectrum[first:stop], points, norm="forward")) ** 2
        envelope = envelope[: points * len(excerpt.samples) // size]
        levels = _moving_mean(envelope, round(len(envelope) / averages)) + floor
        by_chance_db = 4.34 * (0.5 + sqrt(2 * log(averages))) / sqrt(cycles)
        quiet = np.quantile(levels[:: 1 + len(levels) // 500], _QUIET_SHARE)
        prominences_db[index] = 10 * np.log10(levels.max() / quiet) - by_chance_db
    return prominences_db


def _call_length_s(excerpt: _Excerpt, band_hz: tuple[float, float]) -> float | None:
    """How long the excerpt's strongest sound stands out in the band, if any does."""
    low_hz, high_hz = band_hz
    rate_hz = min(excerpt.rate_hz, 2.2 * high_hz)
    samples = soxr.resample(excerpt.samples, excerpt.rate_hz, rate_hz, "LQ")
    window_s = min(2.5 / sqrt(high_hz - low_hz), excerpt.duration_s / 3)
    window = max(8, 1 << round(log2(window_s * rate_hz)))
    bins = slice(max(1, int(low_hz * window / rate_hz)), ceil(high_hz * window / rate_hz) + 1)
    power = magnitudes(samples, window, window // 4, bins).astype(float) ** 2
    if len(power) < 2 * _SMOOTHED_FRAMES or not power.any():
        return None
    power = _moving_mean(power, _SMOOTHED_FRAMES) + _FLOOR * power.max()
    power /= np.quantile(power, _QUIET_SHARE, axis=0)
    strongest = np.sort(power, axis=1)[:, -max(2, power.shape[1] // 16) :]
    levels_db = 10 * np.log10(strongest.mean(axis=1))
    quiet_db = np.quantile(levels_db, 0.15)
    least_db = quiet_db + max(_LEAST_CALL_DB, _CALL_SHARE * (levels_db.max() - quiet_db))
    if levels_db.max() <= least_db:
        return None
    first, stop = _strongest_run(levels_db - least_db)
    stretch = float(np.interp(levels_db.max() - quiet_db, *_FAINT_ENDS))
    return min(stretch * (stop - first) * (window // 4) / rate_hz, excerpt.duration_s)


def _typical_s(lengths_s: Sequence[float], clip_s: float) -> float:
    """The trimmed mean of sorted lengths, steadied by the length of the clips that they are from.

    People tend to cut a clip or a window to twice its call. That counts only if the calls agree.
    """
    strays = len(lengths_s) // 5
    mean_s = fmean(lengths_s[strays : len(lengths_s) - strays])
    if abs(log(2 * mean_s / clip_s)) > log(_CLIP_AGREEMENT):
        return mean_s
    return fmean([mean_s, clip_s / 2], [len(lengths_s), _CLIP_WEIGHT])


def _faded_ends(size: int) -> Floats:
    """A window that is flat but for its ends, whose abruptness would sound in every band."""
    ramp = np.minimum(np.arange(size), np.arange(size)[::-1]) / max(1, size // 50)
    return np.minimum(ramp, 1).astype(np.float32)


def _moving_mean(values: Floats, count: int) -> Floats:
    """The mean of every `count` consecutive rows."""
    sums = np.cumsum(values, axis=0, dtype=float)
    return np.maximum(sums[count:] - sums[:-count], 0) / count


def _strongest_run(values: Floats) -> tuple[int, int]:
    """The start and the stop of the consecutive values that have the greatest sum."""
    sums = np.concatenate([[0], np.cumsum(values)])
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return int(np.argmin(sums[: stop + 1])), stop
