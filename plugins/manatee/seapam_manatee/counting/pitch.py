"""Following a call's fundamental frequency by its whole comb of harmonics.

The fundamental itself is often weak or missing, so each candidate pitch is scored by what lies
on its harmonics less what lies between them. Every threshold is relative to the call or to the
background, so the recording level plays no part.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seapam import Floats, Ints, Mask
from seapam.tools.signal import magnitudes
from seapam_manatee.counting.calls import RATE_HZ, Excerpt

_WINDOW, _HOP = 512, 220
FRAME_S = _HOP / RATE_HZ
_BINS = slice(11, 186)  # 1 to 16 kHz
_BIN_HZ = np.arange(_WINDOW // 2 + 1)[_BINS] * RATE_HZ / _WINDOW
_LOG_PITCHES = np.arange(np.log(1200), np.log(7500), 0.004)
PLAUSIBLE_HZ = (1550, 6200)  # the paper gives 5.9 kHz as the highest fundamental
_EDGE_ERROR_S = 0.06  # how far a call may reach beyond its detection
_EDGE_DB = 12  # a call starts and ends this far below its usual level
_OVER_NOISE = 1.5  # the ratio to the background from which a bin counts
_MIN_FRAMES = 10
_MIN_PEAK = 1.3  # the best path through plain noise stays below this
_MIN_CLARITY = 0.3  # 1 when all the sound lies on harmonics, 0 when it is spread evenly


@dataclass(frozen=True)
class PitchTrack:
    """A call's fundamental frequency over time."""

    pitch_hz: Floats  # (frames,), from the call's start to its end
    start_s: float  # from the start of the excerpt
    rivals: tuple[float, ...]  # factors by which the whole track could be out


def track(excerpt: Excerpt) -> PitchTrack | None:
    """A call's pitch track, or None if the detection holds no clear tone."""
    spectra = magnitudes(excerpt.samples, _WINDOW, _HOP, _BINS)
    centres = (np.arange(len(spectra)) + 0.5) * _HOP
    near = excerpt.within(centres, _EDGE_ERROR_S)
    detected = excerpt.within(centres[near])
    if detected.sum() < _MIN_FRAMES or not spectra[near][detected].any():
        return None
    above = spectra[near] / _background(spectra[~near], spectra[near][detected])
    # The logarithm keeps one strong harmonic from outvoting the rest.
    votes = np.log(np.maximum(above / _OVER_NOISE, 1))
    salience = votes @ _combs()
    usual = quantile(salience[detected].max(axis=1), 0.75)
    if usual <= 0:
        return None
    path = _best_path(salience / usual, _centre(salience[detected] / usual))

    peaks = np.maximum(above - _OVER_NOISE, 0)
    pitch_hz = _refined(peaks, np.exp(_LOG_PITCHES[path]))
    partials = _on_harmonics(peaks, pitch_hz)
    loud = _loud_frames((partials**2).sum(axis=1), detected)
    if len(loud) < _MIN_FRAMES or quantile(partials[loud].max(axis=1)) < _MIN_PEAK:
        return None
    at_most = (votes[loud] * np.abs(_combs().T[path[loud]])).sum()
    if salience[loud, path[loud]].sum() < _MIN_CLARITY * at_most:
        return None
    factor, rivals = _octave(peaks[loud], pitch_hz[loud])
    frames = np.arange(loud[0], loud[-1] + 1)
    start_s = (np.argmax(near) + loud[0]) * FRAME_S
    return PitchTrack(factor * np.interp(frames, loud, pitch_hz[loud]), float(start_s), rivals)


def _background(around: Floats, call: Floats) -> Floats:
    """Each bin's noise level, with any steady tone. It also undoes the recorder's colouring."""
    around = around[around.max(axis=1, initial=0) > 1e-3 * call.max()]  # not digital silence
    noise = quantile(sliding_window_view(np.pad(quantile(call.T), 12, "edge"), 25), 0.25)
    if len(around) >= 2 * _MIN_FRAMES:
        # A low quantile passes over neighbouring calls. For noise alone it is 0.6 of the level.
        noise = np.maximum(noise, quantile(around.T, 0.3) / 0.6)
    # Near calls would otherwise show faint partials that distant ones lose.
    return np.maximum(noise, 0.008 * quantile(call.max(axis=1), 0.75) + 1e-12)


def quantile(values: Floats, share: float = 0.5) -> Floats:
    """A quantile along the last axis. On so few values, `np.quantile` takes ten times as long."""
    ranked, (below, rest) = np.sort(values), divmod(share * (values.shape[-1] - 1), 1)
    low, high = ranked[..., int(below)], ranked[..., int(below) + (rest > 0)]
    return low + rest * (high - low)


@cache
def _combs() -> Floats:
    """Harmonic combs as (bins, pitches). Each sums to 0, so a click or hiss favours no pitch."""
    number = _BIN_HZ[:, None] / np.exp(_LOG_PITCHES)
    weight = (number > 0.25) / np.sqrt(np.maximum(number, 1))
    combs = weight * np.cos(2 * np.pi * number)
    return (combs - weight * combs.sum(axis=0) / weight.sum(axis=0)).astype(np.float32)


