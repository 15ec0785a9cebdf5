"""The contract of a study's simulator."""

import numpy as np

from seapam.arrays import Floats
from seapam.study import Study, Synthesiser
from seapam.testing.findings import Part
from seapam.training.simulate import simulated_scene

_DRAWS, _FEWEST_DRAWS = 16, 4  # in all, and of each label
_LEAST_IN_BAND = 0.2  # of the energy of the median call: overtones may well lie above the band


def check_simulator(study: Study) -> None:
    """At its own rate, for `pam simulate`, and at the default recipe's, for training."""
    simulator = study.simulator
    rates_hz = dict.fromkeys((simulator.rate_hz, study.recipe().featuriser.rate_hz))
    if not simulator.scene:
        for label, make in simulator.calls.items():
            for rate_hz in rates_hz:
                _check_calls(Part(f"The simulated call {label!r}"), study, make, rate_hz)
        for make in simulator.lookalikes:
            _sound(
                Part(f"The look-alike {getattr(make, '__name__', make)}"), make, min(rates_hz), 0
            )
    part = Part(f"The {study.name} simulator")
    with part.surviving("to make a recording"):
        scene = simulated_scene(np.random.default_rng(0), study, max(4, 2.5 * study.longest_call_s))
    part.require(
        np.isfinite(scene.samples).all() and scene.samples.any() and scene.marks,
        "makes a recording that is silent, is not finite or has no marks",
        "Check its sounds",
    )


def _check_calls(part: Part, study: Study, make: Synthesiser, rate_hz: int) -> None:
    draws = max(_DRAWS // len(study.simulator.calls), _FEWEST_DRAWS)
    calls = [_sound(part, make, rate_hz, seed) for seed in range(draws)]
    part.require(
        np.array_equal(calls[0], _sound(part, make, rate_hz, 0)),
        "differs when it is made twice with one seed",
        "Draw every random number from the `rng` that it is given",
    )
    part.require(
        any(not np.array_equal(calls[0], call) for call in calls),
        "is the same every time, so a model would learn only that one call",
        "Vary its pitch and length with `rng`",
    )
    longest_s = max(map(len, calls)) / rate_hz
    part.require(
        longest_s <= study.longest_call_s,
        f"lasts {longest_s:.3g} s at {rate_hz} Hz, but longest_call_s is {study.longest_call_s}",
        "Raise longest_call_s, or shorten the call. Its number of samples must follow rate_hz",
    )
    shares, (low_hz, high_hz) = [], study.band_hz
    for call in calls:
        power, hz = np.abs(np.fft.rfft(call)) ** 2, np.fft.rfftfreq(len(call), 1 / rate_hz)
        shares.append(power[(low_hz <= hz) & (hz <= high_hz)].sum() / power.sum())
    part.require(
        np.median(shares) >= _LEAST_IN_BAND,
        f"has only {np.median(shares):.0%} of its energy in the band {study.band_hz} Hz",
        "Move the call or band_hz. Frequencies are in Hz, whatever rate_hz is",
    )


def _sound(part: Part, make: Synthesiser, rate_hz: int, seed: int) -> Floats:
    with part.surviving(
        f"at {rate_hz} Hz", "It is called with a NumPy Generator and a sample rate"
    ):
        sound = make(np.random.default_rng(seed), rate_hz)
    part.require(
        isinstance(sound, np.ndarray) and sound.ndim == 1 and sound.dtype.kind == "f",
        "is not a NumPy array of floats with one dimension",
        "Return the samples alone",
    )
    part.require(
        np.isfinite(sound).all() and sound.any(),
        f"is empty, silent or not finite at {rate_hz} Hz",
        "Check its envelope, and that its pitch is below half the sample rate",
    )
    return sound
