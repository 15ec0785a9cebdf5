"""`train`: from a user's labels to a model folder."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from seapam.errors import UsageError
from seapam.evaluation.metrics import measure
from seapam.evaluation.noise import noise_records
from seapam.evaluation.sections import HEADLINE
from seapam.intervals import covered
from seapam.labels.labelled import Labelled, LabelOptions
from seapam.labels.reading import read_labels
from seapam.models.folder import MODEL_FILES, Model, load_model, save_model
from seapam.ocean.augmenting import Ocean, OceanOptions
from seapam.outputs import claim, set_aside
from seapam.plugins.registry import Registry, load_plugins
from seapam.progress import Progress, silent
from seapam.reports.training_plots import draw_curves, draw_examples
from seapam.reports.wording import counted, duration
from seapam.storage import Location, as_path, write_bytes, write_table
from seapam.study import Recipe, Study
from seapam.training.feature_cache import FeatureCache
from seapam.training.learning import Learned, Lesson, TrainOptions, learn
from seapam.training.splits import calls_in, hold_out

_VALIDATION_SHARE = 0.2
_FEW_CALLS = 10
_CURVES, _EXAMPLES, _UNMARKED, _SPLIT = "training.png", "examples.png", "unmarked.csv", "split.csv"
_FILES = (_CURVES, _EXAMPLES, _UNMARKED, _SPLIT, *MODEL_FILES)


def train(
    study: str,
    inputs: Location | Iterable[Location],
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
) -> Model:
    """Train on labelled recordings and write a model folder.

    `start` is "starter" or a model folder to go on from; without it, training starts afresh. A
    call that is stopped resumes when it is made again. Features are kept in `cache`, if given.
    `ocean` adds echoes and noise to the recipe's augmentations.
    """
    registry = load_plugins()
    chosen = registry.study(study)
    parent = _parent(start, chosen, registry)
    plan = training.applied_to(_recipe(recipe, chosen, parent))
    if training.weights and (parent or not plan.pretrained):
        raise UsageError("Published weights apply only to a recipe that starts from them.")
    sea = Ocean.load(ocean, chosen, registry.readers)
    plan = replace(plan, augmentations=(*plan.augmentations, *sea.augmentations))
    labelled = read_labels(chosen, inputs, labels, options, progress)
    learning, validation = hold_out(labelled.recordings, _VALIDATION_SHARE, training.seed)
    lesson = Lesson(plan, learning, validation, training, parent)

    folder = as_path(output)
    with claim(folder, MODEL_FILES[-1], _FILES) as work:
        features = FeatureCache(as_path(cache or work / "training"), chosen, registry)
        learned = learn(lesson, features, work / "training", progress)
        card = _card(lesson, learned, chosen, labelled.notes)
        card |= {"unreadable": dict(labelled.unreadable), "ocean": sea.used}
        if (folder / MODEL_FILES[-1]).exists():
            card["earlier_model"] = set_aside(folder, _FILES).relative_to(folder).as_posix()
        _write_evidence(folder, lesson, learned)
        save_model(folder, chosen.name, learned.detector, learned.module, learned.graph, card)
        shutil.rmtree(work / "training", ignore_errors=True)
    return load_model(folder, chosen, registry)


def _parent(start: Location | None, study: Study, registry: Registry) -> Model | None:
    if start is None:
        return None
    return load_model(study.starter if start == "starter" else as_path(start), study, registry)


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


def _card(lesson: Lesson, learned: Learned, study: Study, notes: Sequence[str]) -> dict[str, Any]:
    parent, own = lesson.start, _amounts(lesson.learning)
    inherited = parent.training_recordings if parent else set()
    if seen := sum(labelled.fingerprint in inherited for labelled in lesson.validation):
        notes = [*notes, f"The model to start from had met {seen} of the validation recordings."]
    if (few := sum(map(calls_in, lesson.validation))) < _FEW_CALLS:
        notes = [*notes, f"Only {counted(few, 'label')} chose the threshold. Label more files."]
    origin = f"from {parent.folder.absolute().name}" if parent else "afresh"
    scores = measure(learned.validated, learned.detector, study, seed=lesson.options.seed)
    used = [*lesson.learning, *lesson.validation]
    return {
        "summary": (
            f"A {study.name} model trained {origin} on {counted(own['calls'], 'label')} in"
            f" {duration(60 * own['minutes'])} of its user's recordings."
        ),
        "learned_from": own,
        "started_from": parent
        and {
            "fingerprint": parent.fingerprint,
            **{k: parent.card.get(k) for k in ("summary", "learned_from", "started_from")},
        },
        "threshold": learned.detector.threshold,
        "validation": {
            "method": "These recordings chose the epoch and threshold, so this is optimistic.",
            **_amounts(lesson.validation),
            **{name: scores[name] for name in ("basis", *HEADLINE, "intervals")},
        },
        "seed": lesson.options.seed,
        "epochs": list(map(asdict, learned.history)),
        "notes": list(notes),
        "never_tested": ["recordings other than those that it was trained and validated on"],
        "noise": list(noise_records(learned.validated, learned.detector)),
        "training_recordings": sorted(inherited | {labelled.fingerprint for labelled in used}),
    }


def _amounts(recordings: Sequence[Labelled]) -> dict[str, Any]:
    return {
        "recordings": len({labelled.recording.name for labelled in recordings}),
        "groups": len({labelled.group for labelled in recordings}),
        "calls": sum(map(calls_in, recordings)),
        "minutes": round(sum(covered(labelled.reviewed) for labelled in recordings) / 60, 2),
    }


def _write_evidence(folder: Path, lesson: Lesson, learned: Learned) -> None:
    write_bytes(folder / _CURVES, draw_curves(learned.history))
    write_bytes(folder / _EXAMPLES, draw_examples(learned.examples[0]))
    sides = {"training": lesson.learning, "validation": lesson.validation}
    write_table(
        folder / _SPLIT,
        ("file", "channel", "group", "side"),
        ((r.recording.name, r.channel, r.group, side) for side in sides for r in sides[side]),
    )
    rows = []
    for examples in learned.examples:
        for index, start_s, end_s, score in examples.findings.unmarked:
            piece = examples.pieces[index]
            times_s = round(piece.start_s + start_s, 3), round(piece.start_s + end_s, 3)
            source = piece.labelled.recording.name, piece.labelled.channel
            rows.append((*source, *times_s, round(score, 3)))
    columns = ("file", "channel", "start_s", "end_s", "score")
    write_table(folder / _UNMARKED, columns, sorted(rows, key=lambda row: -row[-1]))
