"""What a unit sounds like: how much of it lies at each pitch and rate of sweep.

That is the same wherever the detector put the unit's ends, and at any level.
"""

import numpy as np
from scipy.ndimage import gaussian_filter, uniform_filter1d

from seapam import Floats, Ints
from seapam.tools.signal import magnitudes

RATE_HZ = 6400
PITCHES_HZ = 45 * 2 ** (np.arange(73) / 12)
_SWEEPS = np.linspace(-3.6, 3.6, 15)  # arcsinh of octaves a second over `_LEVEL_SWEEP`
SIZE = len(PITCHES_HZ) * len(_SWEEPS)

_WINDOW, _HOP = 512, 160
_BIN_HZ, _FRAME_S = RATE_HZ / _WINDOW, _HOP / RATE_HZ
_PITCH_OCTAVES, _SWEEP_WIDTH = 0.05, 0.3  # how far two renditions of a unit may differ
_LEVEL_SWEEP = 0.3
_AUDIBLE = 4  # times the background's power, along a ridge
_RIDGES = 5  # in a frame
_STEPS = np.arange(-3, 4)  # the frames along a ridge
_SLOPES = np.array([0, 0.3, -0.3, 0.7, -0.7, 1.2, -1.2, 2, -2, 3, -3, 4.5, -4.5])  # bins a frame
_MARGIN = 16
_ECHO_STEPS = np.arange(-10, -2)
_SURROUND = (0, 2.5, 1.6)  # in steps of pitch and of sweep


def describe(samples: Floats, units_s: Floats, top_hz: float) -> Floats:
    """Each unit's energy as (units, pitches, sweeps), all zero where no tone stands out.

    `samples` are at RATE_HZ.
    """
    excess = np.pad(_excess(samples, top_hz), _MARGIN)
    described = np.zeros((len(units_s), len(PITCHES_HZ), len(_SWEEPS)), np.float32)
    for row, (first, last) in zip(described, (units_s / _FRAME_S).astype(int), strict=True):
        frames, bins = _peaks(excess, first + _MARGIN, min(last + _MARGIN, len(excess) - _MARGIN))
        pitch_hz, sweep, power = _ridges(excess, frames, bins)
        # The sea colours a sound and draws it out, so level counts little, and an echo less.
        now, before = (
            excess[frames[:, None] + steps, bins[:, None]].mean(axis=1)
            for steps in (_STEPS[2:-2], _ECHO_STEPS)
        )
        weights = np.maximum(power**0.25 - _AUDIBLE**0.25, 0) * now / (now + 3 * before)
        by_pitch = _near(np.log2(pitch_hz), np.log2(PITCHES_HZ), _PITCH_OCTAVES)
        by_sweep = _near(np.arcsinh(sweep / _LEVEL_SWEEP), _SWEEPS, _SWEEP_WIDTH)
        row[:] = np.sqrt((by_pitch.T * weights) @ by_sweep)
    return described


def sharpened(described: Floats) -> Floats:
    """The units as (units, SIZE) vectors, less the blur that unrelated units of one band share."""
    return unit_length(
        (described - gaussian_filter(described, _SURROUND, mode="nearest")).reshape(-1, SIZE)
    )


def unit_length(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def share_above(described: Floats, pitch_hz: float) -> float:
    return float((described[:, pitch_hz < PITCHES_HZ] ** 2).sum() / (described**2).sum())


def _excess(samples: Floats, top_hz: float) -> Floats:
    """(frames, bins) of power over the background's, which song may hide most of the time."""
    power = magnitudes(samples / (np.abs(samples).max() or 1), _WINDOW, _HOP) ** 2
    sounding = power[power.any(axis=1)][::3]
    if not len(sounding):
        return power
    ranked = np.sort(sounding.T.copy())  # which makes the quantile several times as quick
    background = np.quantile(ranked, 0.25, axis=1, overwrite_input=True) / -np.log(0.75)
    hz = np.arange(power.shape[1]) * _BIN_HZ
    in_band = (hz >= PITCHES_HZ[0]) & (hz <= min(top_hz, PITCHES_HZ[-1]))
    excess = (power / (background + 1e-20)).astype(np.float32)
    return excess / _broadband(excess) * in_band


def _broadband(excess: Floats) -> Floats:
    """The level of clicks and swells, as the geometric mean of 400 Hz around each bin."""
    logs = uniform_filter1d(np.log(excess + 0.05), 33, axis=1, mode="reflect")
    return np.maximum(1, 1.5 * np.exp(logs))


def _peaks(excess: Floats, first: int, stop: int) -> tuple[Ints, Ints]:
    """The frames and bins of each frame's strongest peaks."""
    part = excess[first:stop]
    is_peak = (part > _AUDIBLE) & (part > np.roll(part, 1, 1)) & (part >= np.roll(part, -1, 1))
    heights = part * is_peak
    least = np.partition(heights, -_RIDGES, axis=1)[:, -_RIDGES, None]
    frames, bins = np.nonzero(is_peak & (heights >= least))
    return frames + first, bins


def _ridges(excess: Floats, frames: Ints, bins: Ints) -> tuple[Floats, Floats, Floats]:
    """The pitch, the octaves a second and the mean power of the best line through each peak."""
    shifts = np.round(_SLOPES[:, None] * _STEPS).astype(int)  # (slopes, steps)
    along = frames[:, None] + _STEPS  # (peaks, steps)
    scores = np.sqrt(excess[along[:, None], bins[:, None, None] + shifts]).mean(axis=2)
    line = bins[:, None] + shifts[scores.argmax(axis=1)]
    across = excess[along[..., None], line[..., None] + [-1, 0, 1]] + 1e-6
    weights = across.sum(axis=2)
    centres = line + (across[..., 2] - across[..., 0]) / weights
    weights = np.sqrt(weights) / np.sqrt(weights).sum(axis=1, keepdims=True)
    steps = _STEPS - (weights * _STEPS).sum(axis=1, keepdims=True)
    slope = (weights * steps * centres).sum(axis=1) / (weights * steps**2).sum(axis=1)
    pitch = centres[:, len(_STEPS) // 2] - _MARGIN
    return pitch * _BIN_HZ, slope / pitch / _FRAME_S / np.log(2), scores.max(axis=1) ** 2


def _near(values: Floats, centres: Floats, width: float) -> Floats:
    values = np.clip(values, centres[0], centres[-1])
    return np.exp(-0.5 * ((values[:, None] - centres) / width) ** 2)
