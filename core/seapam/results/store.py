"""`run.json` and the run's tables as it wrote them, whatever has become of the files since.

People open tables in spreadsheets, and sort, cut and save them. So a run keeps a spare copy of
each under its hash, and that is read in place of a file whose hash has changed.
"""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from seapam.audio.files import Input
from seapam.base.errors import PamError, UsageError
from seapam.base.outputs import WORK_FOLDER
from seapam.base.storage import file_hash, replacing, write_json
from seapam.results import tables

_SPARE_TABLES = f"{WORK_FOLDER}/tables"

_SPARE_RUN_FILE = f"{WORK_FOLDER}/{tables.RUN_FILE}"
_NEW_IN_VERSION_2: dict[str, Any] = {"doubts": [], "kept": [], "changed": []}


class RunTables:
    """The files of the run that `settings`, its `run.json`, describes."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.folder, self.settings = folder, settings
        self._hashes: dict[Path, tuple[object, str]] = {}

    def path(self, name: str) -> Path:
        """The path of a file as the run wrote it. `name` is its path within the folder."""
        if found := self.find(name):
            return found
        raise PamError(
            f"{self.folder / name} has been edited or removed since the run, and pam has no other"
            " copy. Run the analysis into that folder again: your file and your verdicts are kept."
        )

    def find(self, name: str) -> Path | None:
        """As `path`, but None if that version is gone."""
        if self.is_as_written(name):
            return self.folder / name
        sha256 = self.settings["sha256"][name]
        spare = spare_path(self.folder, sha256)
        return spare if self._hash(spare) == sha256 else None

    def is_as_written(self, name: str) -> bool:
        """False for a file of the run's that has been edited or removed."""
        if name not in self.settings["sha256"]:
            return True
        # A table that follows the verdicts has two hashes while it is being replaced.
        study = self.settings["studies"].get(name.partition("/")[0], {})
        written = self.settings["sha256"][name], study.get("next_sha256", {}).get(name)
        return self._hash(self.folder / name) in written

    def edited(self, study: str | None = None) -> list[str]:
        """The tables that are not as written: all of them, or one study's."""
        names = (name for name in self.settings["sha256"] if is_table(name))
        wanted = (name for name in names if study in (None, name.partition("/")[0]))
        return [name for name in wanted if not self.is_as_written(name)]

    def _hash(self, path: Path) -> str:
        """A file's hash, or "" if it is missing. It is read again only after a change."""
        try:
            facts = path.stat()
            state = facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
            if self._hashes.get(path, (None, ""))[0] != state:
                self._hashes[path] = state, file_hash(path)
        except FileNotFoundError:
            return ""
        return self._hashes[path][1]


def is_table(name: str) -> bool:
    return name.endswith(".csv")


def spare_path(folder: Path, sha256: str) -> Path:
    """Where the spare copy of the table with this hash is kept."""
    return folder / _SPARE_TABLES / f"{sha256[:24]}.csv"


def keep_spare(folder: Path, table: Path, sha256: str) -> None:
    """Copy a table to its spare path, unless a sound copy is there."""
    spare = spare_path(folder, sha256)
    if not spare.exists() or file_hash(spare) != sha256:
        with replacing(spare) as draft:
            shutil.copyfile(table, draft)


def drop_unused_spares(folder: Path, hashes: Mapping[str, str]) -> None:
    """Delete the spare copies of all tables but those with these hashes."""
    for path in set((folder / _SPARE_TABLES).glob("*.csv")) - {
        spare_path(folder, sha256) for sha256 in hashes.values()
    }:
        with suppress(OSError):  # Windows keeps a file that another program is reading
            path.unlink()


def read_run_file(folder: Path) -> dict[str, Any]:
    """The folder's settings. If the file is damaged, they come from its spare copy."""
    has_tables = (folder / tables.RECORDINGS_FILE).exists()
    for name in (tables.RUN_FILE, _SPARE_RUN_FILE) if has_tables else (tables.RUN_FILE,):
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
    """The content of `run.json`. Raises PamError if the run was stopped."""
    settings = read_run_file(folder)
    if not settings["complete"]:
        raise PamError(f"The run into {folder} was stopped. Run it again to finish it.")
    return settings


def write_run_file(folder: Path, settings: dict[str, Any]) -> None:
    """Write `run.json` and its spare copy."""
    for name in (tables.RUN_FILE, _SPARE_RUN_FILE):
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
    """Where a recording lay when it was analysed, from its name in the tables."""
    inputs = (Input(Path(given["path"]), given["prefix"]) for given in settings["inputs"])
    return next(path for given in inputs if (path := given.path_of(file)))


def _parsed(folder: Path, content: bytes) -> dict[str, Any]:
    """The content of a `run.json`, checked and brought up to the current format."""
    settings: dict[str, Any] = json.loads(content)
    if settings["format_version"] > tables.FORMAT_VERSION:
        raise PamError(f"The results in {folder} were written by a newer pam. Upgrade to use them.")
    is_whole = "complete" in settings and isinstance(settings["sha256"], dict)
    if not is_whole or not all("model" in study for study in dict(settings["studies"]).values()):
        raise ValueError("not all of it is there")
    if (moved := settings.get("earlier_results")) and "reasons" not in moved:
        moved["reasons"] = {"": moved.pop("reason")}  # version 1 moved all studies at once
    return _NEW_IN_VERSION_2 | settings
