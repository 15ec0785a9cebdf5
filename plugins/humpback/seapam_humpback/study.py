"""The humpback study."""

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
from seapam.tools.networks import shipped_weights
from seapam.tools.sounds import augmentation
from seapam_humpback.calls import LOOKALIKES, call
from seapam_humpback.paper.recipes import RECIPES, experiments

SIMULATOR = Simulator({"humpback": call}, LOOKALIKES, rate_hz=16_000, calls_per_minute=10)

DEFAULT = Recipe(
    name="default",
    featuriser=ExcessSpectrogram(
        rate_hz=6000,
        window=512,
        hop=250,
        low_hz=35,
        high_hz=2530,
        merge_above_hz=560,
        chunks_before=33,  # 11 s, so that the longest units do not become background
        chunks_after=0,
        chunks_per_update=3,
    ),
    network=CallFinder(
        channels=(32, 64, 48, 48),
        width=80,
        dilations=(1, 2, 3),
        past_dilations=(5, 12, 24),
        last_steps=7,
        silent_steps=8,
        peak_share=0.5,
    ),
    training=Training(
        example_s=16,
        batch_size=16,
        learning_rate=1e-3,
        epochs=8,
        patience=None,  # a few songs' validation loss says little about other waters
        hard_share=0.15,
        fewest_examples=1000,
        augmented_s=60_000,
        slowest_share=0.3,
        even_recordings=True,
    ),
    augmentations=(
        augmentation.add_songs(SIMULATOR),
        augmentation.add_far_lookalikes(SIMULATOR),
        augmentation.add_noise,
        augmentation.change_speed,
    ),
    pretrained=shipped_weights(Path(__file__).with_name("simulated.safetensors")),
)

HUMPBACK = Study(
    name="humpback",
    summary="Humpback whales: song units and social calls",
    labels=("humpback",),
    longest_call_s=8,
    window_s=6,
    band_hz=(35, 2530),
    min_rate_hz=2000,
    recipes=(DEFAULT, *RECIPES),
    simulator=SIMULATOR,
    starter=Path(__file__).parent / "starter",
    pars=ParsCodes("HUWH", "HUWH_MIX"),
    experiments=experiments(DEFAULT),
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
