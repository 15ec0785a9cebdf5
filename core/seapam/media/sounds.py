"""A span of a recording as a small WAV file that a person can hear on a laptop."""

import io
from dataclasses import dataclass

import numpy as np
import soundfile
import soxr

from seapam.base.arrays import Floats
from seapam.spec.reader import AudioFile, playable

_LOWEST_TOP_HZ = 500  # a band that ends below this is lost on small loudspeakers
HIGHEST_TOP_HZ = 15_000
_RATES_HZ = (8000, 16_000, 24_000, 32_000)
_PEAK, _LOUDEST_RMS = 0.8, 0.1
_FADE_S = 0.01


@dataclass(frozen=True)
class Sound:
    """A playable WAV file, which may be sped up or slowed down to bring it into hearing."""

    wav: bytes
    speed: float  # 2 is twice as fast as it was recorded, and so an octave higher

    @property
    def note(self) -> str:
        """How it has been shifted, in words. Empty if it has not."""
        if self.speed == 1:
            return ""
        return f"{self.speed:g}× faster" if self.speed > 1 else f"{1 / self.speed:g}× slower"


def speed_for(top_hz: float) -> float:
    """The playback speed, as the power of two nearest 1, that makes a band up to here audible."""
    speed = 1.0
    while top_hz * speed > HIGHEST_TOP_HZ:
        speed /= 2
    while 0 < top_hz * speed < _LOWEST_TOP_HZ:
        speed *= 2
    return speed


def make_sound(
    audio: AudioFile,
    channel: int,
    start_s: float,
    end_s: float,
    band_hz: tuple[float, float],
    compact: bool = False,
) -> Sound:
    """A span of one channel to play: high-passed, normalised, and at a speed that suits the band.

    `compact` uses 8 bits, for a page that carries many sounds.
    """
    header = audio.header
    first, last = (
        int(np.clip(time_s * header.rate_hz, 0, header.samples)) for time_s in (start_s, end_s)
    )
    top_hz = min(band_hz[1], header.rate_hz / 2)
    speed = speed_for(top_hz)
    rate_hz = next(rate for rate in _RATES_HZ if rate >= 2.1 * top_hz * speed)
    samples = np.zeros(0, np.float32)
    if first < last:
        samples = playable(audio.read(first, last)[:, channel - 1])
        samples = soxr.resample(samples - samples.mean(), header.rate_hz * speed, rate_hz)
    if len(samples):
        samples = _normalised(_high_pass(samples, rate_hz, min(band_hz[0], top_hz / 2) * speed))
    content = io.BytesIO()
    soundfile.write(content, samples, rate_hz, "PCM_U8" if compact else "PCM_16", format="WAV")
    return Sound(content.getvalue(), speed)


def _high_pass(samples: Floats, rate_hz: int, low_hz: float) -> Floats:
    """The samples, faded in and out, with nothing left an octave below `low_hz`."""
    from_edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
    faded = samples * np.minimum(1, from_edge / (_FADE_S * rate_hz)).astype(np.float32)
    size = 1 << (len(samples) - 1).bit_length()
    spectrum = np.fft.rfft(faded, size)
    spectrum *= np.clip(2 * np.fft.rfftfreq(size, 1 / rate_hz) / max(low_hz, 1) - 1, 0, 1)
    return np.fft.irfft(spectrum, size)[: len(samples)]


def _normalised(samples: Floats) -> Floats:
    """The samples at a standard loudness. A few clicks are clipped, or the rest would be faint."""
    amplitudes = np.abs(samples, dtype=float)
    rank = int(0.999 * (len(amplitudes) - 1))
    peak = np.partition(amplitudes, rank)[rank]
    if not peak:
        return np.zeros_like(samples)
    rms = np.sqrt(np.mean(np.minimum(amplitudes, peak) ** 2))
    return np.clip(samples * min(_PEAK / peak, _LOUDEST_RMS / rms), -0.99, 0.99)
