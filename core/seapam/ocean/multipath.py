"""What a sound becomes on its way along several paths."""

from dataclasses import dataclass
from math import floor

import numpy as np

from seapam.arrays import Floats
from seapam.ocean.arrivals import Arrivals
from seapam.sounds.synthesis import convolve

_REACH = 1024  # taps each side of an arrival: its phase is right from 0.2% of the sample rate up


@dataclass(frozen=True, eq=False)
class Response:
    """An impulse response, without the silence before its first arrival."""

    taps: Floats
    first: int  # samples from the sound's leaving to the first tap
    rate_hz: int

    @property
    def times_s(self) -> Floats:
        return (self.first + np.arange(len(self.taps))) / self.rate_hz


def impulse_response(arrivals: Arrivals, rate_hz: int) -> Response:
    """The filter whose gain at a frequency f is the sum of a · exp(i · (phase − 2πf · delay)).

    Delays are not rounded: at 10 kHz, half a sample is 40° of phase.
    """
    delays = arrivals.delays_s * rate_hz
    first = floor(delays.min()) - _REACH
    taps = np.zeros(floor(delays.max()) - first + _REACH + 1)
    for delay, amplitude, phase in zip(
        delays - first, arrivals.amplitudes, arrivals.phases_rad, strict=True
    ):
        near = floor(delay) + np.arange(-_REACH + 1, _REACH + 1)
        half = (near - delay) / 2
        # A pulse with all frequencies up to half the rate, each turned by the same phase.
        pulse = np.sinc(half) * np.cos(np.pi * half + phase)
        taps[near] += amplitude * pulse * np.cos(np.pi * half / _REACH) ** 2
    return Response(taps.astype(np.float32), first, rate_hz)


def received(sound: Floats, arrivals: Arrivals, rate_hz: int) -> tuple[Floats, float]:
    """The sound at the receiver, as long and as loud as it was, and the delay that was removed.

    Paths under 1% of the strongest are dropped, and the result is cut where it correlates best
    with the sound.
    """
    response = impulse_response(arrivals.strong(), rate_hz)
    heard = convolve(sound, response.taps / (np.abs(response.taps).max() or 1))
    # The offset of the recorder's converter would correlate at every lag.
    likeness = convolve(heard, (sound - sound.mean())[::-1])[len(sound) - 1 : len(heard)]
    lag = int(np.abs(likeness).argmax())
    heard = heard[lag : lag + len(sound)]
    return heard * (sound.std() / (heard.std() or 1)), (response.first + lag) / rate_hz
