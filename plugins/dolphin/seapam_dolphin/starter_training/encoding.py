"""What resamplers and lossy encoders do to audio."""

import io

import numpy as np
import soundfile
import soxr
from numpy.random import Generator

from seapam import Floats
from seapam.tools.sounds import synthesis

# Format, subtype and bit-rate mode, with their shares. Opus is the slowest to encode.
_ENCODERS = {
    ("MP3", None, "CONSTANT"): 0.35,
    ("MP3", None, "VARIABLE"): 0.2,
    ("MP3", None, "AVERAGE"): 0.1,
    ("OGG", "VORBIS", None): 0.3,
    ("OGG", "OPUS", None): 0.05,
}
_STEPS = 32_768  # to full scale, at 16 bits


def upsampled(rng: Generator, samples: Floats, rate_hz: int, from_hz: float) -> Floats:
    """The audio as if recorded at `from_hz`. A poor resampler leaves images of it further up."""
    slow = soxr.resample(samples, rate_hz, from_hz, "MQ")
    quality = rng.choice(["MQ", "QQ", "linear"], p=(0.45, 0.25, 0.3))
    if quality == "linear":
        return synthesis.stretch(slow, len(samples))
    fast = soxr.resample(slow, from_hz, rate_hz, str(quality))[: len(samples)]
    return np.pad(fast, (0, len(samples) - len(fast)), "edge")


def encoded(
    rng: Generator, samples: Floats, rate_hz: int, compression: float, peak: float = 0.8
) -> Floats:
    """The audio after a random lossy encoder, at a `compression` from 0 to under 1.

    It is first scaled to this `peak`, and perhaps rounded to 16 bits.
    """
    scaled = samples * np.float32(peak / (np.abs(samples).max() + 1e-20))
    if rng.random() < 0.6:
        scaled = np.round(scaled * _STEPS) / _STEPS
    kind, subtype, mode = list(_ENCODERS)[rng.choice(len(_ENCODERS), p=list(_ENCODERS.values()))]
    file = io.BytesIO()
    soundfile.write(
        file,
        scaled,
        rate_hz,
        subtype,
        format=kind,
        compression_level=compression,
        bitrate_mode=mode,
    )
    file.seek(0)
    decoded = soundfile.read(file, dtype="float32")[0][: len(samples)]
    return np.pad(decoded, (0, len(samples) - len(decoded)), "reflect")
