"""Which model each of several studies runs with."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from seapam.errors import UsageError
from seapam.models.folder import SETTINGS_FILE, Model, load_model
from seapam.plugins.registry import Registry


def models_for(
    names: Sequence[str], folders: Sequence[Path], registry: Registry
) -> tuple[dict[str, Model], list[str]]:
    """By study, with notes. Each folder says which it is for, and the rest get their starters.

    A study that has no model is left out of `all`, unless it is named too, or none has one.
    """
    studies = registry.studies(names)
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
    ready = {s.name for s in studies if s.name in given or s.has_starter}
    named = {name.strip().lower() for name in names}
    chosen = [s for s in studies if s.name in ready or s.name.lower() in named or not ready]
    notes = [
        f"The {name} study was left out: it has no starter model. Give it one with --model."
        for name in sorted(by_name.keys() - {study.name for study in chosen})
    ]
    return {s.name: given.get(s.name) or load_model(None, s, registry) for s in chosen}, notes
