"""The `default` recipe, and the simulator that it learns from."""

from pathlib import Path

from seapam import (
    CallFinder,
    ExcessSpectrogram,
    Recipe,
    Simulator,
    Training,
)
from seapam.tools.networks import shipped_weights
from seapam.tools.sounds import augmentation
from seapam_humpback.calls import call
from seapam_humpback.lookalikes import LOOKALIKES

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
