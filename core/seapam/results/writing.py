"""Making way in a results folder for a new run."""

from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from seapam.audio.files import Found
from seapam.outputs import set_aside
from seapam.results import tables
from seapam.results.folder import read_run_file
from seapam.storage import read_rows, write_json


def file_names(studies: Collection[str]) -> list[str]:
    """What a run writes beside `run.json`."""
    own = [f"{s}/{name}" for s in studies for name in (tables.DETECTIONS_FILE, tables.EFFORT_FILE)]
    return [*own, tables.RECORDINGS_FILE, tables.REPORT_FILE]


def earlier_run(folder: Path) -> dict[str, Any]:
    """The folder's `run.json`, or nothing."""
    return read_run_file(folder) if (folder / tables.RUN_FILE).exists() else {}


def make_way(
    folder: Path, found: Found, studies: dict[str, Any], software: dict[str, str]
) -> dict[str, Any]:
    """Mark the folder as being rewritten, and return the new settings.

    The old results are set aside, not overwritten, if they cover recordings that this run does
    not, or if something was made from them that would no longer be true.
    """
    earlier = earlier_run(folder)
    kept = earlier.get("studies", {})
    inputs = [{"path": str(given.path), "prefix": given.prefix} for given in found.inputs]
    made = {study: _made_from(folder, study) for study in kept}
    moved = None
    if earlier and (
        any(given not in inputs for given in earlier["inputs"])
        or _listed_files(folder) - found.files.keys()
        or any(made[s] and kept[s]["state"] != studies[s]["state"] for s in kept.keys() & studies)
    ):
        derived = [name for names in made.values() for name in names]
        moved = set_aside(folder, [*derived, *file_names(kept), tables.RUN_FILE])
        kept = {}
    settings = {
        "format_version": tables.FORMAT_VERSION,
        "complete": False,
        "finished": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "inputs": inputs,
        "passed_over": dict(found.passed_over),
        "earlier_results": moved and moved.relative_to(folder).as_posix(),
        "studies": {**kept, **studies},
        "software": software,
    }
    write_json(folder / tables.RUN_FILE, settings)
    (folder / tables.REPORT_FILE).unlink(missing_ok=True)
    return settings


def _listed_files(folder: Path) -> set[str]:
    path = folder / tables.RECORDINGS_FILE
    return {row.get("file", "") for row in read_rows(path)} if path.exists() else set()


def _made_from(folder: Path, study: str) -> list[str]:
    """Whatever else is in a study's folder, such as a count of animals."""
    names = (f"{study}/{path.name}" for path in (folder / study).glob("[!.]*"))
    return [name for name in names if name not in file_names([study])]
