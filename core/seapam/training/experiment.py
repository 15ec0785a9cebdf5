"""`experiment`: a study's grid of recipes, trained and tested on one split."""

import shutil
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from seapam.annotations.labelled import LabelledRecording, LabelOptions
from seapam.annotations.reading import read_labels
from seapam.base.errors import DiskFull, PamError, UsageError
from seapam.base.intervals import covered
from seapam.base.outputs import claim, next_archive_folder, replacing_files, set_aside
from seapam.base.progress import Progress, Step, silent
from seapam.base.storage import (
    Location,
    as_path,
    digest,
    load,
    read_record,
    read_rows,
    save,
    write_json,
    write_table,
)
from seapam.deployments.calibrations import read_calibration
from seapam.evaluation import comparison
from seapam.evaluation.by_recorder import RECORDER_FILE, recorder_counts, write_recorder_comparison
from seapam.evaluation.call_type_comparison import CALL_TYPE_FILES, write_call_type_comparison
from seapam.evaluation.metrics import measure
from seapam.evaluation.predictions import predict_recordings
from seapam.models.folder import trainable_parameters
from seapam.models.window_classifier import Estimator
from seapam.plugins.registry import Registry, load_plugins
from seapam.simulation.ocean import Ocean, OceanOptions
from seapam.spec.study import Experiment, Study
from seapam.training import splits
from seapam.training.call_types import TypeTrial, halved_folds
from seapam.training.classes import recipe_for
from seapam.training.clips import call_type_notes, types_in
from seapam.training.feature_cache import FeatureCache
from seapam.training.learning import (
    TrainingJob,
    TrainingResult,
    TrainOptions,
    describe,
    explain_estimator,
    train_detector,
)
from seapam.training.outcomes import SPLIT_FILE, Comparison

FORMAT_VERSION = 2

_FOLDS_THAT_ROTATE = 5  # with this many, the next fold validates, so every group does so once
_RECORD = "experiment.json"
_FILES = (SPLIT_FILE, *comparison.FILES, *CALL_TYPE_FILES, RECORDER_FILE, _RECORD)


