"""`train`: from a user's labels to a model folder."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from seapam.errors import UsageError
from seapam.evaluation.by_clip import type_figures
from seapam.labels.labelled import LabelOptions
from seapam.labels.reading import read_labels
from seapam.labels.reviews import inputs_of, model_of, results_among
from seapam.models.folder import FINDER_FILES, MODEL_FILES, Model, load_model, save_model
from seapam.ocean.augmenting import Ocean, OceanOptions
from seapam.outputs import claim, place_aside, replacing_files, set_aside
from seapam.plugins.registry import Registry, load_plugins
from seapam.progress import Progress, silent
from seapam.storage import Location, as_path, as_paths, write_bytes, write_table
from seapam.study import Recipe, Study
from seapam.training.cards import detector_card, typing_card
from seapam.training.classes import lost_classes, model_for, recipe_for
from seapam.training.clips import ClipReader, typed, types_in, typing_notes
from seapam.training.feature_cache import FeatureCache
from seapam.training.learning import Learned, Lesson, TrainOptions, learn
from seapam.training.rehearsal import rehearsal
from seapam.training.splits import hold_out
from seapam.training.trained import SPLIT_FILE, UNMARKED_FILE, TrainedModel
from seapam.training.training_plots import draw_curves, draw_examples
from seapam.training.type_learning import LearnedTypes, learn_types, type_scores
from seapam.training.type_splits import hold_out_types
from seapam.training.unproven import hedged

_VALIDATION_SHARE = 0.2
_CURVES, _EXAMPLES = "training.png", "examples.png"
_FILES = (_CURVES, _EXAMPLES, UNMARKED_FILE, SPLIT_FILE, *FINDER_FILES, *MODEL_FILES)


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
    `ocean` adds echoes and noise to the recipe's augmentations. A recipe that only gives types
    follows the detector of `start`, or else the starter.

    `labels` may be reviewed results folders. Then `inputs` defaults to their recordings and,
    without a `recipe`, `start` to the model that made their detections.
    """
    registry = load_plugins()
    chosen = registry.study(study)
    labels = as_paths(labels or ())
    reviewed = results_among(labels)
    inputs = inputs or inputs_of(reviewed)
    if reviewed and not (start or recipe):
        start = model_of(reviewed[0], chosen, registry)
    parent, finder = _origins(_parent(start, chosen, registry), recipe, chosen, registry)
    plan = training.applied_to(_recipe(recipe, chosen, parent))
    if plan.calibrated:
        raise UsageError(f"{plan.name} learns nothing. Try it with pam experiment --calibration.")
    if training.weights and (parent or not plan.pretrained):
        raise UsageError("Published weights apply only to a recipe that starts from them.")
    sea = Ocean.load(ocean, chosen, registry.readers)
    plan = replace(plan, augmentations=(*plan.augmentations, *sea.augmentations))
    labelled = read_labels(chosen, inputs, labels, options, progress, verdicts=True)
    labelled = replace(labelled, notes=(*labelled.notes, *lost_classes(labelled.classes, parent)))
    plan, parent = recipe_for(labelled.classes, plan, chosen), model_for(labelled.classes, parent)
    chosen = replace(chosen, labels=labelled.classes)
    if finder:
        sides = hold_out_types(labelled.recordings, chosen, plan, training.seed)
    else:
        sides = hold_out(labelled.recordings, _VALIDATION_SHARE, training.seed)
    lesson = Lesson(plan, *sides, training, parent)

    folder = as_path(output)
    with claim(folder, MODEL_FILES[-1], _FILES) as work:
        scratch = work / "training"
        features = FeatureCache(as_path(cache or scratch), chosen, registry)
        learned: Learned | LearnedTypes
        if finder:
            learned, card = _type(lesson, finder, features, scratch, labelled.notes, progress)
        else:
            more, notes = rehearsal(chosen, scratch / "rehearsal") if reviewed else ([], [])
            whole = replace(lesson, learning=[*lesson.learning, *more])
            learned = learn(whole, features, scratch, progress)
            notes += [*labelled.notes, *learned.notes]
            card = detector_card(lesson, learned, chosen, notes)
        card |= {"unreadable": dict(labelled.unreadable), "doubts": list(labelled.doubts)}
        card["ocean"] = sea.used
        has_model = (folder / MODEL_FILES[-1]).exists()
        if has_model:
            card["earlier_model"] = place_aside(folder).relative_to(folder).as_posix()
        detector = replace(learned.detector, threshold=card["threshold"])
        if chosen.unproven and labelled.unproven:
            detector, card = hedged(chosen.unproven, detector, card)
        with replacing_files(folder, _FILES) as drafts:
            _write_evidence(drafts, lesson, learned)
            save_model(drafts, chosen.name, detector, learned.module, learned.graph, card, finder)
            if has_model:
                set_aside(folder, _FILES)
        shutil.rmtree(scratch, ignore_errors=True)
    return TrainedModel(**vars(load_model(folder, chosen, registry)))


