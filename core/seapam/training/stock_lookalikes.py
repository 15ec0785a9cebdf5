"""Sounds of any sea that are no animal's call, scaled to a study's band and pace."""

from functools import partial

from numpy.random import Generator

from seapam.arrays import Floats
from seapam.sounds import sea_sounds
from seapam.sounds.synthesis import at_speed
from seapam.study import Synthesiser

_USUAL_CALL_S = 1.5  # the longest call that the sounds suit as they are
_LEAST_RATE_HZ = 200  # under it, the shortest of them would have no samples


def stock_lookalikes(
    band_hz: tuple[float, float], longest_call_s: float
) -> dict[Synthesiser, float]:
    """For a `Simulator`: splashes, knocks, clicks, motors and pingers."""
    stretch = min(max(longest_call_s / _USUAL_CALL_S, 0.3), 5)
    shares = {
        sea_sounds.noise_burst: 3,
        sea_sounds.knock: 2,
        sea_sounds.click_train: 1,
        sea_sounds.whine: 2,
        sea_sounds.ping: 1,
    }
    return {
        partial(_scaled, make, 2.2 * band_hz[1], stretch): share for make, share in shares.items()
    }


def _scaled(
    make: Synthesiser, full_hz: float, stretch: float, rng: Generator, rate_hz: int
) -> Floats:
    """Their pitch follows the rate that they are made at, and their length the rate of playing."""
    sound = make(rng, max(_LEAST_RATE_HZ, round(full_hz * stretch)))
    return at_speed(sound, full_hz / rate_hz)
