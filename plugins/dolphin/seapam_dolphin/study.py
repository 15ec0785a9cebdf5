"""The dolphin study."""

from pathlib import Path

from seapam import (
    Command,
    ParsCodes,
    Study,
    deferred,
    hookimpl,
)
from seapam_dolphin.calls import LABELS, inflections
from seapam_dolphin.paper.recipes import RECIPES, experiments
from seapam_dolphin.recipe import DEFAULT, LOWEST_RATE_HZ, SIMULATOR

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
