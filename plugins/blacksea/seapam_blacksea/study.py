"""The Black Sea study."""

from pathlib import Path

from seapam import Command, Meter, Study, deferred, hookimpl
from seapam_blacksea.features.featuriser import BAND_HZ, WINDOW_S
from seapam_blacksea.labels import SOUNDSCAPE, SOURCES
from seapam_blacksea.paper.recipes import RECIPES, experiments
from seapam_blacksea.recipe import DEFAULT
from seapam_blacksea.simulation.sounds import SIMULATOR

BLACKSEA = Study(
    name="blacksea",
    summary="Underwater noise: sound levels, what makes them, and unusual moments",
    labels=SOURCES,
    longest_call_s=WINDOW_S,
    window_s=WINDOW_S,
    band_hz=BAND_HZ,
    min_rate_hz=2000,
    recipes=(DEFAULT, *RECIPES),
    simulator=SIMULATOR,
    starter=Path(__file__).parent / "starter",
    experiments=experiments(DEFAULT),
    soundscape=SOUNDSCAPE,
    meter=Meter(
        deferred("seapam_blacksea.levels.gauge:level_request"),
        deferred("seapam_blacksea.levels.writer:open_level_writer"),
        {"sources.csv": deferred("seapam_blacksea.levels.by_source:write_table")},
    ),
    exhibits=deferred("seapam_blacksea.exhibits:exhibits"),
)


@hookimpl
def seapam_studies() -> list[Study]:
    return [BLACKSEA]


@hookimpl
def seapam_commands() -> list[Command]:
    return [
        Command(
            "blacksea anomalies", deferred("seapam_blacksea.anomalies.command:anomalies_command")
        ),
        Command(
            "blacksea rebuild-starter",
            deferred("seapam_blacksea.starter_training.rebuild:rebuild_starter"),
        ),
    ]
