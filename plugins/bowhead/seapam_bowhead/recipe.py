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
from seapam_bowhead.calls import LOOKALIKES, call

SIMULATOR = Simulator({"bowhead": call}, LOOKALIKES, rate_hz=8000, calls_per_minute=6)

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
