"""Trying a study's own sounds. A scene takes a bad one in silence, and labels it all the same."""

from pathlib import Path
from traceback import extract_tb

import numpy as np

from seapam.arrays import Floats
from seapam.plugins.declarations import BadDeclaration
from seapam.study import Study, Synthesiser

_DRAWS, _FEWEST_DRAWS = 16, 4  # in all, and of each label
_LEAST_IN_BAND = 0.2  # of the energy of the median call: overtones may well lie above the band


def tried_calls(study: Study, label: str, rate_hz: int) -> list[Floats]:
    """A call for each seed from 0. Refuses those that the study could not find."""
    title, made_by = f"The simulated call {label!r}", study.simulator.calls
    draws = max(_DRAWS // len(made_by), _FEWEST_DRAWS)
    calls = [_sound(title, made_by[label], rate_hz, seed) for seed in range(draws)]
    if (longest_s := max(map(len, calls)) / rate_hz) > study.longest_call_s:
        raise BadDeclaration(
            f"{title} lasts {longest_s:.3g} s at {rate_hz} Hz, but longest_call_s is"
            f" {study.longest_call_s}. Raise longest_call_s, or shorten the call. Its number of"
            " samples must follow rate_hz."
        )
    shares, (low_hz, high_hz) = [], study.band_hz
    for call in calls:
        power, hz = np.abs(np.fft.rfft(call)) ** 2, np.fft.rfftfreq(len(call), 1 / rate_hz)
        shares.append(power[(low_hz <= hz) & (hz <= high_hz)].sum() / power.sum())
    if (share := np.median(shares)) < _LEAST_IN_BAND:
        raise BadDeclaration(
            f"{title} has only {share:.0%} of its energy in the band {study.band_hz} Hz. Move the"
            " call or band_hz. Frequencies are in Hz, whatever rate_hz is."
        )
    return calls


def try_lookalikes(study: Study, rate_hz: int) -> None:
    for make in study.simulator.lookalikes:
        _sound(f"The look-alike {getattr(make, '__name__', make)}", make, rate_hz, 0)


def _sound(title: str, make: Synthesiser, rate_hz: int, seed: int) -> Floats:
    try:
        sound: object = make(np.random.default_rng(seed), rate_hz)
    except Exception as error:
        step = "It is called with a NumPy Generator and a sample rate"
        if inside := extract_tb(error.__traceback__)[1:]:
            step = f"Correct line {inside[0].lineno} of {Path(inside[0].filename).name}"
        cause = f"{type(error).__name__}: {error}".rstrip(". ")
        raise BadDeclaration(f"{title} fails at {rate_hz} Hz: {cause}. {step}.") from error
    if not (isinstance(sound, np.ndarray) and sound.ndim == 1 and sound.dtype.kind == "f"):
        raise BadDeclaration(
            f"{title} is not a NumPy array of floats with one dimension, but {_kind(sound)}."
            " Return only one channel's samples, as floats."
        )
    if not (np.isfinite(sound).all() and sound.any()):
        raise BadDeclaration(
            f"{title} is empty, silent or not finite at {rate_hz} Hz. Check its envelope, and that"
            " its pitch is below half the sample rate."
        )
    return sound


def _kind(sound: object) -> str:
    if isinstance(sound, np.ndarray):
        return f"{sound.dtype} of shape {sound.shape}"
    return "None" if sound is None else f"of type {type(sound).__name__}"
