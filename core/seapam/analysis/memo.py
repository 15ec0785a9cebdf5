"""What earlier runs into a results folder have worked out, so that a rerun does only the rest."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from seapam.errors import PamError
from seapam.storage import digest

_COMMIT_EVERY_S = 2


class Memo:
    """JSON values, stored under all that they depend on. Deleting the file costs only time."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._committed = database, time.monotonic()
        self._was_empty = not database.execute("SELECT 1 FROM memo LIMIT 1").fetchone()

    def get(self, key: object) -> Any:
        """What an earlier run stored, or None."""
        if self._was_empty:
            return None
        found = self._database.execute("SELECT value FROM memo WHERE key = ?", [digest(key)])
        return next((json.loads(value) for (value,) in found), None)

    def alias(self, keys: Sequence[object]) -> str:
        """One name for all these keys: the one that any of them has had before."""
        known = [self.get(key) for key in keys]
        name = next(filter(None, known), None) or digest(keys)
        for key, old in zip(keys, known, strict=True):
            if not old:
                self.put(key, name)
        return name

    def put(self, key: object, value: object) -> None:
        self._database.execute("REPLACE INTO memo VALUES (?, ?)", [digest(key), json.dumps(value)])
        if time.monotonic() - self._committed > _COMMIT_EVERY_S:
            self._database.commit()
            self._committed = time.monotonic()


@contextmanager
def open_memo(path: Path) -> Iterator[Memo]:
    try:
        if not _is_sound(path):
            path.unlink()
        with closing(sqlite3.connect(path)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS memo (key TEXT PRIMARY KEY, value TEXT)")
            try:
                yield Memo(database)
            finally:
                database.commit()
    except sqlite3.OperationalError as error:
        raise PamError(f"{path} cannot be written: {error}. Is the disk full?") from error


def _is_sound(path: Path) -> bool:
    with closing(sqlite3.connect(path)) as database:
        try:
            return database.execute("PRAGMA quick_check").fetchone() == ("ok",)
        except sqlite3.OperationalError:
            raise  # the disk's fault, not the file's
        except sqlite3.DatabaseError:
            return False
