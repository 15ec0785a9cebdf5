"""The manatee study."""

from pathlib import Path

from seapam import (
    CallFinder,
    Command,
    ExcessSpectrogram,
    Experiment,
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
from seapam_manatee.calls import call
from seapam_manatee.counting.command import count_command
from seapam_manatee.counting.exhibit import count_exhibits
from seapam_manatee.lookalikes import ELSEWHERE, LOOKALIKES
from seapam_manatee.paper import recipes as paper
from seapam_manatee.rebuild import rebuild_starter

SIMULATOR = Simulator(
    {"manatee": call},
    LOOKALIKES,
    rate_hz=48_000,
    calls_per_minute=15,
    elsewhere=ELSEWHERE,
    harmonic=True,
)

DEFAULT = Recipe(
    name="default",
    featuriser=ExcessSpectrogram(rate_hz=32_000, window=512, hop=400, low_hz=500, high_hz=14_500),
    network=CallFinder(),
    training=Training(example_s=6, batch_size=9, learning_rate=4e-3, hard_share=0.15),
    augmentations=(
        augmentation.add_lookalikes(SIMULATOR),
        augmentation.add_noise,
        augmentation.add_echoes,
        augmentation.change_speed,
    ),
)

MANATEE = Study(
    name="manatee",
    summary="Manatee calls: squeaks, chirps and squeals",
    labels=("manatee",),
    longest_call_s=2,
    window_s=1,
    band_hz=(500, 14_500),
    min_rate_hz=16_000,  # below it, most calls keep only their fundamental
    recipes=(DEFAULT, *paper.RECIPES),
    simulator=SIMULATOR,
    starter=Path(__file__).parent / "starter",
    exhibits=count_exhibits,
    pars=ParsCodes("MANA"),
    experiments=(
        Experiment("paper", "The paper's networks and ours", (DEFAULT, *paper.RECIPES), folds=10),
        Experiment("search", "The paper's search over the CNN's shape", paper.SEARCH),
    ),
)


@hookimpl
def seapam_studies() -> list[Study]:
    return [MANATEE]


@hookimpl
def seapam_featurisers() -> list[type[Featuriser]]:
    return paper.FEATURISERS


@hookimpl
def seapam_models() -> list[type[Network]]:
    return paper.NETWORKS


@hookimpl
def seapam_commands() -> list[Command]:
    return [
        Command("manatee count", count_command),
        Command("manatee rebuild-starter", rebuild_starter),
    ]
