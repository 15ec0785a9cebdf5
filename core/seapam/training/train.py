"""`train`: from a user's labels to a model folder."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam.annotations.labelled import LabelledRecording, LabelOptions
from seapam.annotations.reading import read_labels
from seapam.annotations.reviews import inputs_of, model_of, results_among
from seapam.base.errors import UsageError
from seapam.base.outputs import claim, place_aside, replacing_files, set_aside
from seapam.base.progress import Progress, silent
from seapam.base.storage import Location, as_path, as_paths, write_bytes, write_table
from seapam.evaluation.scoring import call_type_metrics
from seapam.media.drawing import as_png, new_figure
from seapam.models.folder import FINDER_FILES, MODEL_FILES, Model, load_model, save_model
from seapam.plugins.registry import Registry, load_plugins
from seapam.simulation.ocean import Ocean, OceanOptions
from seapam.simulation.simulate import simulate
from seapam.spec.calls import UNSURE
from seapam.spec.recipe import Recipe
from seapam.spec.study import Study
from seapam.training.call_types import LearnedTypes, hold_out_types, learn_types, type_scores
from seapam.training.cards import detector_card, typing_card
from seapam.training.classes import lost_classes, model_for, recipe_for
from seapam.training.clips import ClipReader, typed, types_in, typing_notes
from seapam.training.examples import Examples
from seapam.training.feature_cache import FeatureCache
from seapam.training.learning import TrainingJob, TrainingResult, TrainOptions, learn
from seapam.training.outcomes import SPLIT_FILE, UNMARKED_FILE, TrainedModel
from seapam.training.splits import hold_out
from seapam.training.trials import hedged

if TYPE_CHECKING:
    from seapam.training.epochs import Epoch

_MINUTES = 8
_ECHO_S = 0.5

_VALIDATION_SHARE = 0.2
_CURVES, _EXAMPLES = "training.png", "examples.png"
_FILES = (_CURVES, _EXAMPLES, UNMARKED_FILE, SPLIT_FILE, *FINDER_FILES, *MODEL_FILES)


def rehearsal(study: Study, folder: Path) -> tuple[list[LabelledRecording], list[str]]:
    """The recordings, whose calls are masked, and a note for the card.

    Without them, a model forgets the sounds that it used to ignore.
    """
    if study.soundscape:  # its verdicts are on whole windows, often minutes of them
        return [], []
    if not (folder / "labels.csv").exists():  # training resumes only on the very same files
        simulate(study.name, folder, minutes=_MINUTES)
    masked = [
        replace(
            each,
            marks=tuple(replace(m, end_s=m.end_s + _ECHO_S, label=UNSURE) for m in each.marks),
        )
        for each in read_labels(study, folder / "audio").recordings
    ]
    return masked, [f"It also learned from {_MINUTES} minutes of simulated background."]


def draw_curves(history: Sequence["Epoch"]) -> bytes:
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
    """A random sheet of inputs. Marks of calls that lie off their sounds show at a glance."""
    rng = np.random.default_rng(0)
    figure, panels = new_figure(4, 4, (14, 10))
    spots = sorted((spot for spot, _ in examples.draw(rng, len(panels))), key=lambda s: s.label)
    cuts = [(f.astype(np.float32), marks) for f, marks in (examples.cut(rng, s) for s in spots)]
    top = np.quantile([frames for frames, _ in cuts], 0.999)
    for axes, spot, (frames, marks) in zip(panels, spots, cuts, strict=True):
        piece, length_s = examples.pieces[spot.piece], examples.span * examples.length_s
        extent = (0, length_s, 0, 1)
        if frames.ndim == 2:
            axes.imshow(frames.T, origin="lower", aspect="auto", extent=extent, vmin=0, vmax=top)
        else:  # each frame is an image
            strip = np.concatenate(list(frames), axis=1)
            axes.imshow((strip - strip.min()) / (np.ptp(strip) or 1), aspect="auto", extent=extent)
        for mark in marks:
            colour = "tab:red" if mark.label in examples.labels else "grey"
            axes.axvspan(mark.start_s, examples.span * mark.end_s, ymax=0.05, color=colour)
        name = piece.labelled.recording.name[-34:]
        title = f"{spot.label}{' (augmented)' if piece.copy else ''}\n{name}"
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
    lesson = TrainingJob(plan, *sides, training, parent)

    folder = as_path(output)
    with claim(folder, MODEL_FILES[-1], _FILES) as work:
        scratch = work / "training"
        features = FeatureCache(as_path(cache or scratch), chosen, registry)
        learned: TrainingResult | LearnedTypes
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
    lesson: TrainingJob,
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
    figures = call_type_metrics(clips[1].targets, scores, types)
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


def _write_evidence(
    folder: Path, lesson: TrainingJob, learned: TrainingResult | LearnedTypes
) -> None:
    if learned.history:
        write_bytes(folder / _CURVES, draw_curves(learned.history))
    sides = {"training": lesson.learning, "validation": lesson.validation}
    write_table(
        folder / SPLIT_FILE,
        ("file", "channel", "group", "side"),
        ((r.recording.name, r.channel, r.group, side) for side in sides for r in sides[side]),
    )
    if isinstance(learned, TrainingResult):
        write_bytes(folder / _EXAMPLES, draw_examples(learned.examples[0]))
        _write_unmarked(folder, lesson, learned)


def _write_unmarked(folder: Path, lesson: TrainingJob, learned: TrainingResult) -> None:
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
