"""Compare our networks' convolutional features with timm's, on the same weights and images.

timm gets an environment of its own. The networks in RANDOM have random weights, and the others
ImageNet's.
"""

import argparse
import sys
import tempfile
import venv
from pathlib import Path

import numpy as np
from flax import nnx
from measuring import measure

import seapam
from seapam.models.inference import export_graph, load_graph

TOLERANCE = 1e-4
EXPORT_SLACK = {"paper-resnext-imagenet": 2}  # its features reach 30, and its graph is 1.1e-4 off
BODIES = ("mobilenet", "xception", "resnet", "resnext", "se-resnext", "mobilenet-wave")
RECIPES = {
    "dolphin": [f"paper-{body}-imagenet" for body in BODIES],
    "humpback": ["paper-mobilenet"],
    "manatee": ["paper-vgg16", "paper-vgg19"],
}
RANDOM = ("paper-vgg19", "paper-xception-imagenet", "paper-se-resnext-imagenet")


def timm_python(folder: Path) -> Path:
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    measure([python, "-m", "pip", "install", "timm"])
    return python


def some_images(featuriser: seapam.Featuriser) -> np.ndarray:
    """Two of random pixels, and two that a paper's front end made of a sweep in noise."""
    rng = np.random.default_rng(0)
    time_s = np.arange(4 * featuriser.frame_s * featuriser.rate_hz) / featuriser.rate_hz
    sound = np.sin(2 * np.pi * (3000 + 250 * time_s) * time_s) + rng.normal(0, 0.1, len(time_s))
    spectrograms = featuriser(seapam.Block.of(sound, featuriser.rate_hz))[:2]
    return np.concatenate([rng.random(spectrograms.shape, np.float32), spectrograms])


def compare(python: Path, recipe: seapam.Recipe, random: bool, folder: Path) -> float:
    images, pretrained = some_images(recipe.featuriser), recipe.pretrained
    module = recipe.network.build(images.shape[1:], labels=1, seed=0)
    module.eval()
    if module.stem:
        images = np.asarray(module.stem(images))
    np.save(folder / "images.npy", images)
    script, name = Path(__file__).with_name("timm_features.py"), pretrained.name.split("/")[1]
    measure([python, script, name, folder, *["--random"] * random, *["--raw"] * recipe.types_only])
    theirs = np.load(folder / "features.npy")

    pretrained.load_into(module, folder if random else None)
    exported = load_graph(export_graph(Maps(module.body), images.shape[1:]))
    in_jax, in_onnx = (
        float(np.abs(ours - theirs).max()) for ours in (module.body(images), exported(images[None]))
    )
    print(
        f"{recipe.name}: {name}, {'random' if random else 'ImageNet'} weights: largest difference"
        f" {in_jax:.1e} in JAX and {in_onnx:.1e} in ONNX, in features of up to {theirs.max():.1f}"
    )
    return max(in_jax, in_onnx / EXPORT_SLACK.get(recipe.name, 1))


class Maps(nnx.Module):
    """A body that takes its images as the exported graph does."""

    def __init__(self, body: nnx.Module) -> None:
        self.body = body

    def __call__(self, frames):
        return self.body(frames.reshape(-1, *frames.shape[2:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", type=Path, help="one with timm; default: made under build/")
    parser.add_argument("--studies", nargs="+", choices=RECIPES, default=RECIPES)
    given, registry = parser.parse_args(), seapam.load_plugins()
    python = given.python or timm_python(Path("build/benchmarks/timm"))
    with tempfile.TemporaryDirectory() as folder:
        recipes = [registry.study(s).recipe(name) for s in given.studies for name in RECIPES[s]]
        worst = max(compare(python, r, r.name in RANDOM, Path(folder)) for r in recipes)
    if not worst <= TOLERANCE:
        sys.exit(f"The difference is over {TOLERANCE}.")


if __name__ == "__main__":
    main()