def _reach(scores: Floats, ramp: Floats) -> Floats:
    """The best score within reach of each pitch, less the rise of the `ramp` between the two."""
    from_below = np.maximum.accumulate(scores + ramp, axis=-1) - ramp
    from_above = np.maximum.accumulate((scores - ramp)[..., ::-1], axis=-1)[..., ::-1] + ramp
    return np.maximum(from_below, from_above)


def _centre(salience: Floats) -> float:
    """The log frequency near which the call as a whole lies."""
    support = _reach(np.minimum(salience, 1.2), 1.5 * _LOG_PITCHES).sum(axis=0)
    return float(_LOG_PITCHES[np.argmax(support)])


def _best_path(salience: Floats, centre: float, cost: float = 5) -> Ints:
    """Viterbi's algorithm. The path may jump, but spans less than an octave."""
    allowed = np.flatnonzero(np.abs(_LOG_PITCHES - centre + 0.05) < 0.33)
    totals, ramp = salience.take(allowed, axis=1), cost * _LOG_PITCHES[allowed]
    for before, scores in pairwise(totals):
        scores += _reach(before, ramp)
    jumps, path = _jumps(cost)[:, allowed[0] : allowed[-1] + 1], [allowed[totals[-1].argmax()]]
    for scores in totals[-2::-1]:
        path.append(allowed[(scores - jumps[path[-1]]).argmax()])
    return np.array(path[::-1])


@cache
def _jumps(cost: float) -> Floats:
    """(pitches, pitches), at `cost` for each unit of log frequency."""
    return cost * np.abs(_LOG_PITCHES - _LOG_PITCHES[:, None])


def _refined(peaks: Floats, pitch_hz: Floats) -> Floats:
    """The pitch moved onto the partials near it. With few partials the path cuts corners."""
    number = _BIN_HZ / pitch_hz[:, None]
    offset = number - np.rint(number)
    weight = peaks**2 * (np.abs(offset) < 0.25) * (number > 0.5)
    shift = (weight * offset / np.rint(number).clip(1)).sum(axis=1) / (weight.sum(axis=1) + 1)
    return pitch_hz * (1 + shift)


def _loud_frames(power: Floats, detected: Mask) -> Ints:
    """The frames where the call sounds, against its usual level, so faint calls are as long."""
    power = quantile(sliding_window_view(np.pad(power, 2), 5))
    return np.flatnonzero(power > quantile(power[detected], 0.75) * 10 ** (-_EDGE_DB / 10))


def _on_harmonics(peaks: Floats, pitch_hz: Floats) -> Floats:
    """(frames, 12): the values on each frame's harmonics, and 0 outside the band."""
    bins = np.rint(pitch_hz[:, None] * np.arange(1, 13) * _WINDOW / RATE_HZ) - _BINS.start
    inside = (bins >= 0) & (bins < len(_BIN_HZ))
    return peaks[np.arange(len(peaks))[:, None], (bins * inside).astype(int)] * inside


def _octave(peaks: Floats, pitch_hz: Floats) -> tuple[float, tuple[float, ...]]:
    """The factor that takes the track to the fundamental, and the rival factors from there.

    Subharmonics come and go, and are weaker than the harmonics that they lie between.
    """
    low_hz, high_hz = PLAUSIBLE_HZ
    middle_hz = quantile(pitch_hz)
    factor, rivals = 1.0, set()
    for divisor, absent in ((2, 0.12), (3, 0.05)):
        if middle_hz * divisor < high_hz:
            between = quantile(_between(peaks, pitch_hz, divisor), 0.25)
            if factor == 1 and (between < absent or middle_hz < low_hz):
                factor = divisor
            if between < 0.8:
                rivals |= {1.0, divisor}
    levels = _on_harmonics(peaks, factor * pitch_hz).mean(axis=0)
    # A faint, lone partial could be any harmonic, with the others under the noise.
    is_lone = levels.max() < 10 and np.sort(levels)[-2] < 0.15 * levels.max()
    if is_lone:
        number = int(np.argmax(levels)) + 1
        rivals |= {factor * number / other for other in (1, 2, 3)}
    for divisor in (2, 3):
        if quantile(_between(peaks, factor * pitch_hz / divisor, divisor)) > 0.2:
            rivals.add(factor / divisor)
    plausible = (rival for rival in rivals - {factor} if low_hz < middle_hz * rival < high_hz)
    return factor, tuple(sorted(rival / factor for rival in plausible))


def _between(peaks: Floats, pitch_hz: Floats, divisor: int) -> Floats:
    """By frame, the strength of the other partials over that of every `divisor`th one.

    One dominant harmonic would make true partials look weak, so each is also set against the
    weaker of the two that it lies between, and the higher ratio stands.
    """
    groups = _on_harmonics(peaks, pitch_hz).reshape(len(peaks), -1, divisor)
    on, between = groups[..., -1], groups[..., :-1].mean(axis=-1)
    weaker = np.minimum(on[:, :-1], on[:, 1:])
    overall = between.sum(axis=1) / (on.sum(axis=1) + 1e-9)
    return np.maximum(overall, between[:, 1:].sum(axis=1) / (weaker.sum(axis=1) + 1))
