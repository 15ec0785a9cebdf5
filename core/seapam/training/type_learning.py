"""From labelled clips to a typing stage: what `train` and `experiment` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from seapam.analysis.workers import in_order, usable_cores
from seapam.arrays import Floats
from seapam.models.clip_classifier import probabilities
from seapam.models.detector import Detector
from seapam.models.gpu import on_any_gpu
from seapam.models.graph import export_graph, load_graph
from seapam.models.typing_stage import type_logits
from seapam.progress import Progress
from seapam.storage import digest
from seapam.training.clips import Clips
from seapam.training.learning import Lesson, first_module

if TYPE_CHECKING:
    from flax import nnx

    from seapam.training.epochs import Epoch

_CLIPS_PER_JOB = 32


@dataclass(frozen=True)
class LearnedTypes:
    module: "nnx.Module"
    graph: bytes
    detector: Detector  # its frames are clips, and its labels the types
    history: list["Epoch"]


def learn_types(
    lesson: Lesson,
    types: tuple[str, ...],
    clips: tuple[Clips, Clips],
    work: Path,
    progress: Progress,
) -> LearnedTypes:
    """Train on the first clips, going on from a checkpoint in `work` if this lesson has one."""
    from seapam.training.epochs import Checkpoint, run_epochs

    recipe, seed = lesson.recipe, lesson.options.seed
    module = first_module(lesson, len(types))
    checkpoint = Checkpoint(work / f"{digest([lesson.signature, types])}.checkpoint")
    module = run_epochs(module, recipe, *clips, checkpoint, seed, progress)
    graph = export_graph(module, recipe.featuriser.frame_shape)
    typist = Detector(recipe, types, on_any_gpu(recipe, load_graph(graph), lambda: module), 0.5)
    return LearnedTypes(module, graph, typist, checkpoint.history)


def type_scores(typist: Detector, frames: Floats) -> Floats:
    """(clips, types): the probabilities that the exported network gives."""
    jobs = (frames[i : i + _CLIPS_PER_JOB] for i in range(0, len(frames), _CLIPS_PER_JOB))
    logits = in_order(lambda job: type_logits(typist, job), jobs, usable_cores())
    return probabilities(np.concatenate(list(logits)))
