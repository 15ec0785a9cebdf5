"""A run's tables as it wrote them, whatever has become of the files since.

People open tables in spreadsheets, and sort, cut and save them. So a run keeps a spare copy of
each under its hash, and that is read in place of a file whose hash has changed.
"""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from seapam.errors import PamError
from seapam.outputs import WORK_FOLDER
from seapam.storage import file_hash, replacing

_SPARES = f"{WORK_FOLDER}/tables"


class RunTables:
    """The files of the run that `settings`, its `run.json`, describes."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.folder, self.settings = folder, settings
        self._hashes: dict[Path, tuple[object, str]] = {}

    def path(self, name: str) -> Path:
        """Where the run's own version of a file is. `name` is its path within the folder."""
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
        own = self.settings["studies"].get(name.partition("/")[0], {})
        written = self.settings["sha256"][name], own.get("next_sha256", {}).get(name)
        return self._hash(self.folder / name) in written

    def edited(self, study: str | None = None) -> list[str]:
        """The tables that are not as written: all of them, or one study's."""
        names = (name for name in self.settings["sha256"] if is_table(name))
        own = (name for name in names if study in (None, name.partition("/")[0]))
        return [name for name in own if not self.is_as_written(name)]

    def _hash(self, path: Path) -> str:
        """Empty if there is no such file. It is read again only if it has been written to."""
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
    return folder / _SPARES / f"{sha256[:24]}.csv"


def keep_spare(folder: Path, table: Path, sha256: str) -> None:
    spare = spare_path(folder, sha256)
    if not spare.exists() or file_hash(spare) != sha256:
        with replacing(spare) as draft:
            shutil.copyfile(table, draft)


def drop_unused_spares(folder: Path, hashes: Mapping[str, str]) -> None:
    for path in set((folder / _SPARES).glob("*.csv")) - {
        spare_path(folder, sha256) for sha256 in hashes.values()
    }:
        with suppress(OSError):  # Windows keeps a file that another program is reading
            path.unlink()
