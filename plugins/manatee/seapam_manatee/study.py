"""The manatee study."""

from pathlib import Path

from seapam import (
    CallFinder,
    Command,
    ExcessSpectrogram,
    Recipe,
    Simulator,
    Study,
    Training,
    hookimpl,
)
from seapam_manatee.calls import call
from seapam_manatee.lookalikes import LOOKALIKES
from seapam_manatee.rebuild import rebuild_starter

DEFAULT = Recipe(
    name="default",
    featuriser=ExcessSpectrogram(rate_hz=32_000, window=512, hop=400, low_hz=500, high_hz=14_500),
    network=CallFinder(),
    training=Training(example_s=6, batch_size=9, learning_rate=4e-3),
)

MANATEE = Study(
    name="manatee",
    summary="Manatee calls: squeaks, chirps and squeals",
    labels=("manatee",),
    longest_call_s=2,
    window_s=1,
    band_hz=(500, 14_500),
    min_rate_hz=16_000,  # below it, most calls keep only their fundamental
    recipes=(DEFAULT,),
    simulator=Simulator({"manatee": call}, LOOKALIKES, rate_hz=48_000, calls_per_minute=15),
    starter=Path(__file__).parent / "starter",
)


@hookimpl
def seapam_studies() -> list[Study]:
    return [MANATEE]


@hookimpl
def seapam_commands() -> list[Command]:
    return [Command("manatee rebuild-starter", rebuild_starter)]
