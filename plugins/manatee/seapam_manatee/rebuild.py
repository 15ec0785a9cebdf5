"""`pam manatee rebuild-starter`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from numpy.random import Generator

import seapam
from seapam import Floats, Progress, StarterPlan, Study, UsageError
from seapam import synthesis as syn
from seapam_manatee.lookalikes import whistle_along

_PLAN = StarterPlan(
    steps=8100,
    false_alarms_per_hour=5,
    summary=(
        "The manatee starter model. It learned from simulated calls and 14 distinct real ones,"
        " mixed into real sea noise from places with no manatees."
    ),
    credits={
        "Manatee calls: University of Florida course data (GitHub liuzexi256)": "no terms stated",
        "Manatee calls: GitHub AlexWills37, ra-mss (EDI edi.2108.1) and faraayan; their times"
        " are model-labelled": "no terms stated, or repository MIT",
        "Sea noise: SanctSound, NOAA and US Navy": "repository MIT",
        "Vessels: DeepShip (GitHub irfankamboh)": "no terms stated",
        "Humpback song: US National Park Service": "public domain",
        "Aircraft: GitHub DombroskiJulia/ManateeAirplaneNoise": "no terms stated",
        "Dolphin whistle contours: DOLPHINFREE (GitHub Loic-lhf/SIGWI)": "MIT",
    },
    never_tested=(
        "long recordings from rivers, springs or other manatee habitat",
        "Amazonian and African manatees, or dugongs",
        "birds, frogs, insects and freshwater fish",
        "real calls recorded at under 44.1 kHz",
    ),
)
_CONTOURS = "whistle-contours.csv.gz"
_CONTOUR_STEP_S = 0.01


def rebuild_starter(
    *,
    data: Annotated[Path, "The training corpus: see the plugin's README."],
    output: Annotated[Path, "The model folder to write."],
    steps: Annotated[int, "Training steps on simulated audio."] = _PLAN.steps,
    progress: Progress = seapam.silent,
) -> str:
    """Train the starter model afresh, and measure it on sites left out."""
    if steps < 1:
        raise UsageError(f"Training needs at least 1 step, not {steps}.")
    study = _with_real_whistles(seapam.load_plugins().study("manatee"), data / _CONTOURS)
    card = seapam.build_starter(study, replace(_PLAN, steps=steps), data, output, progress)
    return f"Wrote {output}, with a threshold of {card['threshold']}."


def _with_real_whistles(study: Study, path: Path) -> Study:
    import pandas as pd

    whistles = pd.read_csv(path).groupby("whistle")["frequency_hz"]
    contours = [points.to_numpy(float) for _, points in whistles if len(points) >= 8]
    lookalikes = dict(study.simulator.lookalikes)
    lookalikes[partial(_traced_whistle, contours)] = 4
    return replace(study, simulator=replace(study.simulator, lookalikes=lookalikes))


def _traced_whistle(contours: list[Floats], rng: Generator, rate_hz: int) -> Floats:
    contour_hz = contours[rng.integers(len(contours))] * rng.uniform(0.7, 1.15)
    samples = int(len(contour_hz) * _CONTOUR_STEP_S * rate_hz * rng.uniform(0.7, 1.4))
    return whistle_along(rng, syn.stretch(contour_hz, samples), rate_hz)
