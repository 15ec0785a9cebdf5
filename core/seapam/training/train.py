"""`train`: from a user's labels to a model folder."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path

from seapam.annotations.labelled import LabelOptions
from seapam.annotations.new_classes import UndefinedStudy
from seapam.annotations.reading import find_labels
from seapam.annotations.reviews import inputs_of, model_of, results_among
from seapam.base.errors import UsageError
from seapam.base.outputs import claim, next_archive_folder, replacing_files, set_aside
from seapam.base.progress import Progress, silent
from seapam.base.storage import Location, as_path, as_paths, write_bytes, write_table
from seapam.models.folder import DETECTOR_FILES, MODEL_FILES, Model, load_model, save_model
from seapam.plugins.custom import check_same_sounds
from seapam.plugins.registry import Registry, load_plugins
from seapam.results.store import finished_run
from seapam.simulation.ocean import Ocean, OceanOptions
from seapam.spec.recipe import Recipe
from seapam.spec.study import Study
from seapam.training.cards import with_unproven_caveat
from seapam.training.diagnostics import CURVES_FILE, EXAMPLES_FILE, UNMARKED_FILE, draw_curves
from seapam.training.feature_cache import FeatureCache
from seapam.training.job import TrainingJob, TrainOptions
from seapam.training.new_study import check_new_study, define_study
from seapam.training.outcomes import SPLIT_FILE, TrainedModel
from seapam.training.repeats import finished_model, start_key, training_signature
from seapam.training.task_pipeline import TrainingSources, Workspace
from seapam.training.tasks import model_to_fine_tune, pipeline_for_recipe

_FILES = (CURVES_FILE, EXAMPLES_FILE, UNMARKED_FILE, SPLIT_FILE, *DETECTOR_FILES, *MODEL_FILES)


def train(
    study: str,
    inputs: Location | Iterable[Location] | None,
    output: Location,
    *,
    labels: Location | Iterable[Location] | None = None,
    new: bool = False,
    band_hz: tuple[float, float] | None = None,
    call_length_s: float | None = None,
    recipe: str | None = None,
    start: Location | None = None,
    options: LabelOptions = LabelOptions(),
    training: TrainOptions = TrainOptions(),
    ocean: OceanOptions = OceanOptions(),
    cache: Location | None = None,
    progress: Progress = silent,
) -> TrainedModel:
    """Train on labelled recordings and write a model folder.

    With `new`, the study is made from the labels, and the model folder carries it. The calls' band
    and typical length come from `band_hz` and `call_length_s`, the labels' boxes, or the audio.

    `start` is "starter" or a model folder to go on from; without it, training starts afresh. A
    call that is stopped resumes when it is made again, and one that has finished does nothing.
    Features are kept in `cache`, if given.
    `ocean` adds echoes and noise to the recipe's augmentations. A call-type classifier's recipe
    follows the detector of `start`, or else the starter.

    `labels` may be reviewed results folders. Then `inputs` defaults to their recordings and,
    without a `recipe`, `start` to the model that made their detections.
    """
    labels, folder = as_paths(labels or ()), as_path(output)
    reviewed = results_among(labels)
    registry = load_plugins()
    if new:
        check_new_study(study, registry, band_hz, call_length_s, start or recipe)
        selected_study: Study = UndefinedStudy.named(study)
    elif band_hz or call_length_s is not None:
        raise UsageError(
            "--band and --call-length describe a new study, so they need --new. A study that"
            " exists keeps its own."
        )
    else:
        selected_study = _existing_study(study, start, reviewed, registry)
        selected_study.recipe(recipe)  # a wrong name is refused before the labels are read
    start_model = _start_model(start, selected_study, registry)
    inputs = as_paths(inputs or inputs_of(reviewed))
    notes: list[str] = []
    if new:
        found = find_labels(selected_study, inputs, labels, options, progress, verdicts=True)
        selected_study, notes = define_study(found, band_hz, call_length_s, registry.readers)
        ocean_model = Ocean.load(ocean, selected_study, registry.readers)
    else:  # a wrong option is refused before the labels are read, which can take long
        ocean_model = Ocean.load(ocean, selected_study, registry.readers)
        found = find_labels(selected_study, inputs, labels, options, progress, verdicts=True)
    labelled = found.for_study(selected_study)
    goes_on_from = reviewed[0] if reviewed and not (start or recipe or new) else None

    signature = training_signature(
        selected_study,
        labelled,
        found.files,
        recipe,
        start_key(start_model, goes_on_from, selected_study, folder),
        training,
        ocean_model,
        registry,
    )
    if done := finished_model(folder, signature, selected_study, registry):
        return TrainedModel(**vars(done), was_done=True)

    if goes_on_from:
        start = model_of(goes_on_from, selected_study, registry)
        start_model = _start_model(start, selected_study, registry)
    parent = model_to_fine_tune(start_model, selected_study.recipe(recipe))
    training_recipe = training.applied_to(_choose_recipe(recipe, selected_study, parent))
    if training_recipe.calibrated:
        raise UsageError(
            f"{training_recipe.name} learns nothing. Try it with pam experiment --calibration."
        )
    if training.weights and (parent or not training_recipe.pretrained):
        raise UsageError("Published weights apply only to a recipe that starts from them.")
    training_recipe = replace(
        training_recipe, augmentations=(*training_recipe.augmentations, *ocean_model.augmentations)
    )
    sources = TrainingSources(inputs, reviewed, parent)
    pipeline = pipeline_for_recipe(
        training_recipe, start_model, selected_study, labelled, registry, sources
    )
    notes += [*labelled.notes, *pipeline.notes(parent)]
    training_recipe, parent = pipeline.adapted(training_recipe, parent)
    job = TrainingJob(training_recipe, *pipeline.hold_out(training.seed), training, parent)
    selected_study = replace(selected_study, labels=labelled.classes)

    with claim(folder, MODEL_FILES[-1], _FILES) as work:
        scratch = work / "training"
        features = FeatureCache(as_path(cache or scratch), selected_study, registry)
        trained = pipeline.train(job, Workspace(features, scratch, progress), notes)
        card = replace(
            trained.card,
            unreadable=dict(labelled.unreadable),
            doubts=list(labelled.doubts),
            ocean=ocean_model.used,
            training_signature=signature,
        )
        has_model = (folder / MODEL_FILES[-1]).exists()
        if has_model:
            archive = next_archive_folder(folder).relative_to(folder)
            card = replace(card, earlier_model=archive.as_posix())
        detector = replace(trained.detector, threshold=card.threshold)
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
                selected_study.definition,
            )
            if has_model:
                set_aside(folder, _FILES)
        shutil.rmtree(scratch, ignore_errors=True)
    return TrainedModel(**vars(load_model(folder, selected_study, registry)))


def _existing_study(
    name: str, start: Location | None, reviewed: Sequence[Path], registry: Registry
) -> Study:
    """The study of the model to start from, or else of the reviewed results, or else a plugin's."""
    for results in reviewed[:1]:
        registry = registry.with_results(finished_run(results)["studies"])
    study = registry.with_models(None if start == "starter" else start).study(name)
    for results in reviewed:
        if earlier := finished_run(results)["studies"].get(study.name):
            check_same_sounds(study, earlier, results, "Give another model, or other labels.")
    return study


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
