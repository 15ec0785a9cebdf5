"""`run.json`: what a results folder holds, and the settings that made it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from seapam.audio.files import Input
from seapam.errors import PamError, UsageError
from seapam.outputs import WORK_FOLDER
from seapam.results import tables
from seapam.storage import write_json

_SPARE = f"{WORK_FOLDER}/{tables.RUN_FILE}"
_NEW_IN_VERSION_2: dict[str, Any] = {"doubts": [], "kept": [], "changed": []}


def read_run_file(folder: Path) -> dict[str, Any]:
    """The folder's settings. If the file is damaged, they come from its spare copy."""
    has_tables = (folder / tables.RECORDINGS_FILE).exists()
    for name in (tables.RUN_FILE, _SPARE) if has_tables else (tables.RUN_FILE,):
        with suppress(FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError):
            return _parsed(folder, (folder / name).read_bytes())
    if has_tables and studies_with_tables(folder):
        raise PamError(
            f"{folder / tables.RUN_FILE} is missing or damaged. Run the analysis into that folder"
            " again, with all its options. Your verdicts are kept."
        )
    raise UsageError(
        f"{folder} is not a results folder: it has no {tables.RUN_FILE} that pam wrote."
    )


def finished_run(folder: Path) -> dict[str, Any]:
    settings = read_run_file(folder)
    if not settings["complete"]:
        raise PamError(f"The run into {folder} was stopped. Run it again to finish it.")
    return settings


def write_run_file(folder: Path, settings: dict[str, Any]) -> None:
    for name in (tables.RUN_FILE, _SPARE):
        write_json(folder / name, settings)


def repair_run_file(folder: Path) -> None:
    """Give a results folder that has lost its `run.json` one, so that a run can take it over.

    Without a spare copy it only names the studies there, whose tables a run then moves aside.
    """
    path = folder / tables.RUN_FILE
    with suppress(OSError, KeyError, TypeError, ValueError):
        _parsed(folder, path.read_bytes())
        return
    try:
        write_json(path, read_run_file(folder))
    except UsageError:
        return
    except PamError:
        studies: dict[str, Any] = {name: {"model": {}} for name in studies_with_tables(folder)}
        lost = {"format_version": tables.FORMAT_VERSION, "complete": False, "is_lost": True}
        write_json(path, {**lost, "studies": studies, "sha256": {}})


def studies_with_tables(folder: Path) -> list[str]:
    """The studies that a run has written there, by the headers of their tables of effort."""
    header = ",".join(tables.EFFORT_COLUMNS[:6]).encode()
    names = []
    for path in sorted(folder.glob(f"*/{tables.EFFORT_FILE}")):
        with suppress(OSError), path.open("rb") as file:
            if file.read(len(header)) == header:
                names.append(path.parent.name)
    return names


def audio_path(settings: dict[str, Any], file: str) -> Path:
    inputs = (Input(Path(given["path"]), given["prefix"]) for given in settings["inputs"])
    return next(path for given in inputs if (path := given.path_of(file)))


def _parsed(folder: Path, content: bytes) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(content)
    if settings["format_version"] > tables.FORMAT_VERSION:
        raise PamError(f"The results in {folder} were written by a newer pam. Upgrade to use them.")
    is_whole = "complete" in settings and isinstance(settings["sha256"], dict)
    if not is_whole or not all("model" in own for own in dict(settings["studies"]).values()):
        raise ValueError("not all of it is there")
    if (moved := settings.get("earlier_results")) and "reasons" not in moved:
        moved["reasons"] = {"": moved.pop("reason")}  # version 1 moved all studies at once
    return _NEW_IN_VERSION_2 | settings
