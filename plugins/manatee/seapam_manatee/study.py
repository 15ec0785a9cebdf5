"""The manatee study."""

from pathlib import Path

from seapam import (
    CallFinder,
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
from seapam_manatee.calls import call
from seapam_manatee.lookalikes import ELSEWHERE, LOOKALIKES
from seapam_manatee.paper.recipes import RECIPES, experiments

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
    training=Training(
        example_s=6,
        batch_size=8,
        learning_rate=4e-3,
        hard_share=0.15,
        brief_example_s=2,
        threshold_slack=2.5,
    ),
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
    recipes=(DEFAULT, *RECIPES),
    simulator=SIMULATOR,
    starter=Path(__file__).parent / "starter",
    exhibits=deferred("seapam_manatee.counting.exhibit:count_exhibits"),
    pars=ParsCodes("MANA"),
    experiments=experiments(DEFAULT),
)


@hookimpl
def seapam_studies() -> list[Study]:
    return [MANATEE]


@hookimpl
def seapam_commands() -> list[Command]:
    return [
        Command("manatee count", deferred("seapam_manatee.counting.command:count_command")),
        Command("manatee rebuild-starter", deferred("seapam_manatee.rebuild:rebuild_starter")),
    ]