def _type(
    lesson: Lesson,
    finder: Model,
    cache: FeatureCache,
    work: Path,
    notes: Sequence[str],
    progress: Progress,
) -> tuple[LearnedTypes, dict[str, Any]]:
    """Learn a typing stage, from each clip as recorded and once augmented. Returns its card too."""
    recipe, study = lesson.recipe, cache.study
    types = lesson.start.labels if lesson.start else types_in(lesson.learning, study, recipe)
    reader = ClipReader(study, cache.registry.readers, recipe, types, lesson.options.seed, progress)
    variants = [(), recipe.augmentations] if recipe.augmentations else [()]
    clips = reader.read(lesson.learning, variants), reader.read(lesson.validation, [()])
    learned = learn_types(lesson, types, clips, work / cache.version, progress)
    scores = type_scores(learned.detector, clips[1].frames[0])
    notes = [*notes, *typing_notes([*lesson.learning, *lesson.validation], types, study)]
    figures = type_figures(clips[1].targets, scores, types)
    learning, validation = (  # so that the card counts only the labels that were used
        [replace(each, marks=tuple(typed(each, types, study))) for each in side]
        for side in (lesson.learning, lesson.validation)
    )
    used = replace(lesson, learning=learning, validation=validation)
    return learned, typing_card(used, learned.history, study, notes, figures, finder)


def _origins(
    start: Model | None, recipe: str | None, study: Study, registry: Registry
) -> tuple[Model | None, Model | None]:
    """The model to go on from, and for a typing stage the detector that it will follow."""
    if start and start.finder:
        return start, start.finder
    if study.recipe(recipe).types_only:
        return None, start or load_model(None, study, registry)
    return start, None


def _parent(start: Location | None, study: Study, registry: Registry) -> Model | None:
    if start is None:
        return None
    return load_model(None if start == "starter" else start, study, registry)


def _recipe(name: str | None, study: Study, parent: Model | None) -> Recipe:
    if parent is None:
        return study.recipe(name)
    if name not in (None, parent.recipe.name):
        raise UsageError(
            f"The model to start from has the recipe {parent.recipe.name}, not {name}."
            " Leave out one of the two."
        )
    own = study.recipe(parent.recipe.name)
    return replace(
        own,
        featuriser=parent.recipe.featuriser,
        network=parent.recipe.network,
        training=replace(
            own.training,
            learning_rate=own.training.learning_rate / 2,
            epochs=-(-own.training.epochs // 2),
        ),
    )


def _write_evidence(folder: Path, lesson: Lesson, learned: Learned | LearnedTypes) -> None:
    if learned.history:
        write_bytes(folder / _CURVES, draw_curves(learned.history))
    sides = {"training": lesson.learning, "validation": lesson.validation}
    write_table(
        folder / SPLIT_FILE,
        ("file", "channel", "group", "side"),
        ((r.recording.name, r.channel, r.group, side) for side in sides for r in sides[side]),
    )
    if isinstance(learned, Learned):
        write_bytes(folder / _EXAMPLES, draw_examples(learned.examples[0]))
        _write_unmarked(folder, lesson, learned)


def _write_unmarked(folder: Path, lesson: Lesson, learned: Learned) -> None:
    rows, own = [], {each.recording.path for each in (*lesson.learning, *lesson.validation)}
    for examples in learned.examples:
        for index, start_s, end_s, score in examples.findings.unmarked:
            piece = examples.pieces[index]
            times_s = round(piece.start_s + start_s, 3), round(piece.start_s + end_s, 3)
            source = piece.labelled.recording.name, piece.labelled.channel
            if piece.labelled.recording.path in own:  # not a rehearsal's
                rows.append((*source, *times_s, round(score, 3)))
    columns = ("file", "channel", "start_s", "end_s", "score")
    write_table(folder / UNMARKED_FILE, columns, sorted(rows, key=lambda row: -row[-1]))
