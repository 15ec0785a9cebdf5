"""`experiment`: a study's grid of recipes, trained and tested on one split."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from seapam.annotations.labelled import LabelOptions
from seapam.annotations.reading import read_labels
from seapam.base.errors import DiskFull, PamError, UsageError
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
from seapam.evaluation.by_recorder import RECORDER_FILE
from seapam.evaluation.call_type_comparison import CALL_TYPE_FILES
from seapam.plugins.registry import Registry, load_plugins
from seapam.simulation.ocean import Ocean, OceanOptions
from seapam.spec.study import Experiment, Study
from seapam.training.feature_cache import FeatureCache
from seapam.training.job import TrainingJob, TrainOptions, describe
from seapam.training.outcomes import SPLIT_FILE, Comparison
from seapam.training.splits import Fold
from seapam.training.task_pipeline import Workspace
from seapam.training.tasks import pipeline_for_experiment

FORMAT_VERSION = 2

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
    pipeline, recipes = pipeline_for_experiment(grid, selected_study, labelled, ocean_model)
    fold_splits = pipeline.folds(replace(grid, folds=folds), training.seed)
    selected_study = replace(selected_study, labels=labelled.classes)
    notes = [*labelled.notes, *unmet, *pipeline.notes(None)]
    if ocean_model and not ocean_model.added_noise.noise:
        notes.append("The noise is simulated. Give recordings of your own with --noise.")
    if len(fold_splits) < folds:
        notes.append(f"The recordings allow only {len(fold_splits)} folds, not {folds}.")

    folder = as_path(output)
    with claim(folder, _RECORD, _FILES) as work:
        cache = FeatureCache(work / "features", selected_study, registry)
        rows, errors, version = [], {}, [cache.version, FORMAT_VERSION, *pipeline.signature]
        for recipe in recipes:
            training_recipe = training.applied_to(recipe)
            for fold, (training_set, validation_set, test) in enumerate(fold_splits, start=1):
                job = TrainingJob(training_recipe, training_set, validation_set, training)
                key = digest([*version, job.signature, describe(test)])
                path = work / "folds" / key
                if recipe.name in wanted and not load(path) and recipe.name not in errors:
                    fold_progress = _as_one_stage(
                        progress, f"{recipe.name}, fold {fold} of {len(fold_splits)}"
                    )
                    workspace = Workspace(cache, work / "checkpoints", fold_progress)
                    try:
                        save(path, pipeline.test(job, test, workspace))
                        shutil.rmtree(workspace.folder, ignore_errors=True)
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
            pipeline.write_comparison(staging, rows, errors)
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


def _as_one_stage(progress: Progress, stage: str) -> Progress:
    """A progress callback that shows only the training steps, under the name `stage`."""

    def fold_progress(step: Step) -> None:
        if step.stage.startswith("Training"):
            progress(step._replace(stage=stage + step.stage.removeprefix("Training")))

    return fold_progress


def _write_split(path: Path, fold_splits: Sequence[Fold]) -> None:
    """Write the subset that each recording is in, in each fold."""
    rows = (
        (fold, labelled.recording.name, labelled.channel, labelled.group, subset)
        for fold, parts in enumerate(fold_splits, start=1)
        for subset, part in zip(("training", "validation", "test"), parts, strict=True)
        for labelled in part
    )
    write_table(path, ("fold", "file", "channel", "group", "side"), rows)
