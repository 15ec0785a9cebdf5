"""The `default` recipe, and the simulator that it learns from."""

from seapam import CallFinder, ExcessSpectrogram, Recipe, Simulator, Training
from seapam.tools.sounds import augmentation
from seapam_manatee.calls import call
from seapam_manatee.lookalikes import ELSEWHERE, LOOKALIKES

SIMULATOR = Simulator(
    {"manatee": call},
    LOOKALIKES,
    rate_hz=48_000,
    calls_per_minute=15,
    elsewhere=ELSEWHERE,
    harmonic=True,
)

DEFAULT = Recipe(
    name="default",
    featuriser=ExcessSpectrogram(rate_hz=32_000, window=512, hop=400, low_hz=500, high_hz=14_500),
    network=CallFinder(),
    training=Training(
        example_s=6,
        batch_size=8,
        learning_rate=4e-3,
        hard_share=0.15,
        brief_example_s=2,
        threshold_slack=2.5,
    ),
    augmentations=(
        augmentation.add_lookalikes(SIMULATOR),
        augmentation.add_noise,
        augmentation.add_echoes,
        augmentation.change_speed,
    ),
)
