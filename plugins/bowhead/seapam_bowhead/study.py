"""The bowhead study."""

from pathlib import Path

from seapam import (
    Command,
    ParsCodes,
    Study,
    Unproven,
    deferred,
    hookimpl,
)
from seapam_bowhead.control import CONTROL
from seapam_bowhead.paper import recipes as paper
from seapam_bowhead.recipe import DEFAULT, SIMULATOR

BOWHEAD = Study(
    name="bowhead",
    summary="Bowhead whales: calls and song units",
    labels=("bowhead",),
    longest_call_s=12,
    window_s=6,
    band_hz=(35, 3170),
    min_rate_hz=2000,
    recipes=(DEFAULT, *paper.RECIPES),
    simulator=SIMULATOR,
    starter=Path(__file__).parent / "starter",
    exhibits=deferred("seapam_bowhead.exhibits:exhibits"),
    pars=ParsCodes("BOWH", "BOWH_MIX"),
    queues=(CONTROL,),
    experiments=paper.experiments(DEFAULT),
    unproven=Unproven(
        label="bowhead_like",
        caveat=(
            "This model has never met a real bowhead, and cannot tell one from a humpback or a"
            " right whale. Its label is therefore bowhead_like, and presence is never more than"
            " possibly_detected. Confirm a call with `pam review RESULTS`, or teach it your own"
            " bowheads with `pam train bowhead --from starter`."
        ),
    ),
)


@hookimpl
def seapam_studies() -> list[Study]:
    return [BOWHEAD]


@hookimpl
def seapam_commands() -> list[Command]:
    return [
        Command("bowhead presence", deferred("seapam_bowhead.seasons.command:presence_command")),
        Command("bowhead songs", deferred("seapam_bowhead.songs.command:songs_command")),
        Command("bowhead ice", deferred("seapam_bowhead.ice.command:ice_command")),
        Command("bowhead rebuild-starter", deferred("seapam_bowhead.rebuild:rebuild_starter")),
        Command("bowhead rebuild-weights", deferred("seapam_bowhead.rebuild:rebuild_weights")),
    ]
