"""`train`: from a user's labels to a model folder."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from math import ceil
from pathlib import Path

from seapam.annotations.labelled import LabelOptions
from seapam.annotations.reading import read_labels
from seapam.annotations.reviews import inputs_of, model_of, results_among
from seapam.base.errors import UsageError
from seapam.base.outputs import claim, next_archive_folder, replacing_files, set_aside
from seapam.base.progress import Progress, silent
from seapam.base.storage import Location, as_path, as_paths, write_bytes, write_table
from seapam.models.folder import DETECTOR_FILES, MODEL_FILES, Model, load_model, save_model
from seapam.plugins.registry import Registry, load_plugins
from seapam.simulation.ocean import Ocean, OceanOptions
from seapam.spec.recipe import Recipe
from seapam.spec.study import Study
from seapam.training.cards import with_unproven_caveat
from seapam.training.diagnostics import CURVES_FILE, EXAMPLES_FILE, UNMARKED_FILE, draw_curves
from seapam.training.feature_cache import FeatureCache
from seapam.training.job import TrainingJob, TrainOptions
from seapam.training.outcomes import SPLIT_FILE, TrainedModel
from seapam.training.task_pipeline import TrainingSources, Workspace
from seapam.training.tasks import model_to_fine_tune, pipeline_for_recipe

_FILES = (CURVES_FILE, EXAMPLES_FILE, UNMARKED_FILE, SPLIT_FILE, *DETECTOR_FILES, *MODEL_FILES)


def train(
    study: str,
    inputs: Location | Iterable[Location] | None,
    output: Location,
    *,
    labels: Location | Iterable[Location] | None = None,
    recipe: str | None = None,
    start: Location | None = None,
    options: LabelOptions = LabelOptions(),
    training: TrainOptions = TrainOptions(),
    ocean: OceanOptions = OceanOptions(),
    cache: Location | None = None,
    progress: Progress = silent,
) -> TrainedModel:
    """Train on labelled recordings and write a model folder.

    `start` is "starter" or a model folder to go on from; without it, training starts afresh. A
    call that is stopped resumes when it is made again. Features are kept in `cache`, if given.
    `ocean` adds echoes and noise to the recipe's augmentations. A call-type classifier's recipe
    follows the detector of `start`, or else the starter.

    `labels` may be reviewed results folders. Then `inputs` defaults to their recordings and,
    without a `recipe`, `start` to the model that made their detections.
    """
    registry = load_plugins()
    selected_study = registry.study(study)
    labels = as_paths(labels or ())
    reviewed = results_among(labels)
    inputs = as_paths(inputs or inputs_of(reviewed))
    if reviewed and not (start or recipe):
        start = model_of(reviewed[0], selected_study, registry)
    start_model = _start_model(start, selected_study, registry)
    parent = model_to_fine_tune(start_model, selected_study.recipe(recipe))
    training_recipe = training.applied_to(_choose_recipe(recipe, selected_study, parent))
    if training_recipe.calibrated:
        raise UsageError(
            f"{training_recipe.name} learns nothing. Try it with pam experiment --calibration."
        )
    if training.weights and (parent or not training_recipe.pretrained):
        raise UsageError("Published weights apply only to a recipe that starts from them.")
    ocean_model = Ocean.load(ocean, selected_study, registry.readers)
    training_recipe = replace(
        training_recipe, augmentations=(*training_recipe.augmentations, *ocean_model.augmentations)
    )
    labelled = read_labels(selected_study, inputs, labels, options, progress, verdicts=True)
    sources = TrainingSources(inputs, reviewed, parent)
    pipeline = pipeline_for_recipe(
        training_recipe, start_model, selected_study, labelled, registry, sources
    )
    notes = [*labelled.notes, *pipeline.notes(parent)]
    training_recipe, parent = pipeline.adapted(training_recipe, parent)
    job = TrainingJob(training_recipe, *pipeline.hold_out(training.seed), training, parent)
    selected_study = replace(selected_study, labels=labelled.classes)

    folder = as_path(output)
    with claim(folder, MODEL_FILES[-1], _FILES) as work:
        scratch = work / "training"
        features = FeatureCache(as_path(cache or scratch), selected_study, registry)
        trained = pipeline.train(job, Workspace(features, scratch, progress), notes)
        card = trained.card | {
            "unreadable": dict(labelled.unreadable),
            "doubts": list(labelled.doubts),
            "ocean": ocean_model.used,
        }
        has_model = (folder / MODEL_FILES[-1]).exists()
        if has_model:
            card["earlier_model"] = next_archive_folder(folder).relative_to(folder).as_posix()
        detector = replace(trained.detector, threshold=trained.card["threshold"])
        if labelled.unproven:
            detector, card = with_unproven_caveat(selected_study, detector, card)
        with replacing_files(folder, _FILES) as staging:
            if trained.history:
                write_bytes(staging / CURVES_FILE, draw_curves(trained.history))
            _write_split(staging / SPLIT_FILE, trained.job)
            trained.write_diagnostics(staging)
            save_model(
                staging,
                selected_study.name,
                detector,
                trained.module,
                trained.graph,
                card,
                trained.detector_model,
            )
            if has_model:
                set_aside(folder, _FILES)
        shutil.rmtree(scratch, ignore_errors=True)
    return TrainedModel(**vars(load_model(folder, selected_study, registry)))


def _start_model(start: Location | None, study: Study, registry: Registry) -> Model | None:
    """The model that `start` names: the starter, a model folder, or none."""
    if start is None:
        return None
    return load_model(None if start == "starter" else start, study, registry)


def _choose_recipe(name: str | None, study: Study, parent: Model | None) -> Recipe:
    """The named recipe or, to fine-tune, the parent's at half the learning rate and epochs."""
    if parent is None:
        return study.recipe(name)
    if name not in (None, parent.recipe.name):
        raise UsageError(
            f"The model to start from has the recipe {parent.recipe.name}, not {name}."
            " Leave out one of the two."
        )
    recipe = study.recipe(parent.recipe.name)
    return replace(
        recipe,
        featuriser=parent.recipe.featuriser,
        network=parent.recipe.network,
        training=replace(
            recipe.training,
            learning_rate=recipe.training.learning_rate / 2,
            epochs=ceil(recipe.training.epochs / 2),
        ),
    )


def _write_split(path: Path, job: TrainingJob) -> None:
    """Write the subsets that each recording is in: both, after cross-validation."""
    split = {"training": job.training_set, "validation": job.validation_set}
    rows = ((r.recording.name, r.channel, r.group, name) for name in split for r in split[name])
    write_table(path, ("file", "channel", "group", "side"), rows)
