"""The humpback study."""

from pathlib import Path

from seapam import (
    Command,
    ParsCodes,
    Study,
    deferred,
    hookimpl,
)
from seapam_humpback.paper import recipes as paper
from seapam_humpback.recipe import DEFAULT, SIMULATOR

HUMPBACK = Study(
    name="humpback",
    summary="Humpback whales: song units and social calls",
    labels=("humpback",),
    longest_call_s=8,
    window_s=6,
    band_hz=(35, 2530),
    min_rate_hz=2000,
    recipes=(DEFAULT, *paper.RECIPES),
    simulator=SIMULATOR,
    starter=Path(__file__).parent / "starter",
    pars=ParsCodes("HUWH", "HUWH_MIX"),
    experiments=paper.experiments(DEFAULT),
)


@hookimpl
def seapam_studies() -> list[Study]:
    return [HUMPBACK]


@hookimpl
def seapam_commands() -> list[Command]:
    return [
        Command("humpback rebuild-starter", deferred("seapam_humpback.rebuild:rebuild_starter")),
        Command("humpback rebuild-weights", deferred("seapam_humpback.rebuild:rebuild_weights")),
    ]
