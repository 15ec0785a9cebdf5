"""The training pipeline for tagging windows, with whichever classes a user's labels have."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from seapam.base.arrays import Floats
from seapam.base.phrases import noted
from seapam.models.folder import MODEL_FILES, Model
from seapam.models.pretrained import Pretrained
from seapam.spec.recipe import Recipe
from seapam.training.detection import DetectionPipeline
from seapam.training.splits import Subset

_OUTPUTS = ("logits.kernel", "logits.bias")


class TaggingPipeline(DetectionPipeline):
    """Trains a tagger of windows as a detector is trained, but for the user's classes."""

    def notes(self, parent: Model | None) -> list[str]:
        """A note on the model's classes that no label has, and that fine-tuning drops.

        If they were kept, training would teach the model that they never occur.
        """
        lost = [label for label in parent.labels if label not in self.classes] if parent else []
        return noted("Classes that the new model no longer finds, as no label has them", lost)

    def adapted(self, recipe: Recipe, parent: Model | None) -> tuple[Recipe, Model | None]:
        return _recipe_for(self.classes, recipe, self.study.labels), parent and model_for(
            self.classes, parent
        )

    def replay_set(self, folder: Path) -> Subset:
        """Nothing: verdicts are on whole windows, often minutes of them."""
        return []


def _recipe_for(classes: Sequence[str], recipe: Recipe, labels: Sequence[str]) -> Recipe:
    """The recipe, with its pre-trained output layer mapped from `labels` to `classes`."""
    weights = recipe.pretrained
    if not isinstance(weights, Pretrained) or classes == labels:
        return recipe
    assign = weights.assign
    return replace(
        recipe,
        pretrained=replace(
            weights,
            assign=lambda module, tensors: assign(module, _relabelled(tensors, labels, classes)),
        ),
    )


def model_for(classes: Sequence[str], model: Model) -> Model:
    """A model to fine-tune, with its output layer mapped to `classes`."""
    weights = _relabelled(load(model.files[MODEL_FILES[0]]), model.labels, classes)
    files = {**model.files, MODEL_FILES[0]: save(weights)}
    return replace(model, labels=tuple(classes), files=files)


def _relabelled(
    tensors: Mapping[str, Floats], old: Sequence[str], new: Sequence[str]
) -> dict[str, Floats]:
    """Weights with the output layer rearranged from the `old` labels to the `new`.

    A class that was known keeps its output, and a new one starts from zero.
    """
    moves = np.equal.outer(np.array(old, object), np.array(new, object)).astype(np.float32)

    def moved(tensor: Floats) -> Floats:
        background, labelled = np.split(tensor, [tensor.shape[-1] - len(old)], axis=-1)
        return np.concatenate([background, labelled @ moves], axis=-1)

    return {name: moved(t) if name.endswith(_OUTPUTS) else t for name, t in tensors.items()}
