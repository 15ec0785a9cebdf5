"""Choosing the task's pipeline for a recipe or an experiment. Nothing else in training does."""

from dataclasses import replace

from seapam.annotations.labelled import LabelledSet
from seapam.evaluation.by_recorder import write_recorder_comparison
from seapam.models.folder import Model, load_model
from seapam.plugins.registry import Registry
from seapam.simulation.ocean import Ocean
from seapam.spec.recipe import Recipe
from seapam.spec.study import Experiment, Study
from seapam.spec.task import WindowTagging
from seapam.training.call_types import CallTypePipeline
from seapam.training.clips import clip_task
from seapam.training.detection import DetectionPipeline
from seapam.training.tagging import TaggingPipeline
from seapam.training.task_pipeline import TaskPipeline, TrainingSources


def model_to_fine_tune(start: Model | None, recipe: Recipe) -> Model | None:
    """The model to start from, unless it is only the detector that a new classifier will follow."""
    return None if start and recipe.types_only and not start.recipe.types_only else start


def pipeline_for_recipe(
    recipe: Recipe,
    start: Model | None,
    study: Study,
    labelled: LabelledSet,
    registry: Registry,
    sources: TrainingSources,
) -> TaskPipeline:
    """The pipeline of `train`. A classifier follows the detector of `start`, or the starter."""
    if not recipe.types_only:
        return replace(_detector_pipeline(study, labelled), sources=sources)
    start = start or load_model(None, study, registry)
    task = clip_task(labelled.recordings, study, recipe)
    return CallTypePipeline(study, labelled.recordings, task, follows=start.detector_model or start)


def pipeline_for_experiment(
    grid: Experiment, study: Study, labelled: LabelledSet, ocean: Ocean | None
) -> tuple[TaskPipeline, list[Recipe]]:
    """The pipeline of `experiment`, and its recipes as they are to be compared."""
    pipeline: TaskPipeline = _detector_pipeline(study, labelled)
    if grid.by_clip:
        task = clip_task(labelled.recordings, study, grid.recipes[0])
        pipeline = CallTypePipeline(study, labelled.recordings, task, ocean=ocean)
    elif grid.by_file:
        pipeline = replace(_detector_pipeline(study, labelled), report=write_recorder_comparison)
    recipes = [pipeline.adapted(recipe, None)[0] for recipe in grid.recipes]
    if grid.by_window:
        recipes = [replace(r, training=replace(r.training, threshold_by="window")) for r in recipes]
    return pipeline, recipes


def _detector_pipeline(study: Study, labelled: LabelledSet) -> DetectionPipeline:
    kind = TaggingPipeline if isinstance(study.task, WindowTagging) else DetectionPipeline
    return kind(study, labelled.recordings, labelled.classes)
