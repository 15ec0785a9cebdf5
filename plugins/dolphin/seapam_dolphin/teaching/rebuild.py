"""`pam dolphin rebuild-starter`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import seapam
from seapam import Progress, Step, Study, Training, UsageError
from seapam.tools import starters as parts
from seapam.tools.recordings import usable_cores
from seapam.tools.starters import Detector
from seapam_dolphin.corpus import Noise, Traced, load_contours, load_noise
from seapam_dolphin.teaching.card import make_card
from seapam_dolphin.teaching.mixing import Mixer

if TYPE_CHECKING:
    from flax import nnx


class _Spell(NamedTuple):
    steps_share: float
    learning_rate: float
    lessons_at: tuple[float, ...]  # when to look for its false alarms, in shares of the spell
    borderline: bool
    all_sites: bool


_STEPS = 3600
_TRAINING = Training(example_s=4, batch_size=12, learning_rate=7e-3)
_SPELLS = (
    _Spell(1, _TRAINING.learning_rate, (0, 0.3), borderline=False, all_sites=False),
    _Spell(1 / 4, 3e-3, (0,), borderline=True, all_sites=False),
    _Spell(1 / 8, 1.2e-3, (0,), borderline=True, all_sites=True),
)
TRIAL = "sites-left-out"
"""The folder, beside the model's files, of the model that the card's figures come from."""


def rebuild_starter(
    *,
    data: Annotated[Path, "The training corpus: see the plugin's README."],
    output: Annotated[Path, "The model folder to write."],
    steps: Annotated[int, "Training steps in the first of three spells."] = _STEPS,
    progress: Progress = seapam.silent,
) -> str:
    """Train the starter model afresh, and measure it on sites and days left out."""
    if steps < 1:
        raise UsageError(f"Training needs at least 1 step, not {steps}.")
    study = seapam.load_plugins().study("dolphin")
    contours, noise = load_contours(data), load_noise(data, study.recipes[0].featuriser.rate_hz)
    modules = train(study, contours, noise, steps, progress)
    threshold = write(study, contours, noise, modules, data, output)
    return f"Wrote {output}, with a threshold of {threshold}."


def train(
    study: Study, contours: Sequence[Traced], noise: Sequence[Noise], steps: int, progress: Progress
) -> tuple["nnx.Module", "nnx.Module"]:
    """A network that knows only the training sites, and the same after it has met the rest."""
    contours = [traced for traced in contours if traced.split == "train"]
    counts = [max(1, round(spell.steps_share * steps)) for spell in _SPELLS]
    ticks, workers = count(1), max(1, usable_cores() - 1)

    def tick() -> None:
        progress(Step("Training", next(ticks), sum(counts)))

    recipe = study.recipes[0]
    modules = [recipe.network.build(recipe.featuriser.frame_shape, len(study.labels), 0)]
    for seed, spell in enumerate(_SPELLS):
        recipe = replace(recipe, training=replace(_TRAINING, learning_rate=spell.learning_rate))
        beds = [bed for bed in noise if spell.all_sites or bed.split == "train"]
        mixer = Mixer(study, recipe, beds, contours, spell.lessons_at, spell.borderline)
        modules += [parts.pretrain(recipe, modules[-1], mixer, counts[seed], seed, workers, tick)]
    return modules[-2], modules[-1]


def write(
    study: Study,
    contours: Sequence[Traced],
    noise: Sequence[Noise],
    modules: Sequence["nnx.Module"],
    data: Path,
    output: Path,
) -> float:
    """Measure and save both networks, and return their threshold."""
    recipe = study.recipes[0]
    graphs = [parts.export_graph(module, recipe.featuriser.frame_shape) for module in modules]
    detectors = [
        Detector(recipe, study.labels, parts.load_graph(graph), parts.LOWEST_SCORE)
        for graph in graphs
    ]
    card = make_card(study, detectors[0], detectors[1], contours, noise, data)
    folders = output / TRIAL, output
    for folder, detector, module, graph in zip(folders, detectors, modules, graphs, strict=True):
        detector = replace(detector, threshold=card["threshold"])
        parts.save_model(folder, study.name, detector, module, graph, card)
    return float(card["threshold"])
