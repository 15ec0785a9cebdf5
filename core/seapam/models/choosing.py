"""Which of several studies each model is for."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from seapam.errors import UsageError
from seapam.models.folder import SETTINGS_FILE, Model, load_model
from seapam.plugins.registry import Registry
from seapam.study import Study


def models_for(
    studies: Sequence[Study], folders: Sequence[Path], registry: Registry
) -> dict[str, Model]:
    """The models in these folders, by study. Each folder says which it is for."""
    by_name = {study.name: study for study in studies}
    given: dict[str, Model] = {}
    for folder in folders:
        study = studies[0]  # if the folder does not say, loading it tells what is wrong
        with suppress(LookupError, OSError, TypeError, ValueError):
            study = by_name[json.loads((folder / SETTINGS_FILE).read_bytes())["study"]]
        model = load_model(folder, study, registry)
        if given.setdefault(study.name, model) is not model:
            raise UsageError(
                f"{given[study.name].folder} and {folder} are both for {study.name}. Give one"
                " model for each study."
            )
    return given
