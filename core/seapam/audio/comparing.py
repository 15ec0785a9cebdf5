"""Whether two files hold the same sound."""

import hashlib
from math import ceil, inf

import numpy as np
import soxr

from seapam.base.arrays import Floats
from seapam.spec.reader import AudioFile, playable

_VALUES_PER_READ = 500_000
_PROBE_SAMPLES = 256  # enough that the sea never repeats them
_CORRELATED_S, _CORRELATED_HZ = 10, 8000
_BANDS, _FEWEST_BINS = 16, 64
_LEAST_COHERENCE = 0.6  # unrelated noise gives under 0.2


def samples_digest(audio: AudioFile, count: int, most_reads: float = inf) -> str:
    """A hash of the first `count` samples. Empty if they are constant, as any dead file's are.

    With `most_reads`, only so many parts are read, spread evenly.
    """
    digest, values = hashlib.sha256(), set[bytes]()
    for start, stop in _read_spans(audio, 0, count, most_reads):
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
    stated_shift, slack = round(shift_s * rate_hz), round(slack_s * rate_hz)
    start, stop = _shared_span(first, second, stated_shift)
    # Near the edge of `second` that lies within `first`, which is inside both whatever the error.
    probe_start = 0 if stated_shift >= 0 else min(stop, slack - stated_shift)
    probe = second.read(probe_start, min(probe_start + _PROBE_SAMPLES, second.header.samples))
    earliest = max(0, probe_start + stated_shift - slack)
    latest = min(first.header.samples, probe_start + stated_shift + slack + len(probe))
    found = first.read(earliest, max(earliest, latest)).tobytes().find(probe.tobytes())
    if found < 0 or not len(probe):
        return False
    is_constant = np.ptp(probe) == 0  # silence is found anywhere, so the stated shift is tried
    shift = stated_shift if is_constant else earliest + found // probe[0].nbytes - probe_start
    start, stop = _shared_span(first, second, shift)
    return all(
        np.array_equal(
            second.read(low, high), first.read(low + shift, high + shift), equal_nan=True
        )
        for low, high in _read_spans(second, start, stop, most_reads)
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
    probe = _whitened(second, start_s, stop_s, rate_hz)
    searched = _whitened(first, start_s + shift_s - slack_s, stop_s + shift_s + slack_s, rate_hz)
    if min(len(probe), len(searched)) < _BANDS * _FEWEST_BINS:
        return False
    size = 2 ** (len(searched) + len(probe)).bit_length()
    products = np.fft.irfft(np.fft.rfft(searched, size) * np.fft.rfft(probe, size).conj())
    lag = int(np.abs(products).argmax())
    aligned = np.roll(np.pad(searched, (0, size - len(searched))), -lag)[: len(probe)]
    # Two hydrophones can share a loud call, but not the noise in most bands.
    bands = (np.array_split(np.fft.rfft(samples), _BANDS) for samples in (probe, aligned))
    coherences = [
        abs(np.vdot(one, other)) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-300)
        for one, other in zip(*bands, strict=True)
    ]
    return bool(np.median(coherences) >= _LEAST_COHERENCE)


def _shared_span(first: AudioFile, second: AudioFile, shift: int) -> tuple[int, int]:
    """The span of `second`, in samples, that `first` also covers if it began `shift` earlier."""
    return max(0, -shift), min(second.header.samples, first.header.samples - shift)


def _read_spans(audio: AudioFile, start: int, stop: int, most: float) -> list[tuple[int, int]]:
    """Split a span of samples into reads, and keep at most `most` of them, spread evenly."""
    length = max(1, _VALUES_PER_READ // audio.header.channels)
    starts = range(start, stop, length)
    step = max(1, ceil(len(starts) / most))
    return [(first, min(first + length, stop)) for first in starts[::step]]


def _whitened(audio: AudioFile, start_s: float, stop_s: float, rate_hz: int) -> Floats:
    """A span of the first channel, resampled and then differenced to flatten its spectrum.

    Without that, unrelated recordings of rumble can look alike for a while.
    """
    header = audio.header
    start, stop = np.clip(np.rint(np.array([start_s, stop_s]) * header.rate_hz), 0, header.samples)
    parts = _read_spans(audio, int(start), int(stop), inf)
    samples = [np.zeros(0, np.float32), *(audio.read(*part)[:, 0].copy() for part in parts)]
    mono = playable(np.concatenate(samples)).astype(float)
    return np.diff(soxr.resample(mono, header.rate_hz, rate_hz))
