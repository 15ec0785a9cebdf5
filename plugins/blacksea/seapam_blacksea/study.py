"""The Black Sea study."""

from pathlib import Path

from seapam import (
    Command,
    Featuriser,
    Meter,
    Network,
    Recipe,
    Study,
    Training,
    hookimpl,
    shipped_weights,
)
from seapam_blacksea.anomalies.command import anomalies_command, anomaly_exhibits
from seapam_blacksea.labels import SOUNDSCAPE, SOURCES
from seapam_blacksea.levels.exhibits import level_exhibits
from seapam_blacksea.levels.gauge import order
from seapam_blacksea.levels.ledger import open_ledger
from seapam_blacksea.paper import recipes as paper
from seapam_blacksea.simulation.augmenting import add_wind, recolour
from seapam_blacksea.simulation.simulator import SIMULATOR
from seapam_blacksea.tagger import Tagger
from seapam_blacksea.teaching.rebuild import SIMULATED_FILE, rebuild_starter
from seapam_blacksea.traits.featuriser import BAND_HZ, WINDOW_S, Traits

_STARTER = Path(__file__).parent / "starter"

DEFAULT = Recipe(
    name="default",
    featuriser=Traits(),
    network=Tagger(),
    training=Training(
        example_s=WINDOW_S,
        batch_size=64,
        learning_rate=1e-3,
        optimiser="adamw",
        weight_decay=0.5,
        epochs=20,
        warm_up_epochs=1,
        fewest_examples=2000,
        even_recordings=True,
        threshold_by="window",
    ),
    augmentations=(recolour, add_wind),
    pretrained=shipped_weights(_STARTER / SIMULATED_FILE),
)

BLACKSEA = Study(
    name="blacksea",
    summary="Underwater noise: sound levels, what makes them, and unusual moments",
    labels=SOURCES,
    longest_call_s=WINDOW_S,
    window_s=WINDOW_S,
    band_hz=BAND_HZ,
    min_rate_hz=2000,
    recipes=(DEFAULT, *paper.RECIPES),
    simulator=SIMULATOR,
    starter=_STARTER,
    experiments=paper.experiments(DEFAULT),
    soundscape=SOUNDSCAPE,
    meter=Meter(order, open_ledger),
    exhibits=lambda results: [*level_exhibits(results), *anomaly_exhibits(results)],
)


@hookimpl
def seapam_studies() -> list[Study]:
    return [BLACKSEA]


@hookimpl
def seapam_featurisers() -> list[type[Featuriser]]:
    return [Traits, *paper.FEATURISERS]


@hookimpl
def seapam_models() -> list[type[Network]]:
    return [Tagger, *paper.NETWORKS]


@hookimpl
def seapam_commands() -> list[Command]:
    return [
        Command("blacksea anomalies", anomalies_command),
        Command("blacksea rebuild-starter", rebuild_starter),
    ]
