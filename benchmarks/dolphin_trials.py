"""Audio for the trials of `dolphin_starter.py`: fading whistles, pairs, and encoder noise.

Whistles are synthesised along real contours, into real noise, with the splits of `dolphin_data.py`.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from dolphin_data import RATE_HZ, noise_of_split
from numpy.random import Generator

from seapam import Floats
from seapam.tools.signal import magnitudes
from seapam.tools.starters import CorpusRecording, corpus_entries
from seapam_dolphin.calls import TYPES, contour, is_unambiguous, whistle
from seapam_dolphin.starter_training.corpus import TracedContour, may_whistle

MARGIN_S = 0.8
_LEVELS_DB = (20, 30)  # over the noise at the whistle's own frequencies
_FADES_S, _DEPTHS_DB, _SLOPES_S = (0.1, 0.5), (20, 40), (0.02, 0.1)
_LEAST_PART_S = 0.15  # of a whistle, on each side of its fade
_PAUSES_S = (0.2, 0.6)

ENCODERS = {  # format, subtype, bit-rate mode, compression, sample rate
    "MP3, 320 kbit/s": ("MP3", None, "CONSTANT", 0.0, 48_000),
    "MP3, 128 kbit/s": ("MP3", None, "CONSTANT", 0.65, 44_100),
    "MP3, 64 kbit/s": ("MP3", None, "CONSTANT", 0.88, 44_100),
    "MP3, variable": ("MP3", None, "VARIABLE", 0.4, 44_100),
    "MP3, average": ("MP3", None, "AVERAGE", 0.8, 32_000),
    "Vorbis": ("OGG", "VORBIS", None, 0.6, 44_100),
    "Opus": ("OGG", "OPUS", None, 0.8, 48_000),
}
# From faster sources, a humpback's squeaks would reach the whistles' band, which is to be empty.
_SOURCE_RATES_HZ = (500, 1000, 2000, 4000, 8000)
_EXCERPT_S = 10


class Sound(NamedTuple):
    """A whistle to be put in a clip. It is weaker for `fade_s` around `fade_at_s`."""

    traced: TracedContour
    start_s: float
    fade_at_s: float = 0
    fade_s: float = 0

    @property
    def end_s(self) -> float:
        return self.start_s + self.traced.duration_s


def simulated_contours(rng: Generator, count: int) -> list[TracedContour]:
    """The simulator's contours, of each type in turn."""
    made = (contour(rng, label) for label in islice(cycle(TYPES), count))
    return [TracedContour("", duration_s, contour_hz) for contour_hz, duration_s in made]


def fading(rng: Generator, contours: Sequence[TracedContour]) -> Iterator[list[Sound]]:
    """Whistles that fade for up to half of their length: at an inner peak, or else anywhere."""
    for traced in _shuffled(rng, contours):
        duration_s = traced.duration_s
        fade_s = rng.uniform(*_FADES_S)
        edge_s = _LEAST_PART_S + fade_s / 2
        if duration_s < 2 * max(edge_s, fade_s) or not is_unambiguous(traced.contour_hz):
            continue
        peak_s = duration_s * traced.contour_hz.argmax() / (len(traced.contour_hz) - 1)
        at_s = rng.uniform(edge_s, duration_s - edge_s)
        if edge_s < peak_s < duration_s - edge_s and rng.random() < 0.7:
            at_s = peak_s
        yield [Sound(traced, MARGIN_S, at_s, fade_s)]


def pairs(rng: Generator, contours: Sequence[TracedContour], alike: bool) -> Iterator[list[Sound]]:
    """Two whistles with a pause between them: different contours, or one and its repeat."""
    for traced in _shuffled(rng, contours):
        first, second = Sound(traced, MARGIN_S), contours[rng.integers(len(contours))]
        if alike:
            pitch, length = rng.uniform(0.97, 1.03), rng.uniform(0.9, 1.1)
            second = TracedContour(
                traced.day, length * traced.duration_s, pitch * traced.contour_hz
            )
        yield [first, Sound(second, first.end_s + rng.uniform(*_PAUSES_S))]


