"""Parts from which a study builds its calls and their look-alikes. All return float32."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.random import Generator

from seapam.base.arrays import Floats


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A random number from `low` to `high`, uniform on a logarithmic scale."""
    return float(low * (high / low) ** rng.random())


def wander(rng: Generator, samples: int, turns: float) -> Floats:
    """A smooth random curve of about unit size that changes direction about `turns` times."""
    coarse = np.linspace(0, np.pi, int(6 * turns) + 16, dtype=np.float32)
    speeds = rng.uniform(0.3, 1.7, (5, 1)) * turns
    curve = np.sin(speeds * coarse + rng.uniform(0, 2 * np.pi, (5, 1))).sum(axis=0) / 1.6
    return stretch(curve, samples)


def shake(rng: Generator, duration_s: float, samples: int) -> Floats:
    """Fast noise of about unit size, to roughen a pitch."""
    return stretch(white_noise(rng, int(duration_s * rng.uniform(200, 900)) + 2), samples)


def stretch(values: Floats, samples: int) -> Floats:
    """`values` interpolated to a new length."""
    positions = np.linspace(0, len(values) - 1, samples)
    return np.interp(positions, np.arange(len(values)), values).astype(np.float32)


def at_speed(samples: Floats, speed: float) -> Floats:
    """The samples played faster or slower, which changes pitch and length together."""
    return np.asarray(soxr.resample(samples, speed, 1))


def fade(samples: int, rise: float, fall: float) -> Floats:
    """An envelope that rises and falls over these shares of its length."""
    time = np.linspace(0, 1, samples, dtype=np.float32)
    return np.sin(np.pi / 2 * np.minimum(np.minimum(time / rise, (1 - time) / fall), 1))


def gain(level_db: Floats) -> Floats:
    """The amplitude factors for levels in dB."""
    return np.exp(level_db.astype(np.float32) * np.float32(np.log(10) / 20))


def harmonics(rng: Generator, pitch_hz: Floats, levels_db: Floats, rate_hz: int) -> Floats:
    """A tone that follows `pitch_hz` (samples,), with a level for each of its harmonics."""
    phase = (np.cumsum(pitch_hz, dtype=float) / rate_hz % 1 * 2 * np.pi).astype(np.float32)
    tone = np.zeros(len(phase), np.float32)
    lowest_hz, highest_hz = pitch_hz.min(), pitch_hz.max()
    for number, amplitude in enumerate(gain(levels_db), start=1):
        if number * lowest_hz >= rate_hz / 2:
            break
        partial = amplitude * np.sin(number * phase + rng.uniform(0, 2 * np.pi))
        if number * highest_hz >= 0.47 * rate_hz:  # fade out before it would alias
            partial *= np.clip((0.5 - number * pitch_hz / rate_hz) / 0.03, 0, 1)
        tone += partial
    return tone


def pulses(rng: Generator, per_s: Floats, rate_hz: int, jitter: float = 0) -> Floats:
    """Pulses at a rate that follows `per_s` (samples,): if fast, a tone with all its harmonics.

    `jitter` scatters each pulse by this share of a period, which turns a tone into a growl.
    """
    cycles = np.cumsum(per_s, dtype=float) / rate_hz
    beats = np.arange(0.5, cycles[-1])
    beats += jitter * rng.standard_normal(len(beats))
    moments = np.interp(beats, cycles, np.arange(len(cycles)))[:, None]
    nearby = moments.astype(int) + np.arange(-7, 9)
    apart = (nearby - moments).astype(np.float32)
    shapes = np.sinc(0.85 * apart) * np.cos(np.pi * apart / 16) ** 2  # so as not to alias
    train = np.bincount(nearby.ravel() + 7, shapes.ravel(), len(cycles) + 16)[7 : len(cycles) + 7]
    return (train - 1.18 * per_s / rate_hz).astype(np.float32)  # less its mean


def resonance_db(rate_hz: int, peak_hz: float, octaves: float, db_per_octave: float) -> Floats:
    """Levels for `equalise`: a peak about `octaves` wide, with flanks this steep."""
    apart = np.log2(np.linspace(1, rate_hz / 2, 512) / peak_hz)
    return -db_per_octave * (np.hypot(apart, octaves / 2) - octaves / 2)


def series(sounds: Sequence[Floats], starts_s: Floats, rate_hz: int) -> Floats:
    """One track with each sound at its start."""
    starts = (starts_s * rate_hz).astype(int)
    track = np.zeros(max(starts + [len(sound) for sound in sounds]), np.float32)
    for start, sound in zip(starts, sounds, strict=True):
        track[start : start + len(sound)] += sound
    return track


def white_noise(rng: Generator, samples: int) -> Floats:
    """Gaussian noise with a standard deviation of 1."""
    return rng.standard_normal(samples, dtype=np.float32)


