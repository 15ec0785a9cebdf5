"""Whether two files hold the same sound."""

import hashlib
from math import ceil, inf

import numpy as np
import soxr

from seapam.base.arrays import Floats
from seapam.spec.reader import AudioFile, playable

_VALUES_PER_READ = 500_000
_NEEDLE_SAMPLES = 256  # enough that the sea never repeats them
_CORRELATED_S, _CORRELATED_HZ = 10, 8000
_BANDS, _FEWEST_BINS = 16, 64
_LEAST_COHERENCE = 0.6  # unrelated noise gives under 0.2


def samples_digest(audio: AudioFile, count: int, most_reads: float = inf) -> str:
    """A hash of the first `count` samples. Empty if they are constant, as any dead file's are.

    With `most_reads`, only so many parts are read, spread evenly.
    """
    digest, values = hashlib.sha256(), set[bytes]()
    for start, stop in _parts(audio, 0, count, most_reads):
        samples = audio.read(start, stop)
        digest.update(np.ascontiguousarray(samples).data)
        if len(values) < 2:
            values.update((samples.min(axis=0).tobytes(), samples.max(axis=0).tobytes()))
    return digest.hexdigest() if len(values) > 1 else ""


def share_samples(
    first: AudioFile, second: AudioFile, shift_s: float, slack_s: float, most_reads: float = inf
) -> bool:
    """Whether files of one rate and layout are equal wherever both have audio.

    `second` is said to start `shift_s` into `first`, give or take `slack_s`.
    """
    rate_hz = first.header.rate_hz
    said, slack = round(shift_s * rate_hz), round(slack_s * rate_hz)
    start, stop = _common(first, second, said)
    # Near the edge of `second` that lies within `first`, which is inside both whatever the error.
    at = 0 if said >= 0 else min(stop, slack - said)
    needle = second.read(at, min(at + _NEEDLE_SAMPLES, second.header.samples))
    earliest = max(0, at + said - slack)
    latest = min(first.header.samples, at + said + slack + len(needle))
    found = first.read(earliest, max(earliest, latest)).tobytes().find(needle.tobytes())
    if found < 0 or not len(needle):
        return False
    is_constant = np.ptp(needle) == 0  # silence is found anywhere, so the stated shift is tried
    shift = said if is_constant else earliest + found // needle[0].nbytes - at
    start, stop = _common(first, second, shift)
    return all(
        np.array_equal(second.read(low, high), first.read(low + shift, high + shift), True)
        for low, high in _parts(second, start, stop, most_reads)
    )


def sound_alike(first: AudioFile, second: AudioFile, shift_s: float, slack_s: float) -> bool:
    """Whether one file is the other in another format or at another rate, where both have audio.

    The arguments are those of `share_samples`. A few seconds of the first channel decide.
    """
    start_s = max(0, -shift_s)
    stop_s = min(second.header.duration_s, first.header.duration_s - shift_s)
    start_s = max(start_s, (start_s + stop_s - _CORRELATED_S) / 2)
    stop_s = min(stop_s, start_s + _CORRELATED_S)
    rate_hz = min(first.header.rate_hz, second.header.rate_hz, _CORRELATED_HZ)
    needle = _whitened(second, start_s, stop_s, rate_hz)
    haystack = _whitened(first, start_s + shift_s - slack_s, stop_s + shift_s + slack_s, rate_hz)
    if min(len(needle), len(haystack)) < _BANDS * _FEWEST_BINS:
        return False
    size = 2 ** (len(haystack) + len(needle)).bit_length()
    products = np.fft.irfft(np.fft.rfft(haystack, size) * np.fft.rfft(needle, size).conj())
    lag = int(np.abs(products).argmax())
    aligned = np.roll(np.pad(haystack, (0, size - len(haystack))), -lag)[: len(needle)]
    # Two hydrophones can share a loud call, but not the noise in most bands.
    bands = (np.array_split(np.fft.rfft(samples), _BANDS) for samples in (needle, aligned))
    coherences = [
        abs(np.vdot(one, other)) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-300)
        for one, other in zip(*bands, strict=True)
    ]
    return bool(np.median(coherences) >= _LEAST_COHERENCE)


def _common(first: AudioFile, second: AudioFile, shift: int) -> tuple[int, int]:
    """The samples of `second` that `first` has too, if it starts `shift` samples into that."""
    return max(0, -shift), min(second.header.samples, first.header.samples - shift)


def _parts(audio: AudioFile, start: int, stop: int, most: float) -> list[tuple[int, int]]:
    length = max(1, _VALUES_PER_READ // audio.header.channels)
    starts = range(start, stop, length)
    step = max(1, ceil(len(starts) / most))
    return [(first, min(first + length, stop)) for first in starts[::step]]


def _whitened(audio: AudioFile, start_s: float, stop_s: float, rate_hz: int) -> Floats:
    """Differences of samples, as unrelated recordings of rumble can look alike for a while."""
    header = audio.header
    start, stop = np.clip(np.rint(np.array([start_s, stop_s]) * header.rate_hz), 0, header.samples)
    parts = _parts(audio, int(start), int(stop), inf)
    samples = [np.zeros(0, np.float32), *(audio.read(*part)[:, 0].copy() for part in parts)]
    mono = playable(np.concatenate(samples)).astype(float)
    return np.diff(soxr.resample(mono, header.rate_hz, rate_hz))
