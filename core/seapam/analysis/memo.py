"""What earlier runs into a results folder have worked out, so that a rerun does only the rest."""

import json
import sqlite3
import time
from pathlib import Path
from typing import Any

from seapam.storage import digest

_COMMIT_EVERY_S = 2


class Memo:
    """JSON values, stored under all that they depend on. Deleting the file costs only time."""

    def __init__(self, path: Path) -> None:
        self._committed = time.monotonic()
        try:
            self._open(path)
        except sqlite3.DatabaseError:
            self._database.close()
            path.unlink()
            self._open(path)

    def get(self, key: object) -> Any:
        found = self._database.execute("SELECT value FROM memo WHERE key = ?", [digest(key)])
        return next((json.loads(value) for (value,) in found), None)

    def put(self, key: object, value: object) -> None:
        self._database.execute("REPLACE INTO memo VALUES (?, ?)", [digest(key), json.dumps(value)])
        if time.monotonic() - self._committed > _COMMIT_EVERY_S:
            self._database.commit()
            self._committed = time.monotonic()

    def close(self) -> None:
        self._database.commit()
        self._database.close()

    def _open(self, path: Path) -> None:
        self._database: sqlite3.Connection = sqlite3.connect(path)
        self._database.execute("CREATE TABLE IF NOT EXISTS memo (key TEXT PRIMARY KEY, value TEXT)")
        if self._database.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError
