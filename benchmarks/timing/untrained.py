"""Model folders for timing a recipe without training it."""

from pathlib import Path

import seapam
from seapam.models.card import ModelCard
from seapam.models.detector import Detector
from seapam.models.folder import load_model, save_model
from seapam.models.inference import export_graph, load_graph
from timing.audio import kept


def untrained(work: Path, study_name: str, recipe_name: str) -> Path:
    def make(folder: Path) -> None:
        registry = seapam.load_plugins()
        study = registry.study(study_name)
        recipe = study.recipe(recipe_name)
        module = recipe.network.build(recipe.featuriser.frame_shape, len(study.labels), 0)
        module.eval()
        graph = export_graph(module, recipe.featuriser.frame_shape)
        detector = Detector(recipe, study.labels, load_graph(graph), 0.5)
        finder = load_model(None, study, registry) if recipe.types_only else None
        card = ModelCard(summary="Untrained.")
        save_model(folder, study.name, detector, module, graph, card, finder)

    return kept(work / "models" / f"{study_name}-{recipe_name}", make)