def equalise(samples: Floats, levels_db: Floats) -> Floats:
    """Filter by gains that are evenly spaced from 0 Hz to half the sample rate."""
    size = _fft_size(len(samples))
    spectrum = np.fft.rfft(samples, size, norm="ortho") * gain(stretch(levels_db, size // 2 + 1))
    return np.fft.irfft(spectrum, size, norm="ortho")[: len(samples)].astype(np.float32)


def low_pass(samples: Floats, share: float) -> Floats:
    """Remove what lies above this share of half the sample rate."""
    return equalise(samples, -np.clip((np.linspace(0, 1, 128) - share) * 3000, 0, 110))


def convolve(samples: Floats, response: Floats) -> Floats:
    """The full convolution of samples with an impulse response, by overlap-add.

    Long audio goes in parts, whose transforms fit in the processor's cache.
    """
    length, tail = len(samples) + len(response) - 1, len(response) - 1
    size = _fft_size(min(length, max(4 * len(response), 4096)))
    hop = size - tail
    parts = np.pad(samples, (0, -len(samples) % hop)).reshape(-1, hop)
    spectra = np.fft.rfft(parts, size, norm="ortho") * np.fft.rfft(response, size, norm="ortho")
    filtered = np.fft.irfft(spectra, size, norm="ortho")
    if len(filtered) > 1:
        filtered[1:, :tail] += filtered[:-1, hop:]
    whole = np.concatenate([filtered[:-1, :hop].ravel(), filtered[-1]])
    return (whole[:length] * size**0.5).astype(np.float32)


def propagate(rng: Generator, sound: Floats, rate_hz: int, decay_s: float) -> Floats:
    """Add shallow-water echoes, and a reverberation that falls by 40 dB in `decay_s`."""
    length = max(int(decay_s * rate_hz), 16)
    response = white_noise(rng, length) * gain(np.linspace(0, -40, length))
    response *= 10 ** (rng.uniform(-25, 0) / 20) / np.linalg.norm(response)
    response[0] = 1
    for _ in range(rng.integers(0, 4)):
        delay = min(int(log_uniform(rng, 1e-4, 0.02) * rate_hz) + 1, length - 1)
        response[delay] += rng.uniform(-0.7, 0.7)
    return convolve(sound, response)


def long_path(rng: Generator, rate_hz: int) -> Floats:
    """The response of any path from a few metres to many miles, for `convolve`.

    It has late echoes and up to seconds of reverberation. Far off, only some of the band is left.
    """
    length = int(log_uniform(rng, 0.08, 4) * rate_hz)
    response = white_noise(rng, length) * gain(np.linspace(0, -40, length))
    response *= 10 ** (rng.uniform(-22, 8) / 20) / np.linalg.norm(response)
    response[0] = 1
    for _ in range(rng.integers(0, 7)):
        delay = int(log_uniform(rng, 1e-3, 0.6) * length) + 1
        response[delay] += rng.uniform(-0.8, 0.8) * (1 - delay / length) ** 3
    colour_db = rng.uniform(0, 4) * wander(rng, 512, log_uniform(rng, 2, 30))
    if rng.random() < 0.5:
        colour_db += resonance_db(rate_hz, log_uniform(rng, 130, 900), 2, rng.uniform(4, 25))
    lead = rate_hz // 50  # room for the filter to ring before the first arrival
    return equalise(np.pad(response, lead), colour_db)


def dispersed(rng: Generator, sound: Floats, rate_hz: int) -> Floats:
    """The sound after miles of shallow water: a few modes, in which low frequencies come late.

    They are those of an ideal waveguide, cut short where a real seabed would absorb them.
    """
    travel_s, first_hz = log_uniform(rng, 2, 30), log_uniform(rng, 6, 30)
    latest_s = rng.uniform(0.3, 1.5)
    size = _fft_size(int(2 * latest_s * rate_hz))
    hz, spectrum = np.fft.rfftfreq(size, 1 / rate_hz), np.zeros(size // 2 + 1, complex)
    for mode in range(rng.integers(1, 4)):
        along_hz = np.sqrt(np.maximum(hz**2 - ((2 * mode + 1) * first_hz) ** 2, 1e-9))
        late_s = travel_s * np.abs(hz / along_hz - 1)
        kept = np.clip(1 - late_s / latest_s, 0, 1) * (along_hz > 1) * rng.uniform(0.3, 1) ** mode
        spectrum += kept * np.exp(-2j * np.pi * (travel_s * (along_hz - hz) + 0.01 * hz))
    response = np.fft.irfft(spectrum, size)[: int(latest_s * rate_hz)]
    return convolve(sound, response.astype(np.float32))


def _fft_size(samples: int) -> int:
    """A length of at least `samples` with only small prime factors."""
    unit = 1 << max(samples.bit_length() - 3, 1)
    return next(n * unit for n in (4, 5, 6, 8) if n * unit >= samples)
