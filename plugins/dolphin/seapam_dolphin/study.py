"""The dolphin study, with its `default` recipe and its simulator."""

from pathlib import Path

from seapam import (
    Command,
    ExcessSpectrogram,
    ParsCodes,
    Recipe,
    Simulator,
    Study,
    Training,
    deferred,
    hookimpl,
)
from seapam.tools.sounds import augmentation
from seapam_dolphin.calls import CALLS, LABELS, inflections
from seapam_dolphin.lookalikes import ELSEWHERE, LOOKALIKES
from seapam_dolphin.paper.recipes import RECIPES, experiments
from seapam_dolphin.starter_training.scenes import add_whistles
from seapam_dolphin.tracing.tracer import Tracer

LOWEST_RATE_HZ = 32_000  # below it, much of most whistles is out of reach

SIMULATOR = Simulator(
    CALLS,
    LOOKALIKES,
    rate_hz=96_000,
    calls_per_minute=20,
    elsewhere=ELSEWHERE,
)

DEFAULT = Recipe(
    name="default",
    featuriser=ExcessSpectrogram(
        rate_hz=48_000, window=512, hop=400, low_hz=750, high_hz=23_250, chunks_before=40
    ),
    network=Tracer(),
    training=Training(example_s=4, batch_size=8, learning_rate=4e-3, hard_share=0.15),
    augmentations=(augmentation.add_lookalikes(SIMULATOR), augmentation.add_noise, add_whistles),
)

DOLPHIN = Study(
    name="dolphin",
    summary="Dolphin whistles: found, traced and typed by shape",
    labels=LABELS,
    longest_call_s=4,
    window_s=0.75,
    band_hz=(2000, 22_000),
    min_rate_hz=LOWEST_RATE_HZ,
    recipes=(DEFAULT, *RECIPES),
    simulator=SIMULATOR,
    starter=Path(__file__).parent / "starter",
    pars=ParsCodes("UNDO", "OD_WHIS"),
    experiments=experiments(DEFAULT),
    contour_measures={"inflections": inflections},
)


@hookimpl
def seapam_studies() -> list[Study]:
    return [DOLPHIN]


@hookimpl
def seapam_commands() -> list[Command]:
    return [
        Command(
            "dolphin rebuild-starter",
            deferred("seapam_dolphin.starter_training.rebuild:rebuild_starter"),
        )
    ]