def experiment(
    study: str,
    inputs: Location | Iterable[Location],
    output: Location,
    *,
    name: str | None = None,
    labels: Location | Iterable[Location] | None = None,
    only: Sequence[str] = (),
    folds: int | None = None,
    options: LabelOptions = LabelOptions(),
    training: TrainOptions = TrainOptions(),
    ocean: OceanOptions = OceanOptions(),
    calibration: float | Location | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Run one of a study's comparisons of recipes, and write its tables and plots.

    `only` holds patterns for the recipes to run. `folds` replaces the experiment's number, and 1
    is a single hold-out. Finished folds are kept, so another call does only what is missing. A
    recipe that fails is among the result's `failures`, and does not stop the others.
    `ocean` replaces the arrivals, noise or ratios of an experiment that has them.
    Recipes that need true levels are run only with a `calibration`: dB, or a curve's file.
    """
    registry = load_plugins()
    selected_study = registry.study(study)
    grid = _find_experiment(selected_study, name)
    wanted = _selected(grid, only)
    folds = grid.folds if folds is None else folds
    if folds < 1:
        raise UsageError(f"The number of folds must be at least 1, not {folds}.")
    ocean_model = _ocean(grid, ocean, selected_study, registry)
    grid, unmet = _calibrated(grid, calibration, wanted)
    labelled = read_labels(selected_study, inputs, labels, options, progress)
    recipes_to_run = [
        recipe_for(labelled.classes, recipe, selected_study) for recipe in grid.recipes
    ]
    selected_study = replace(selected_study, labels=labelled.classes)
    notes = [*labelled.notes, *unmet]
    run_fold, report, setting = _run_fold, comparison.write_comparison, []
    if grid.by_clip:
        types = types_in(labelled.recordings, selected_study, grid.recipes[0])
        fold_splits = halved_folds(labelled.recordings, types, selected_study, folds, training.seed)
        notes += call_type_notes(labelled.recordings, types, selected_study)
        run_fold = type_trial = TypeTrial(types, ocean_model)
        report, setting = write_call_type_comparison, [type_trial.signature]
    else:
        fold_splits = _fold_splits(labelled.recordings, replace(grid, folds=folds), training.seed)
        report = write_recorder_comparison if grid.by_file else report
    if ocean_model and not ocean_model.added_noise.noise:
        notes.append("The noise is simulated. Give recordings of your own with --noise.")
    if len(fold_splits) < folds:
        notes.append(f"The recordings allow only {len(fold_splits)} folds, not {folds}.")

    folder = as_path(output)
    with claim(folder, _RECORD, _FILES) as work:
        cache = FeatureCache(work / "features", selected_study, registry)
        rows, errors, version = [], {}, [cache.version, FORMAT_VERSION, *setting]
        for recipe in recipes_to_run:
            training_recipe = training.applied_to(recipe)
            if grid.by_window:
                training_recipe = replace(
                    training_recipe,
                    training=replace(training_recipe.training, threshold_by="window"),
                )
            for fold, (training_set, validation_set, test) in enumerate(fold_splits, start=1):
                job = TrainingJob(training_recipe, training_set, validation_set, training)
                key = digest([*version, job.signature, describe(test)])
                path = work / "folds" / key
                if recipe.name in wanted and not load(path) and recipe.name not in errors:
                    fold_progress = _as_one_stage(
                        progress, f"{recipe.name}, fold {fold} of {len(fold_splits)}"
                    )
                    try:
                        save(path, run_fold(job, test, cache, work / "checkpoints", fold_progress))
                        shutil.rmtree(work / "checkpoints", ignore_errors=True)
                    except DiskFull:
                        raise  # no fault of the recipe's
                    except PamError as error:
                        errors[recipe.name] = str(error)
                if metrics := load(path):
                    rows.append({"recipe": recipe.name, "fold": fold, **metrics})
                    notes += [f"{recipe.name}, fold {fold}: {n}" for n in metrics.get("notes", [])]
        split = [list(map(describe, fold_split)) for fold_split in fold_splits]
        state = digest([grid.name, str(training), split, *version])
        keeps_earlier = _holds_other_comparison(folder, state, rows)
        if keeps_earlier:
            notes.append(f"An earlier comparison was moved to {next_archive_folder(folder)}.")
        facts = {
            "study": selected_study.name,
            "experiment": grid.name,
            "folds": len(fold_splits),
            "notes": notes,
        }
        facts |= {"ocean": ocean_model.record} if ocean_model else {}
        record = {"format_version": FORMAT_VERSION, **facts, "state": state}
        with replacing_files(folder, _FILES) as staging:
            report(staging, rows, errors)
            _write_split(staging / SPLIT_FILE, fold_splits)
            write_json(staging / _RECORD, record)
            if keeps_earlier:
                set_aside(folder, _FILES)
        shutil.rmtree(work / "features", ignore_errors=True)
    return Comparison(folder, notes, errors, labelled.unreadable, labelled.doubts)


def _holds_other_comparison(folder: Path, state: str, rows: Sequence[dict[str, Any]]) -> bool:
    """Whether the folder has a comparison with other settings or software, or with more folds."""
    if not (folder / comparison.FOLDS).exists():
        return False
    if read_record(folder / _RECORD).get("state") != state:
        return True
    earlier = {(row.get("recipe"), row.get("fold")) for row in read_rows(folder / comparison.FOLDS)}
    return not earlier <= {(row["recipe"], str(row["fold"])) for row in rows}


def _find_experiment(study: Study, name: str | None) -> Experiment:
    """The study's experiment of this name or, without one, its first."""
    for grid in study.experiments:
        if name in (None, grid.name):
            return grid
    known = "; ".join(f"{grid.name} ({grid.summary})" for grid in study.experiments) or "none"
    raise UsageError(f"The {study.name} study has no such experiment. It has: {known}.")


def _ocean(
    grid: Experiment, options: OceanOptions, study: Study, registry: Registry
) -> Ocean | None:
    """The echoes and noise of an experiment that has them, with the user's replacements."""
    if grid.arrivals:
        with_arrivals = replace(options, arrivals=options.arrivals or grid.arrivals)
        return Ocean.load(with_arrivals, study, registry.readers)
    if options.arrivals or options.noise or options.snr_db:
        raise UsageError(f"The {grid.name} experiment takes no arrivals, noise or ratios.")
    return None


def _selected(grid: Experiment, patterns: Sequence[str]) -> list[str]:
    """The names of the recipes that match any pattern. Without patterns, all of them."""
    names = [recipe.name for recipe in grid.recipes]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            some = ", ".join(names[:6]) + (", ..." if len(names) > 6 else "")
            raise UsageError(f"No recipe of this experiment matches {pattern!r}. It has: {some}")
    return [name for name in names if any(fnmatchcase(name, p) for p in patterns or ["*"])]


def _calibrated(
    grid: Experiment, given: float | Location | None, wanted: Sequence[str]
) -> tuple[Experiment, list[str]]:
    """The experiment with a calibration applied, and notes on recipes left out for lack of one."""
    calibration, needing = read_calibration(given), [r.name for r in grid.recipes if r.calibrated]
    if calibration and not needing:
        raise UsageError(f"The {grid.name} experiment takes no calibration.")
    if calibration:
        recipes = (
            replace(r, featuriser=r.calibrated(calibration)) if r.calibrated else r
            for r in grid.recipes
        )
        return replace(grid, recipes=tuple(recipes)), []
    unmet = [
        f"{name} needs true levels, so give --calibration." for name in needing if name in wanted
    ]
    if len(unmet) == len(wanted):
        raise UsageError(" ".join(unmet))
    return replace(grid, recipes=tuple(r for r in grid.recipes if not r.calibrated)), unmet


FoldSplit = tuple[list[LabelledRecording], list[LabelledRecording], list[LabelledRecording]]


def _fold_splits(
    recordings: Sequence[LabelledRecording], grid: Experiment, seed: int
) -> list[FoldSplit]:
    """The training, validation and test sets of each fold."""
    if grid.folds == 1:
        tests = [splits.hold_out(recordings, grid.test_share, seed, fewest=3)[1]]
    else:
        tests = splits.folds(recordings, grid.folds, seed, fewest=4 if grid.folds == 2 else 3)
    if len(tests) >= _FOLDS_THAT_ROTATE:
        pairs = zip([*tests[1:], tests[0]], tests, strict=True)
        return [(splits.without_recordings(recordings, [*a, *b]), a, b) for a, b in pairs]
    folds = []
    for test in tests:
        rest = splits.without_recordings(recordings, test)
        training_set, validation_set = splits.hold_out(rest, grid.validation_share, seed)
        folds.append((training_set, validation_set, test))
    return folds


def _run_fold(
    job: TrainingJob,
    test: Sequence[LabelledRecording],
    cache: FeatureCache,
    work: Path,
    progress: Progress,
) -> dict[str, Any]:
    """Train a detector on one fold, and return its test metrics and its costs."""
    started = time.perf_counter()
    result = train_detector(job, cache, work, progress)
    trained = time.perf_counter()
    predictions = predict_recordings(
        result.detector, cache.study, test, cache.registry.readers, progress
    )
    speed = sum(covered(h.analysed) for h in predictions) / (time.perf_counter() - trained)
    return {
        **comparison.compared_metrics(
            measure(predictions, result.detector, cache.study, resamples=0)
        ),
        "recorders": recorder_counts(predictions, result.detector.threshold, cache.study),
        "notes": result.notes,
        "threshold": result.detector.threshold,
        "epochs": len(result.history),
        "trainable_parameters": trainable_parameters(result.module, job.recipe.training),
        "training_s": round(trained - started, 1),
        "times_real_time": round(speed, 1),
        **_learning_curves(job, result),
    }


def _learning_curves(job: TrainingJob, result: TrainingResult) -> dict[str, Any]:
    """A network's losses by epoch, or an estimator's learning curve and feature importances."""
    if isinstance(job.recipe.network, Estimator):
        return {**explain_estimator(job.recipe, result.examples), "trainable_parameters": None}
    epochs = enumerate(result.history, start=1)
    return {"losses": [(n, epoch.training_loss, epoch.validation_loss) for n, epoch in epochs]}


def _as_one_stage(progress: Progress, stage: str) -> Progress:
    """A progress callback that shows only the training steps, under the name `stage`."""

    def fold_progress(step: Step) -> None:
        if step.stage.startswith("Training"):
            progress(step._replace(stage=stage + step.stage.removeprefix("Training")))

    return fold_progress


def _write_split(path: Path, fold_splits: Sequence[FoldSplit]) -> None:
    """Write the subset that each recording is in, in each fold."""
    rows = (
        (fold, labelled.recording.name, labelled.channel, labelled.group, subset)
        for fold, parts in enumerate(fold_splits, start=1)
        for subset, part in zip(("training", "validation", "test"), parts, strict=True)
        for labelled in part
    )
    write_table(path, ("fold", "file", "channel", "group", "side"), rows)
