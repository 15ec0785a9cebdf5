import numpy as np
import pytest

TINY = """
from dataclasses import replace
from seapam import *
from seapam.tools.sounds import augmentation
from seapam_manatee.study import MANATEE

SMALL = Recipe(
    "small",
    ExcessSpectrogram(16_000, 256, 200, 1500, 6500),
    CallFinder(channels=(4, 4, 4, 4), width=16, dilations=(1, 2), past_dilations=()),
    Training(example_s=2, batch_size=16, learning_rate=0.02, epochs=5, hard_share=0.15),
    augmentations=(augmentation.change_speed,),
)
WIDER = replace(SMALL, name="wider", network=replace(SMALL.network, width=24))

@hookimpl
def seapam_studies():
    grid = Experiment("sizes", "Two sizes", (SMALL, WIDER), folds=3)
    return [replace(MANATEE, name="tiny", band_hz=(1000, 7000), recipes=(SMALL,), experiments=(grid,))]
"""  # noqa: E501


@pytest.fixture
def tiny(install_plugin):
    """A study whose network trains in seconds."""
    install_plugin("tiny", TINY)


@pytest.fixture
def site(tmp_path, save, sea):
    """Writes recordings with a squeak every 2 s, and an Audacity table beside each."""

    def write(folder, files=4, calls=5, seed=0, unmarked=()):
        for index in range(files):
            starts_s = 0.5 + 2 * np.arange(calls) + 0.13 * index
            samples = sea(2 * calls + 2, starts_s, 16_000, seed=seed + index)
            table = save(f"{folder}/{index}.wav", samples, 16_000).with_suffix(".txt")
            marked = [s for n, s in enumerate(starts_s) if (index, n) not in unmarked]
            table.write_text("".join(f"{s:.2f}\t{s + 0.3:.2f}\tmanatee\n" for s in marked))
        return tmp_path / folder

    return write
