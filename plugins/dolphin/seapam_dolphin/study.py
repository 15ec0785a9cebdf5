"""The dolphin study."""

from pathlib import Path

from seapam import (
    Command,
    ExcessSpectrogram,
    Featuriser,
    Network,
    ParsCodes,
    Recipe,
    Simulator,
    Study,
    Training,
    augmentation,
    hookimpl,
)
from seapam_dolphin.calls import CALLS
from seapam_dolphin.corpus import LOWEST_RATE_HZ
from seapam_dolphin.lookalikes import ELSEWHERE, LOOKALIKES
from seapam_dolphin.paper import recipes as paper
from seapam_dolphin.shapes import LABELS, inflections
from seapam_dolphin.teaching.rebuild import rebuild_starter
from seapam_dolphin.teaching.stage import add_whistles
from seapam_dolphin.tracing.tracer import Tracer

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
    recipes=(DEFAULT, *paper.RECIPES),
    simulator=SIMULATOR,
    starter=Path(__file__).parent / "starter",
    pars=ParsCodes("UNDO", "OD_WHIS"),
    experiments=paper.experiments(DEFAULT),
    contour_measures={"inflections": inflections},
)


@hookimpl
def seapam_studies() -> list[Study]:
    return [DOLPHIN]


@hookimpl
def seapam_featurisers() -> list[type[Featuriser]]:
    return paper.FEATURISERS


@hookimpl
def seapam_models() -> list[type[Network]]:
    return [Tracer, *paper.NETWORKS]


@hookimpl
def seapam_commands() -> list[Command]:
    return [Command("dolphin rebuild-starter", rebuild_starter)]
