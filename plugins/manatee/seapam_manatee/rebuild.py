"""`pam manatee rebuild-starter`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from numpy.random import Generator

from seapam import Floats, Training
from seapam.tools.sounds import sea_sounds, synthesis
from seapam.tools.starters import (
    CorpusRecording,
    Mixer,
    Mixing,
    Round,
    StarterJob,
    StarterPlan,
    corpus_file,
    rebuild_command,
)

_CONTOURS = "whistle-contours.csv.gz"
_CONTOUR_STEP_S = 0.01


def _scenes(job: StarterJob, recordings: Sequence[CorpusRecording]) -> Mixer:
    """The host's scenes, with real dolphins' contours among the look-alikes."""
    import pandas as pd

    whistles = pd.read_csv(corpus_file(job.data, _CONTOURS)).groupby("whistle")["frequency_hz"]
    contours = [points.to_numpy(float) for _, points in whistles if len(points) >= 8]
    lookalikes = dict(job.study.required_simulator().lookalikes)
    lookalikes[partial(_traced_whistle, contours)] = 4
    simulator = replace(job.study.required_simulator(), lookalikes=lookalikes)
    return Mixing(simulator=simulator).scenes(job, recordings)


def _traced_whistle(contours: list[Floats], rng: Generator, rate_hz: int) -> Floats:
    contour_hz = contours[rng.integers(len(contours))] * rng.uniform(0.7, 1.15)
    samples = int(len(contour_hz) * _CONTOUR_STEP_S * rate_hz * rng.uniform(0.7, 1.4))
    return sea_sounds.whistle_along(rng, synthesis.stretch(contour_hz, samples), rate_hz)


PLAN = StarterPlan(
    steps=8100,
    training=Training(example_s=6, batch_size=9, learning_rate=4e-3),
    rounds=(Round(_scenes), Round(_scenes, steps_share=1 / 3, rate_scale=0.5)),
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
    left_out_caveat="The simulated look-alikes were chosen with these recordings in view.",
    never_tested=(
        "long recordings from rivers, springs or other manatee habitat",
        "Amazonian and African manatees, or dugongs",
        "birds, frogs, insects and freshwater fish",
        "real calls recorded at under 44.1 kHz",
    ),
)

rebuild_starter = rebuild_command("manatee", PLAN)
