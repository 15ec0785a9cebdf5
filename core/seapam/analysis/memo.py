"""What earlier runs into a results folder have worked out, so that a rerun does only the rest."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from seapam.caching import verified, with_checksum
from seapam.errors import PamError
from seapam.storage import digest, disk_full

_COMMIT_EVERY_S = 2
_SCHEMA = "CREATE TABLE memo (key TEXT PRIMARY KEY, value BLOB)"
_DISK_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)


class Memo:
    """JSON values, stored under all that they depend on. Deleting the file costs only time."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._committed = database, time.monotonic()
        self._was_empty = not database.execute("SELECT 1 FROM memo LIMIT 1").fetchone()

    def get(self, key: object) -> Any:
        """What an earlier run stored, or None if there is nothing or it is damaged."""
        if self._was_empty:
            return None
        name = digest(key)
        query = "SELECT CAST(value AS BLOB) FROM memo WHERE key = ? AND value NOT NULL"
        row = self._database.execute(query, [name]).fetchone()
        content = verified(name, row[0]) if row else None
        return None if content is None else json.loads(content)

    def alias(self, keys: Sequence[object]) -> str:
        """One name for all these keys: the one that any of them has had before."""
        known = [self.get(key) for key in keys]
        name = next(filter(None, known), None) or digest(keys)
        for key, old in zip(keys, known, strict=True):
            if not old:
                self.put(key, name)
        return name

    def put(self, key: object, value: object) -> None:
        name = digest(key)
        stored = with_checksum(name, json.dumps(value).encode())
        self._database.execute("REPLACE INTO memo VALUES (?, ?)", [name, stored])
        if time.monotonic() - self._committed > _COMMIT_EVERY_S:
            self._database.commit()
            self._committed = time.monotonic()


@contextmanager
def open_memo(path: Path) -> Iterator[Memo]:
    """The cache in this file. A damaged file is replaced by an empty one."""
    try:
        if not _is_sound(path):
            path.unlink(missing_ok=True)
            with closing(sqlite3.connect(path)) as database:
                database.execute(_SCHEMA)
        with closing(sqlite3.connect(path)) as database:
            try:
                yield Memo(database)
            finally:
                database.commit()
    except sqlite3.DatabaseError as error:
        if _primary_code(error) == sqlite3.SQLITE_FULL:
            raise disk_full(path) from error
        raise PamError(
            f"The cache {path} cannot be used: {error}. Check that its disk is connected and is"
            " not full, and run the command again."
        ) from error


def _is_sound(path: Path) -> bool:
    """Whether the file is a whole database, with this table, that can be added to."""
    try:
        with closing(sqlite3.connect(path)) as database:
            schema = database.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
            checked = database.execute("PRAGMA integrity_check").fetchone()
            if schema != [(_SCHEMA,)] or checked != ("ok",):
                return False
            database.execute("DELETE FROM memo WHERE key IS NULL")  # fails if marked read-only
            return True
    except UnicodeDecodeError:  # SQLite's message quotes the damage
        return False
    except sqlite3.DatabaseError as error:
        if _primary_code(error) in _DISK_FAULTS:
            raise
        return False


def _primary_code(error: sqlite3.Error) -> int:
    """SQLite's result code without its details, or 0 for an error of Python's own."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
