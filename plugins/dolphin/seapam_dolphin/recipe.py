"""The `default` recipe, and the simulator that it learns from."""

from seapam import ExcessSpectrogram, Recipe, Simulator, Training
from seapam.tools.sounds import augmentation
from seapam_dolphin.calls import CALLS
from seapam_dolphin.lookalikes import ELSEWHERE, LOOKALIKES
from seapam_dolphin.starter_training.scenes import add_whistles
from seapam_dolphin.tracing.tracer import Tracer

LOWEST_RATE_HZ = 32_000  # below it, much of most whistles is out of reach

SIMULATOR = Simulator(
    CALLS,
    LOOKALIKES,
    rate_hz=96_000,
    calls_per_minute=20,
    elsewhere=ELSEWHERE,
)

DEFAULT = Recipe(
    name="default",
    featuriser=ExcessSpectrogram(
        rate_hz=48_000, window=512, hop=400, low_hz=750, high_hz=23_250, chunks_before=40
    ),
    network=Tracer(),
    training=Training(example_s=4, batch_size=8, learning_rate=4e-3, hard_share=0.15),
    augmentations=(augmentation.add_lookalikes(SIMULATOR), augmentation.add_noise, add_whistles),
)
