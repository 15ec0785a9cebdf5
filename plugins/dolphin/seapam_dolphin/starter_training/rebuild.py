"""`pam dolphin rebuild-starter`."""

from functools import partial

from numpy.random import Generator

from seapam import Floats, Training
from seapam.tools.starters import Round, StarterJob, StarterPlan, rebuild_command
from seapam_dolphin.calls import whistle
from seapam_dolphin.starter_training.corpus import load_contours, load_recordings
from seapam_dolphin.starter_training.mixing import WhistleMixer

_TEST_WHISTLES = 100


def _test_whistles(job: StarterJob, rng: Generator) -> list[Floats]:
    """Whistles along real contours, of days that training leaves out."""
    contours = [traced for traced in load_contours(job.data) if traced.split == "test"]
    chosen = (contours[index] for index in rng.permutation(len(contours))[:_TEST_WHISTLES])
    rate_hz = job.recipe.featuriser.rate_hz
    return [whistle(rng, traced.contour_hz, traced.duration_s, rate_hz) for traced in chosen]


PLAN = StarterPlan(
    steps=3600,
    training=Training(example_s=4, batch_size=12, learning_rate=7e-3),
    rounds=(
        Round(WhistleMixer),
        Round(WhistleMixer, steps_share=1 / 3, rate_scale=0.5),
        Round(partial(WhistleMixer, borderline=True), steps_share=3 / 8, rate_scale=0.4),
    ),
    load=load_recordings,
    least_threshold=0.8,  # the noise is short, and has few of the sounds that fool it
    false_alarms_per_hour=10,
    test_calls=_test_whistles,
    summary=(
        "The dolphin starter model. It learned from synthesised whistles, along real contours and"
        " simulated ones, mixed into real sea noise. Types are given to its traces by rule."
    ),
    credits={
        "Whistle contours: DOLPHINFREE (GitHub Loic-lhf/SIGWI)": "MIT",
        "Sea noise and humpback song: SanctSound, NOAA and US Navy": "repository MIT",
        "Vessels: DeepShip (GitHub irfankamboh)": "no terms stated",
        "Humpback song: US National Park Service": "public domain",
        "Aircraft: GitHub DombroskiJulia/ManateeAirplaneNoise": "no terms stated",
        "Manatee calls: GitHub liuzexi256, AlexWills37 and ra-mss": "no terms stated, or MIT",
    },
    left_out_caveat=(
        "The simulated calls are synthesised from real contours of days left out. The weights of"
        " the score were chosen with some of these recordings in view."
    ),
    never_tested=(
        "types and traces of real whistles against a person's",
        "the share of single real whistles that is found, as no recording has complete labels",
        "long recordings from places without dolphins",
        "belugas, narwhals, river dolphins, birds and tape recordings",
        "fundamentals below 2 kHz or above 22 kHz",
    ),
)

rebuild_starter = rebuild_command("dolphin", PLAN)
