"""The bowhead study."""

from pathlib import Path

from seapam import (
    CallFinder,
    Command,
    ExcessSpectrogram,
    Featuriser,
    Network,
    ParsCodes,
    Recipe,
    Study,
    Training,
    Unproven,
    augmentation,
    hookimpl,
    shipped_weights,
)
from seapam_bowhead.commands import COMMANDS
from seapam_bowhead.control import CONTROL
from seapam_bowhead.exhibits import exhibits
from seapam_bowhead.paper import recipes as paper
from seapam_bowhead.rebuild import SIMULATOR, rebuild_starter, rebuild_weights

DEFAULT = Recipe(
    name="default",
    featuriser=ExcessSpectrogram(
        rate_hz=7200,
        window=600,
        hop=300,
        low_hz=35,
        high_hz=3170,
        merge_above_hz=528,
        chunks_before=33,  # 11 s, so that the longest units do not become background
        chunks_after=0,
        chunks_per_update=3,
    ),
    network=CallFinder(
        channels=(24, 48, 48, 48),
        width=80,
        dilations=(1, 2, 4),
        past_dilations=(5, 12, 24),  # a bearded seal's last moan is known by the trill before it
        last_steps=7,
        silent_steps=8,
    ),
    training=Training(
        example_s=16,
        batch_size=16,
        learning_rate=1e-3,
        epochs=5,
        patience=None,
        hard_share=0.15,
        fewest_examples=1000,
        augmented_s=10_000,
        even_recordings=True,
    ),
    augmentations=(
        augmentation.add_songs(SIMULATOR, least_db=16),  # a faint sound is for the labels to judge
        augmentation.add_far_lookalikes(SIMULATOR),
        augmentation.add_noise,
        augmentation.change_speed,
    ),
    pretrained=shipped_weights(Path(__file__).with_name("simulated.safetensors")),
)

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
    exhibits=exhibits,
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
def seapam_featurisers() -> list[type[Featuriser]]:
    return paper.FEATURISERS


@hookimpl
def seapam_models() -> list[type[Network]]:
    return paper.NETWORKS


@hookimpl
def seapam_commands() -> list[Command]:
    return [
        *COMMANDS,
        Command("bowhead rebuild-starter", rebuild_starter),
        Command("bowhead rebuild-weights", rebuild_weights),
    ]
