"""The calibration tones with which a SoundTrap can open a recording.

Its manual says only that they are a series and that one is at 1 kHz, so no order or length is
assumed. They are told from the sea by being electronic: pure, and steady in pitch and level.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seapam.base.arrays import Floats
from seapam.spec.reader import AudioFile, playable

LONGEST_TONES_S = 10
"""Tones that go on for longer are taken to be in the water."""

_FRAMES_PER_S = 20
_LATEST_START_S = 2
_LONGEST_MUTE_FRAMES = 30
_LEAST_FRAMES, _LEAST_REFERENCE_FRAMES = 10, 3  # in all, and at 1 kHz
_LOWEST_BIN = 7  # 140 Hz; below it are flow noise and the input's settling after power-on
_PEAK_BINS = np.arange(-2, 3)
_PURITY = 0.7  # the peak's share of the power; a square wave's is 0.81
_WANDER_HZ, _WANDER_DB = 1.5, 1.0
_REFERENCE_HZ = (970, 1030)
_LOUDER_DB, _MUTED_DB = 20, 10  # than the sea that follows


class _Tone(NamedTuple):
    """A run of frames that hold one steady pitch."""

    start: int  # frames
    stop: int
    bin: int
    hz: float
    power: float


def tones_end_s(audio: AudioFile) -> float:
    """Where the opening calibration tones and their mutes end, or 0 if there are none."""
    header = audio.header
    if not header.may_open_with_tones or header.rate_hz <= 2 * _REFERENCE_HZ[1]:
        return 0
    frame_samples = header.rate_hz // _FRAMES_PER_S
    bin_hz = header.rate_hz / frame_samples
    opening = _spectra(audio, frame_samples, range(_LATEST_START_S))
    if not any(_tones(opening, bin_hz)):
        return 0

    later = _spectra(audio, frame_samples, range(_LATEST_START_S, LONGEST_TONES_S + 2))
    spectra = np.concatenate([opening, later])
    background = np.median(spectra[-_FRAMES_PER_S // 2 :], axis=0)
    series = _opening_series(_tones(spectra, bin_hz), background)
    if not _is_calibration(series):
        return 0
    stop = series[-1].stop + 1  # the frame in which the last tone ends
    muted = spectra.sum(axis=1) < background.sum() / 10 ** (_MUTED_DB / 10)
    if muted_frames := int(np.cumprod(muted[stop:]).sum()):
        stop += muted_frames + 1
    return min(stop * frame_samples / header.rate_hz, header.duration_s, LONGEST_TONES_S)


def _spectra(audio: AudioFile, size: int, seconds: range) -> Floats:
    """Power spectra (frames, bins) of these seconds, summed over channels, up to the file's end."""
    window = np.hanning(size).astype(np.float32)
    spectra = [np.empty((0, size // 2 + 1), np.float32)]
    for second in seconds:
        start = second * _FRAMES_PER_S * size
        count = min(_FRAMES_PER_S, (audio.header.samples - start) // size)
        if count > 0:
            samples = playable(audio.read(start, start + count * size))
            frames = samples.T.reshape(-1, count, size)
            frames = (frames - frames.mean(axis=2, keepdims=True)) * window
            spectra.append((np.abs(np.fft.rfft(frames)) ** 2).sum(axis=0))
    power = np.concatenate(spectra)
    power[:, :_LOWEST_BIN] = 0
    return power


def _tones(spectra: Floats, bin_hz: float) -> Iterator[_Tone]:
    """Each run of two or more frames that hold one steady pitch and little else."""
    peaks = spectra.argmax(axis=1).clip(_PEAK_BINS[-1], spectra.shape[1] - 1 - _PEAK_BINS[-1])
    bins = peaks[:, None] + _PEAK_BINS
    near = np.take_along_axis(spectra, bins, axis=1).astype(float) + 1e-30
    power = near.sum(axis=1)
    hz, level_db = bin_hz * (near * bins).sum(axis=1) / power, 10 * np.log10(power)
    total = spectra.sum(axis=1)
    pure = (total > 0) & (power > _PURITY * total)
    steady = (np.abs(np.diff(hz)) < _WANDER_HZ) & (np.abs(np.diff(level_db)) < _WANDER_DB)
    edges = np.flatnonzero(np.diff(pure[:-1] & pure[1:] & steady, prepend=False, append=False))
    for start, last in edges.reshape(-1, 2).tolist():
        if np.ptp(hz[start : last + 1]) < 2 * _WANDER_HZ:
            yield _Tone(start, last + 1, int(peaks[start]), float(hz[start]), float(power[start]))


def _opening_series(tones: Iterator[_Tone], background: Floats) -> list[_Tone]:
    """The tones that follow each other from the start, less any that stay in the background."""
    series: list[_Tone] = []
    latest = _LATEST_START_S * _FRAMES_PER_S
    for tone in tones:
        if tone.start > latest:
            break
        if tone.power > background[tone.bin + _PEAK_BINS].sum() * 10 ** (_LOUDER_DB / 10):
            series.append(tone)
            latest = tone.stop + _LONGEST_MUTE_FRAMES
    return series


def _is_calibration(series: list[_Tone]) -> bool:
    """Whether a series of tones is long enough, ends in time and includes one at 1 kHz."""
    low_hz, high_hz = _REFERENCE_HZ
    at_reference = [tone.stop - tone.start for tone in series if low_hz < tone.hz < high_hz]
    return (
        max(at_reference, default=0) >= _LEAST_REFERENCE_FRAMES
        and sum(tone.stop - tone.start for tone in series) >= _LEAST_FRAMES
        and series[-1].stop <= LONGEST_TONES_S * _FRAMES_PER_S
    )
