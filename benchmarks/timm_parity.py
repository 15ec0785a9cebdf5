"""Compare our VGGs' convolutional features with timm's, on the same weights and images.

timm gets an environment of its own. VGG-16 has its ImageNet weights, and VGG-19 random ones.
"""

import argparse
import sys
import tempfile
import venv
from pathlib import Path

import numpy as np
from measuring import measure

import seapam
from seapam_manatee.paper.front_end import PaperImages

TOLERANCE = 1e-4


def timm_python(folder: Path) -> Path:
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    measure([python, "-m", "pip", "install", "timm"])
    return python


def some_images() -> np.ndarray:
    """Two of random pixels, and two that the manatee paper's front end made of a sweep in noise."""
    rng, featuriser = np.random.default_rng(0), PaperImages()
    time_s = np.arange(2 * featuriser.rate_hz) / featuriser.rate_hz
    sound = np.sin(2 * np.pi * (3000 + 500 * time_s) * time_s) + rng.normal(0, 0.1, len(time_s))
    spectrograms = featuriser(seapam.Block.of(sound, featuriser.rate_hz))
    return np.concatenate([rng.random(spectrograms.shape, np.float32), spectrograms])


def compare(python: Path, depth: int, random: bool, folder: Path) -> float:
    images, pretrained = some_images(), seapam.imagenet_vgg(depth)
    np.save(folder / "images.npy", images)
    script, name = Path(__file__).with_name("timm_vgg.py"), pretrained.name.removeprefix("timm/")
    measure([python, script, name, folder, *(["--random"] if random else [])])
    theirs = np.load(folder / "features.npy")

    module = seapam.Vgg(depth).build(images.shape[1:], labels=1, seed=0)
    pretrained.load_into(module, folder if random else None)
    difference = float(np.abs(module.body(images) - theirs).max())
    print(
        f"VGG-{depth}, {'random' if random else 'ImageNet'} weights: "
        f"largest difference {difference:.1e}, in features of up to {theirs.max():.1f}"
    )
    return difference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", type=Path, help="one with timm; default: made under build/")
    python = parser.parse_args().python or timm_python(Path("build/benchmarks/timm"))
    with tempfile.TemporaryDirectory() as folder:
        worst = max(compare(python, depth, depth == 19, Path(folder)) for depth in (16, 19))
    if not worst <= TOLERANCE:
        sys.exit(f"The difference is over {TOLERANCE}.")


if __name__ == "__main__":
    main()
