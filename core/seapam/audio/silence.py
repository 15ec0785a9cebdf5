"""Telling audio that is all but constant, as from a dead input, from a quiet sea."""

import numpy as np

from seapam.arrays import Floats, Mask

_PROBE_SAMPLES, _MOST_PROBE_VALUES = 64, 6
_GLITCH_SHARE = 0.005  # of a second's samples
_NOISE_STEPS = 4.5  # a sample that strays no further than this is noise, not a glitch
_NOISE_SHARE = 1e-4
_TONE_PERIOD = 12  # a tone takes only three values if it repeats in 3, 4 or 6 samples


def dead_seconds(samples: Floats, rate_hz: int) -> Mask:
    """For each second, whether it stays within one step of a constant, but for rare glitches.

    The step is found from the samples, so neither bit depth nor level matters.
    """
    starts = np.arange(0, len(samples), rate_hz)
    lengths = np.minimum(rate_hz, len(samples) - starts)
    places = starts[:, None] + lengths[:, None] * np.arange(_PROBE_SAMPLES) // _PROBE_SAMPLES
    probes = np.sort(samples[places])
    values = 1 + (probes[:, 1:] != probes[:, :-1]).sum(axis=1)
    dead = (values <= _MOST_PROBE_VALUES) & (lengths >= _PROBE_SAMPLES)
    for index in np.flatnonzero(dead):  # seldom, so the full look is seldom paid for
        second = samples[starts[index] :][:rate_hz]
        dead[index] = _is_dead(second, probes[index, _PROBE_SAMPLES // 2])
    if len(dead) > 1 and lengths[-1] < _PROBE_SAMPLES:
        dead[-1] = dead[-2] and values[-1] <= _MOST_PROBE_VALUES  # too few samples to judge alone
    return np.asarray(dead)


def _is_dead(samples: Floats, median: float) -> bool:
    if not np.isfinite(samples).all():
        return False
    strays = np.abs(samples[samples != median] - np.float64(median))
    most_glitches = max(1, _GLITCH_SHARE * len(samples))
    if len(strays) <= most_glitches:
        return True
    steps = strays / strays.min()
    beyond = steps[steps > 1.5]
    is_noise = np.count_nonzero(beyond < _NOISE_STEPS) > _NOISE_SHARE * len(samples)
    if is_noise or len(beyond) > most_glitches:
        return False
    return not np.array_equal(samples[_TONE_PERIOD:], samples[:-_TONE_PERIOD])
