"""The contract of a study's simulator."""

import numpy as np

from seapam.plugins.declarations import BadDeclaration
from seapam.study import Study
from seapam.testing.findings import BrokenContract, Part
from seapam.training.simulate import simulated_scene
from seapam.training.synthesisers import tried_calls, try_lookalikes


def check_simulator(study: Study) -> None:
    """At its own rate, for `pam simulate`, and at the default recipe's, for training."""
    simulator = study.simulator
    rates_hz = dict.fromkeys((simulator.rate_hz, study.recipe().featuriser.rate_hz))
    if not simulator.scene:
        try:
            for label in simulator.calls:
                for rate_hz in rates_hz:
                    _check_calls(study, label, rate_hz)
            try_lookalikes(study, min(rates_hz))
        except BadDeclaration as error:
            raise BrokenContract(str(error)) from error.__cause__
    part = Part(f"The {study.name} simulator")
    with part.surviving("to make a recording"):
        scene = simulated_scene(np.random.default_rng(0), study, max(4, 2.5 * study.longest_call_s))
    part.require(
        np.isfinite(scene.samples).all() and scene.samples.any() and scene.marks,
        "makes a recording that is silent, is not finite or has no marks",
        "Check its sounds",
    )


def _check_calls(study: Study, label: str, rate_hz: int) -> None:
    part, calls = Part(f"The simulated call {label!r}"), tried_calls(study, label, rate_hz)
    part.require(
        np.array_equal(calls[0], study.simulator.calls[label](np.random.default_rng(0), rate_hz)),
        "differs when it is made twice with one seed",
        "Draw every random number from the `rng` that it is given",
    )
    part.require(
        any(not np.array_equal(calls[0], call) for call in calls),
        "is the same every time, so a model would learn only that one call",
        "Vary its pitch and length with `rng`",
    )
