"""The dolphin study."""

from pathlib import Path

from seapam import (
    CallFinder,
    ExcessSpectrogram,
    Featuriser,
    Network,
    Recipe,
    Simulator,
    Study,
    Training,
    augmentation,
    hookimpl,
    sea_sounds,
)
from seapam_dolphin.calls import CALLS
from seapam_dolphin.paper import recipes as paper
from seapam_dolphin.shapes import LABELS

SIMULATOR = Simulator(
    CALLS,
    {sea_sounds.click_train: 1, sea_sounds.noise_burst: 1, sea_sounds.knock: 1},
    rate_hz=96_000,
    calls_per_minute=20,
)

DEFAULT = Recipe(
    name="default",
    featuriser=ExcessSpectrogram(
        rate_hz=48_000, window=512, hop=400, low_hz=750, high_hz=23_250, chunks_before=40
    ),
    network=CallFinder(),
    training=Training(example_s=4, batch_size=8, learning_rate=4e-3, hard_share=0.15),
    augmentations=(augmentation.add_lookalikes(SIMULATOR), augmentation.add_noise),
)

DOLPHIN = Study(
    name="dolphin",
    summary="Dolphin whistles: found, traced and typed by shape",
    labels=LABELS,
    longest_call_s=4,
    window_s=0.75,
    band_hz=(2000, 22_000),
    min_rate_hz=32_000,  # below it, much of most whistles is out of reach
    recipes=(DEFAULT, *paper.RECIPES),
    simulator=SIMULATOR,
    starter=Path(__file__).parent / "starter",
    experiments=paper.experiments(DEFAULT),
)


@hookimpl
def seapam_studies() -> list[Study]:
    return [DOLPHIN]


@hookimpl
def seapam_featurisers() -> list[type[Featuriser]]:
    return paper.FEATURISERS


@hookimpl
def seapam_models() -> list[type[Network]]:
    return paper.NETWORKS
