"""Reading `run.json`."""

import json
from pathlib import Path
from typing import Any

from seapam.audio.files import Input
from seapam.errors import PamError, UsageError
from seapam.results import tables


def read_run_file(folder: Path) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = json.loads((folder / tables.RUN_FILE).read_bytes())
        is_newer = settings["format_version"] > tables.FORMAT_VERSION
        if not is_newer and not settings.keys() >= {"complete", "studies", "sha256"}:
            raise ValueError
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise UsageError(
            f"{folder} is not a results folder: it has no {tables.RUN_FILE} that pam wrote."
        ) from error
    if is_newer:
        raise PamError(f"The results in {folder} were written by a newer pam. Upgrade to use them.")
    return settings


def finished_run(folder: Path) -> dict[str, Any]:
    settings = read_run_file(folder)
    if not settings["complete"]:
        raise PamError(f"The run into {folder} was stopped. Run it again to finish it.")
    return settings


def audio_path(settings: dict[str, Any], file: str) -> Path:
    inputs = (Input(Path(given["path"]), given["prefix"]) for given in settings["inputs"])
    return next(path for given in inputs if (path := given.path_of(file)))
