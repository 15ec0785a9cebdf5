"""The pass over the audio, and the cache that lets it skip what an earlier pass finished."""

import json
import sqlite3
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from seapam.audio.recording import Recording
from seapam.base.errors import PamError
from seapam.base.parallel import ahead
from seapam.base.progress import Progress, Step
from seapam.base.storage import digest, disk_full, verified, with_checksum
from seapam.pipeline.chunks import Chunk, ChunkResult
from seapam.pipeline.executors import Executor, Submit
from seapam.pipeline.jobs import ChunkProcessor
from seapam.results.tables import LOST
from seapam.spec.meter import ReadRequest

_COMMIT_EVERY_S = 2
_SCHEMA = "CREATE TABLE memo (key TEXT PRIMARY KEY, value BLOB)"
_DISK_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)


class ResultCache:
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
def open_cache(path: Path) -> Iterator[ResultCache]:
    """The cache in this file. A damaged file is replaced by an empty one."""
    try:
        if not _is_sound(path):
            path.unlink(missing_ok=True)
            with closing(sqlite3.connect(path)) as database:
                database.execute(_SCHEMA)
        with closing(sqlite3.connect(path)) as database:
            try:
                yield ResultCache(database)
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


_PendingJob = tuple[list[tuple[Chunk, ChunkResult | None]], Callable[[], list[ChunkResult]]]
"""A visit's stretches with what is known of them, and a wait for the rest."""


@dataclass(frozen=True)
class CacheKeys:
    """Where findings are kept, and for each listener all else that they depend on."""

    memo: ResultCache
    settings: Sequence[object]


def analyse_recordings(
    recordings: Sequence[Recording],
    party: ChunkProcessor,
    crew: Executor,
    stage: str,
    progress: Progress,
    keeping: CacheKeys | None = None,
    measuring: Callable[[Chunk], ReadRequest | None] = lambda stretch: None,
) -> Generator[tuple[Chunk, ChunkResult]]:
    """Each listener's findings in order of file and time, at least one for every recording."""

    @lru_cache(maxsize=2 * (crew.backlog + 1))  # asked for when a job starts, and when it ends
    def known_as(recording: Recording) -> str:
        """Another input changes a file's name, and another mount its path."""
        assert keeping
        state = recording.identity[1:]
        return keeping.memo.alias([(recording.name, *state), (str(recording.path), *state)])

    def key(stretch: Chunk) -> object:
        assert keeping
        recording, start_s, stop_s, listener, order = stretch
        tones = recording.header and recording.header.may_open_with_tones  # a log may come later
        return settings[listener], known_as(recording), tones, start_s, stop_s, repr(order)

    def known(stretch: Chunk) -> ChunkResult | None:
        excuse = party.listeners[stretch.listener].excuse(stretch.recording)
        if excuse and not stretch.measuring:
            return party.nothing(stretch, *excuse)
        stored = keeping and keeping.memo.get(key(stretch))
        return ChunkResult.from_json(stored) if stored else None

    def jobs(start: Submit) -> Iterator[_PendingJob]:
        for recording in recordings:
            if excuse := party.excuse(recording):
                wholes = (Chunk(recording, 0, recording.duration_s, i) for i in range(listeners))
                yield [(whole, party.nothing(whole, *excuse)) for whole in wholes], list
                continue
            for visit in party.visits(recording):
                ordered = (stretch._replace(measuring=measuring(stretch)) for stretch in visit)
                parts = [(stretch, known(stretch)) for stretch in ordered]
                new = [stretch for stretch, findings in parts if findings is None]
                yield parts, start(new) if new else list

    listeners = len(party.listeners)
    settings = [digest(own) for own in keeping.settings] if keeping else []
    done_s, total_s = 0.0, sum(recording.duration_s for recording in recordings)
    progress(Step(stage, 0, total_s, is_audio=True))
    with crew.working(party) as start:
        for parts, wait in ahead(jobs(start), crew.backlog):
            new = iter(wait())
            for stretch, findings in parts:
                if findings is None:
                    findings = next(new)
                    # A failure may be a loose cable, so it is tried again next time.
                    if keeping and all(row.status not in LOST for row in findings.effort):
                        keeping.memo.put(key(stretch), findings)
                if stretch.listener == 0:
                    done_s += stretch.stop_s - stretch.start_s
                    progress(Step(stage, done_s, total_s, is_audio=True))
                yield stretch, findings