def clips_of(
    rng: Generator,
    made: Iterator[list[Sound]],
    noise: Sequence[CorpusRecording],
    split: str,
    count: int,
) -> Iterator[tuple[list[Sound], Floats]]:
    """Each of `count` sets of whistles, with its clip."""
    beds = [bed for bed in noise_of_split(noise, split) if bed.top_hz > 21_000]
    for sounds in islice(made, count):
        length = round((max(sound.end_s for sound in sounds) + MARGIN_S) * RATE_HZ)
        bed = beds[rng.integers(len(beds))].block.samples
        samples = bed[rng.integers(max(1, len(bed) - length)) :][:length]
        samples = np.pad(samples, (0, length - len(samples)), "reflect")
        floor = np.median(magnitudes(samples, 512, 512), axis=0) / np.sqrt(np.log(2))
        for sound in sounds:
            bins = (sound.traced.contour_hz * 512 / RATE_HZ).astype(int)
            # A tone's magnitude in its bin is a quarter of its amplitude.
            amplitude = 4 * np.median(floor[bins]) * 10 ** (rng.uniform(*_LEVELS_DB) / 20)
            tone = amplitude * _tone(rng, sound)
            samples[round(sound.start_s * RATE_HZ) :][: len(tone)] += tone
        yield sounds, 0.9 * samples / np.abs(samples).max()


def _tone(rng: Generator, sound: Sound) -> Floats:
    tone = whistle(rng, sound.traced.contour_hz, sound.traced.duration_s, RATE_HZ)
    depth_db, slope_s = rng.uniform(*_DEPTHS_DB) * (sound.fade_s > 0), rng.uniform(*_SLOPES_S)
    inside_s = sound.fade_s / 2 - np.abs(np.arange(len(tone)) / RATE_HZ - sound.fade_at_s)
    return tone * 10 ** (-depth_db * np.clip(0.5 + inside_s / slope_s, 0, 1) / 20)


def _shuffled(rng: Generator, contours: Sequence[TracedContour]) -> Iterator[TracedContour]:
    return (contours[index] for index in rng.permutation(len(contours)))


def write_encoded(rng: Generator, data: Path, folder: Path, each: int) -> dict[str, str]:
    """Write upsampled and encoded excerpts of baleen whales, and return each file's encoder.

    There are `each` for every encoder and source rate. Resampler and level vary, and a third are
    decoded to 16-bit WAV.
    """
    whales = [
        entry
        for entry in corpus_entries(data, "train")
        if entry.header.duration_s > _EXCERPT_S
        and (entry.rate_hz <= 16_000 or entry.label in ("humpback", "other_baleen"))
        and not may_whistle(entry.path, entry.label, entry.note)
    ]
    encoders = {}
    for name, source_hz, _ in product(ENCODERS, _SOURCE_RATES_HZ, range(each)):
        kind, subtype, mode, compression, rate_hz = ENCODERS[name]
        fit = [entry for entry in whales if entry.rate_hz >= source_hz]
        entry = fit[rng.integers(len(fit))]
        start = int(rng.uniform(0, entry.header.duration_s - _EXCERPT_S) * entry.rate_hz)
        samples = soundfile.read(
            data / entry.path, _EXCERPT_S * entry.rate_hz, start, always_2d=True
        )[0][:, 0]
        slow = soxr.resample(samples - samples.mean(), entry.rate_hz, source_hz)
        fast = soxr.resample(slow, source_hz, rate_hz, str(rng.choice(["HQ", "LQ", "QQ"])))
        fast *= rng.choice([0.9, 0.1, 0.01]) / np.abs(fast).max()
        path = folder / f"{len(encoders):04}.{kind.lower()}"
        settings = {"compression_level": compression, "bitrate_mode": mode}
        soundfile.write(path, np.round(fast * 2**15) / 2**15, rate_hz, subtype, **settings)
        if rng.random() < 1 / 3:
            soundfile.write(path.with_suffix(".wav"), *soundfile.read(path), "PCM_16")
            path.unlink()
            path = path.with_suffix(".wav")
        encoders[path.name] = name
    return encoders
