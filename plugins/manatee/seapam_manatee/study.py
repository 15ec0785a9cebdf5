"""The manatee study."""

from pathlib import Path

from seapam import (
    Command,
    ParsCodes,
    Study,
    deferred,
    hookimpl,
)
from seapam_manatee.paper import recipes as paper
from seapam_manatee.recipe import DEFAULT, SIMULATOR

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
    exhibits=deferred("seapam_manatee.counting.exhibit:count_exhibits"),
    pars=ParsCodes("MANA"),
    experiments=paper.experiments(DEFAULT),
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
