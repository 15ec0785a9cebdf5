"""Telling whether a training has already been done, so that repeating it changes nothing."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from seapam.annotations.labelled import LabelledSet
from seapam.base.errors import PamError
from seapam.base.storage import as_path, digest, file_hash
from seapam.models.folder import SETTINGS_FILE, Model, load_model
from seapam.plugins.installing import exact_version
from seapam.plugins.registry import Registry
from seapam.results.store import finished_run
from seapam.simulation.ocean import Ocean
from seapam.spec.study import Study
from seapam.training.job import TrainingJob, TrainOptions
from seapam.training.outcomes import SPLIT_FILE

_LIBRARIES = ("jax", "flax", "optax")


def start_key(start: Model | None, results: Path | None, study: Study, output: Path) -> object:
    """What a training starts from: a model, or the one that made some results, or nothing.

    A model that is trained in place is gone afterwards, so it is known only by its place.
    """
    if results:
        return finished_run(results)["studies"][study.name]["model"]["fingerprint"]
    if start and start.folder.resolve() == output.resolve():
        return "in place"
    return start and hashlib.sha256(start.files[SETTINGS_FILE]).hexdigest()


def training_signature(
    study: Study,
    labelled: LabelledSet,
    files: Mapping[str, Path],
    recipe: str | None,
    start: object,
    options: TrainOptions,
    ocean: Ocean,
    registry: Registry,
) -> str:
    """A hash of all that decides what `train` makes. `start` is a `start_key`.

    `files` are all the recordings: those without labels show a model's false alarms.
    """
    recipes = [study.recipe(recipe)] if recipe or not start else study.every_recipe.values()
    weights = as_path(options.weights).rglob("*") if options.weights else ()
    return digest(
        [
            [study.name, study.band_hz, study.definition and asdict(study.definition)],
            # A call-type classifier follows the starter, unless it is given another detector.
            study.starter and study.has_starter and file_hash(study.starter / SETTINGS_FILE),
            TrainingJob(study.recipe(), labelled.recordings, (), options).signature,
            [[each.group, each.fingerprint] for each in labelled.recordings],
            [[name, _file_state(path)] for name, path in files.items()],
            [labelled.classes, labelled.unproven, labelled.doubts, dict(labelled.unreadable)],
            [TrainingJob(options.applied_to(each), (), (), options).signature for each in recipes],
            [recipe, start, [file_hash(path) for path in sorted(weights) if path.is_file()]],
            [augment.__name__ for augment in ocean.augmentations],
            [registry.software(), list(map(exact_version, _LIBRARIES))],
        ]
    )


def _file_state(path: Path) -> tuple[int, int] | None:
    """A file's size and the time of its last change, or None if it cannot be reached."""
    with suppress(OSError):
        facts = path.stat()
        return facts.st_size, facts.st_mtime_ns
    return None


def finished_model(folder: Path, signature: str, study: Study, registry: Registry) -> Model | None:
    """The model in the folder, if it is whole and a training with this signature made it."""
    with suppress(PamError):
        model = load_model(folder, study, registry)
        if model.model_card.training_signature == signature and (folder / SPLIT_FILE).is_file():
            return model
    return None
