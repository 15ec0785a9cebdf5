"""The humpback study."""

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
from seapam_humpback.calls import call
from seapam_humpback.paper import recipes as paper

SIMULATOR = Simulator(
    {"humpback": call},
    {sea_sounds.ping: 1, sea_sounds.whine: 1, sea_sounds.noise_burst: 1, sea_sounds.knock: 1},
    rate_hz=16_000,
    calls_per_minute=12,
)

DEFAULT = Recipe(
    name="default",
    featuriser=ExcessSpectrogram(
        rate_hz=4000,
        window=256,
        hop=100,
        low_hz=31,
        high_hz=1781,
        chunks_before=50,
        chunks_after=0,
    ),
    network=CallFinder(),
    training=Training(example_s=12, batch_size=9, learning_rate=4e-3, hard_share=0.15),
    augmentations=(
        augmentation.add_lookalikes(SIMULATOR),
        augmentation.add_noise,
        augmentation.add_echoes,
        augmentation.change_speed,
    ),
)

HUMPBACK = Study(
    name="humpback",
    summary="Humpback whales: song units and social calls",
    labels=("humpback",),
    longest_call_s=8,
    window_s=6,
    band_hz=(30, 1800),
    min_rate_hz=2000,
    recipes=(DEFAULT, *paper.RECIPES),
    simulator=SIMULATOR,
    starter=Path(__file__).parent / "starter",
    experiments=paper.experiments(DEFAULT),
)


@hookimpl
def seapam_studies() -> list[Study]:
    return [HUMPBACK]


@hookimpl
def seapam_featurisers() -> list[type[Featuriser]]:
    return paper.FEATURISERS


@hookimpl
def seapam_models() -> list[type[Network]]:
    return paper.NETWORKS
