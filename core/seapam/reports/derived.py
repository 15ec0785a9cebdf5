"""A folder of files made from a run's tables, which is replaced as a whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from seapam.errors import PamError
from seapam.outputs import contents, set_aside
from seapam.results.folder import Results
from seapam.storage import file_hash, move, read_record, write_json

FORMAT_VERSION = 1
_RECORD = "settings.json"


@contextmanager
def derived_folder(
    results: Results, name: str, settings: dict[str, Any], notes: list[str]
) -> Iterator[Path]:
    """Yield a draft of the results' folder `name`. A file that a person changed is set aside.

    `settings` and `notes` are recorded as they stand at the end.
    """
    folder, draft = results.folder / name, results.folder / ".cache" / "derived" / name
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(draft.with_suffix(".lock"), timeout=0):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            yield draft
            hashes = {path.name: file_hash(path) for path in contents(draft)}
            record = {"format_version": FORMAT_VERSION, **settings, "notes": notes}
            write_json(draft / _RECORD, {**record, "sha256": hashes})
            _clear(results.folder, name, set(hashes), notes)
            folder.mkdir(exist_ok=True)
            for path in contents(draft):
                move(path, folder / path.name)
    except Timeout as error:
        raise PamError(f"Another command is writing to {folder}. Wait for it.") from error


def _clear(root: Path, name: str, coming: set[str], notes: list[str]) -> None:
    """Leave nothing of the earlier version. Files that a person added stay."""
    written = read_record(root / name / _RECORD).get("sha256", {})
    ours = [path for path in contents(root / name) if path.name in {*written, *coming}]
    if edited := [f"{name}/{p.name}" for p in ours if file_hash(p) != written.get(p.name)]:
        target = set_aside(root, edited)
        notes.append(f"{', '.join(edited)} had been edited. That is not read, and is in {target}.")
    for path in ours:
        if path.name not in coming:
            path.unlink(missing_ok=True)
