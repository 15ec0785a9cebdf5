"""`train`: from a user's labels to a model folder."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.annotations.labelled import LabelledRecording, LabelOptions
from seapam.annotations.reading import read_labels
from seapam.annotations.reviews import inputs_of, model_of, results_among
from seapam.base.errors import UsageError
from seapam.base.outputs import claim, next_archive_folder, replacing_files, set_aside
from seapam.base.progress import Progress, silent
from seapam.base.storage import Location, as_path, as_paths, write_bytes, write_table
from seapam.evaluation.scoring import call_type_metrics
from seapam.media.drawing import as_png, new_figure
from seapam.models.folder import DETECTOR_FILES, MODEL_FILES, Model, load_model, save_model
from seapam.plugins.registry import Registry, load_plugins
from seapam.simulation.ocean import Ocean, OceanOptions
from seapam.simulation.simulate import simulate
from seapam.spec.calls import UNSURE
from seapam.spec.recipe import Recipe
from seapam.spec.study import Study
from seapam.training.call_types import (
    TrainedClassifier,
    hold_out_types,
    train_classifier,
    type_scores,
)
from seapam.training.cards import classifier_card, detector_card
from seapam.training.classes import lost_classes, model_for, recipe_for
from seapam.training.clips import ClipReader, call_type_notes, typed_marks, types_in
from seapam.training.examples import Examples
from seapam.training.feature_cache import FeatureCache
from seapam.training.learning import TrainingJob, TrainingResult, TrainOptions, train_detector
from seapam.training.outcomes import SPLIT_FILE, UNMARKED_FILE, TrainedModel
from seapam.training.splits import hold_out
from seapam.training.trials import with_unproven_caveat

if TYPE_CHECKING:
    from seapam.training.epochs import Epoch

_REPLAY_MINUTES = 8
_ECHO_S = 0.5  # masked after each simulated call

_VALIDATION_SHARE = 0.2
_CURVES, _EXAMPLES = "training.png", "examples.png"
_FILES = (_CURVES, _EXAMPLES, UNMARKED_FILE, SPLIT_FILE, *DETECTOR_FILES, *MODEL_FILES)


def replay_set(study: Study, folder: Path) -> tuple[list[LabelledRecording], list[str]]:
    """Simulated background to train on beside a user's verdicts, and a note for the card.

    Without it, a model forgets the sounds that it used to ignore. Its calls are masked as unsure.
    """
    if study.soundscape:  # its verdicts are on whole windows, often minutes of them
        return [], []
    if not (folder / "labels.csv").exists():  # training resumes only on the very same files
        simulate(study.name, folder, minutes=_REPLAY_MINUTES)
    masked = [
        replace(
            each,
            marks=tuple(replace(m, end_s=m.end_s + _ECHO_S, label=UNSURE) for m in each.marks),
        )
        for each in read_labels(study, folder / "audio").recordings
    ]
    return masked, [f"It also learned from {_REPLAY_MINUTES} minutes of simulated background."]


def draw_curves(history: Sequence["Epoch"]) -> bytes:
    """A PNG of the training and validation loss by epoch."""
    figure, [axes] = new_figure(1, 1, (7, 4))
    epochs = np.arange(1, len(history) + 1)
    axes.plot(epochs, [epoch.training_loss for epoch in history], ".-", label="training")
    axes.plot(epochs, [epoch.validation_loss for epoch in history], ".-", label="validation")
    for change in np.flatnonzero(np.diff([epoch.stage for epoch in history])):
        axes.axvline(change + 1.5, color="grey", linestyle=":", label="next stage")
    axes.set(xlabel="Epoch", ylabel="Loss", ylim=(0, None))
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.legend()
    return as_png(figure)


def draw_examples(examples: Examples) -> bytes:
    """A PNG of random training examples, in which misplaced labels show at a glance."""
    rng = np.random.default_rng(0)
    figure, panels = new_figure(4, 4, (14, 10))
    points = sorted((point for point, _ in examples.draw(rng, len(panels))), key=lambda s: s.label)
    cuts = [(f.astype(np.float32), marks) for f, marks in (examples.cut(rng, s) for s in points)]
    top = np.quantile([frames for frames, _ in cuts], 0.999)
    for axes, point, (frames, marks) in zip(panels, points, cuts, strict=True):
        chunk, length_s = examples.chunks[point.chunk], examples.span * examples.length_s
        extent = (0, length_s, 0, 1)
        if frames.ndim == 2:
            axes.imshow(frames.T, origin="lower", aspect="auto", extent=extent, vmin=0, vmax=top)
        else:  # each frame is an image
            strip = np.concatenate(list(frames), axis=1)
            axes.imshow((strip - strip.min()) / (np.ptp(strip) or 1), aspect="auto", extent=extent)
        for mark in marks:
            colour = "tab:red" if mark.label in examples.labels else "grey"
            axes.axvspan(mark.start_s, examples.span * mark.end_s, ymax=0.05, color=colour)
        name = chunk.labelled.recording.name[-34:]
        title = f"{point.label}{' (augmented)' if chunk.copy else ''}\n{name}"
        axes.set(xlim=(0, length_s), yticks=[])
        axes.set_title(title, fontsize=9)
    figure.supxlabel("Seconds. Red: a marked call. Grey: unsure, unreviewed or another sound.")
    return as_png(figure)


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
    inputs = inputs or inputs_of(reviewed)
    if reviewed and not (start or recipe):
        start = model_of(reviewed[0], selected_study, registry)
    start_model = _start_model(start, selected_study, registry)
    parent, detector_model = _parent_and_detector(start_model, recipe, selected_study, registry)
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
    labelled = replace(labelled, notes=(*labelled.notes, *lost_classes(labelled.classes, parent)))
    training_recipe = recipe_for(labelled.classes, training_recipe, selected_study)
    parent = model_for(labelled.classes, parent)
    selected_study = replace(selected_study, labels=labelled.classes)
    if detector_model:
        split = hold_out_types(labelled.recordings, selected_study, training_recipe, training.seed)
    else:
        split = hold_out(labelled.recordings, _VALIDATION_SHARE, training.seed)
    job = TrainingJob(training_recipe, *split, training, parent)

    folder = as_path(output)
    with claim(folder, MODEL_FILES[-1], _FILES) as work:
        scratch = work / "training"
        features = FeatureCache(as_path(cache or scratch), selected_study, registry)
        result: TrainingResult | TrainedClassifier
        if detector_model:
            result, card = _train_call_types(
                job, detector_model, features, scratch, labelled.notes, progress
            )
        else:
            replay: list[LabelledRecording] = []
            notes: list[str] = []
            if reviewed:
                replay, notes = replay_set(selected_study, scratch / "rehearsal")
            with_replay = replace(job, training_set=[*job.training_set, *replay])
            result = train_detector(with_replay, features, scratch, progress)
            notes += [*labelled.notes, *result.notes]
            card = detector_card(job, result, selected_study, notes)
        card |= {"unreadable": dict(labelled.unreadable), "doubts": list(labelled.doubts)}
        card["ocean"] = ocean_model.used
        has_model = (folder / MODEL_FILES[-1]).exists()
        if has_model:
            card["earlier_model"] = next_archive_folder(folder).relative_to(folder).as_posix()
        detector = replace(result.detector, threshold=card["threshold"])
        if selected_study.unproven and labelled.unproven:
            detector, card = with_unproven_caveat(selected_study.unproven, detector, card)
        with replacing_files(folder, _FILES) as staging:
            _write_diagnostics(staging, job, result)
            save_model(
                staging,
                selected_study.name,
                detector,
                result.module,
                result.graph,
                card,
                detector_model,
            )
            if has_model:
                set_aside(folder, _FILES)
        shutil.rmtree(scratch, ignore_errors=True)
    return TrainedModel(**vars(load_model(folder, selected_study, registry)))


def _train_call_types(
    job: TrainingJob,
    detector_model: Model,
    cache: FeatureCache,
    work: Path,
    notes: Sequence[str],
    progress: Progress,
) -> tuple[TrainedClassifier, dict[str, Any]]:
    """Train a call-type classifier, and return it with its card.

    It is trained on each clip as recorded and, if the recipe has augmentations, once augmented.
    """
    recipe, study = job.recipe, cache.study
    types = job.start.labels if job.start else types_in(job.training_set, study, recipe)
    reader = ClipReader(study, cache.registry.readers, recipe, types, job.options.seed, progress)
    variants = [(), recipe.augmentations] if recipe.augmentations else [()]
    clips = reader.read(job.training_set, variants), reader.read(job.validation_set, [()])
    result = train_classifier(job, types, clips, work / cache.version, progress)
    scores = type_scores(result.detector, clips[1].frames[0])
    notes = [*notes, *call_type_notes([*job.training_set, *job.validation_set], types, study)]
    metrics = call_type_metrics(clips[1].targets, scores, types)
    training_set, validation_set = (  # so that the card counts only the labels that were used
        [replace(each, marks=tuple(typed_marks(each, types, study))) for each in recordings]
        for recordings in (job.training_set, job.validation_set)
    )
    used = replace(job, training_set=training_set, validation_set=validation_set)
    return result, classifier_card(used, result.history, study, notes, metrics, detector_model)


def _parent_and_detector(
    start: Model | None, recipe: str | None, study: Study, registry: Registry
) -> tuple[Model | None, Model | None]:
    """The model to fine-tune and, for a call-type classifier, the detector that it will follow."""
    if start and start.detector_model:
        return start, start.detector_model
    if study.recipe(recipe).types_only:
        return None, start or load_model(None, study, registry)
    return start, None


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


def _write_diagnostics(
    folder: Path, job: TrainingJob, result: TrainingResult | TrainedClassifier
) -> None:
    """Write the files by which a user checks the training: plots, split and unmarked sounds."""
    if result.history:
        write_bytes(folder / _CURVES, draw_curves(result.history))
    split = {"training": job.training_set, "validation": job.validation_set}
    write_table(
        folder / SPLIT_FILE,
        ("file", "channel", "group", "side"),
        ((r.recording.name, r.channel, r.group, name) for name in split for r in split[name]),
    )
    if isinstance(result, TrainingResult):
        write_bytes(folder / _EXAMPLES, draw_examples(result.examples[0]))
        _write_unmarked(folder, job, result)


def _write_unmarked(folder: Path, job: TrainingJob, result: TrainingResult) -> None:
    """List the unlabelled sounds that the network takes for calls, highest score first."""
    rows = []
    user_paths = {each.recording.path for each in (*job.training_set, *job.validation_set)}
    for examples in result.examples:
        for index, start_s, end_s, score in examples.mined.unmarked:
            chunk = examples.chunks[index]
            times_s = round(chunk.start_s + start_s, 3), round(chunk.start_s + end_s, 3)
            source = chunk.labelled.recording.name, chunk.labelled.channel
            if chunk.labelled.recording.path in user_paths:  # not in the replay set
                rows.append((*source, *times_s, round(score, 3)))
    columns = ("file", "channel", "start_s", "end_s", "score")
    write_table(folder / UNMARKED_FILE, columns, sorted(rows, key=lambda row: -row[-1]))
