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
    """SQLite's result code without its details, or 0 for an error that Python raised."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


_PendingJob = tuple[list[tuple[Chunk, ChunkResult | None]], Callable[[], list[ChunkResult]]]
"""A job's chunks, each with its cached result if any, and a function that waits for the rest."""


@dataclass(frozen=True)
class CacheKeys:
    """The cache of chunks' results, and for each study the settings that those depend on."""

    cache: ResultCache
    settings: Sequence[object]


def analyse_recordings(
    recordings: Sequence[Recording],
    processor: ChunkProcessor,
    executor: Executor,
    stage: str,
    progress: Progress,
    cache_keys: CacheKeys | None = None,
    meter_request: Callable[[Chunk], ReadRequest | None] = lambda chunk: None,
) -> Generator[tuple[Chunk, ChunkResult]]:
    """Each chunk with its result, in order of file and time. Every recording has at least one."""

    @lru_cache(maxsize=2 * (executor.backlog + 1))  # asked for when a job starts, and when it ends
    def cache_name(recording: Recording) -> str:
        """A file's name in the cache, which outlasts a change of either its input or its path."""
        assert cache_keys
        state = recording.identity[1:]
        return cache_keys.cache.alias([(recording.name, *state), (str(recording.path), *state)])

    def key(chunk: Chunk) -> object:
        assert cache_keys
        recording, start_s, stop_s, study_index, request = chunk
        tones = recording.header and recording.header.may_open_with_tones  # a log may come later
        return settings[study_index], cache_name(recording), tones, start_s, stop_s, repr(request)

    def cached_result(chunk: Chunk) -> ChunkResult | None:
        skip_reason = processor.detectors[chunk.study_index].skip_reason(chunk.recording)
        if skip_reason and not chunk.meter_request:
            return processor.skipped(chunk, *skip_reason)
        stored = cache_keys and cache_keys.cache.get(key(chunk))
        return ChunkResult.from_json(stored) if stored else None

    def start_jobs(start: Submit) -> Iterator[_PendingJob]:
        for recording in recordings:
            if skip_reason := processor.skip_reason(recording):
                wholes = (Chunk(recording, 0, recording.duration_s, i) for i in range(study_count))
                yield [(whole, processor.skipped(whole, *skip_reason)) for whole in wholes], list
                continue
            for job in processor.jobs(recording):
                chunks = (chunk._replace(meter_request=meter_request(chunk)) for chunk in job)
                parts = [(chunk, cached_result(chunk)) for chunk in chunks]
                new = [chunk for chunk, result in parts if result is None]
                yield parts, start(new) if new else list

    study_count = len(processor.detectors)
    settings = [digest(study) for study in cache_keys.settings] if cache_keys else []
    done_s, total_s = 0.0, sum(recording.duration_s for recording in recordings)
    progress(Step(stage, 0, total_s, is_audio=True))
    with executor.working(processor) as start:
        for parts, wait in ahead(start_jobs(start), executor.backlog):
            new = iter(wait())
            for chunk, result in parts:
                if result is None:
                    result = next(new)
                    # A failure may be a loose cable, so it is tried again next time.
                    if cache_keys and all(row.status not in LOST for row in result.effort):
                        cache_keys.cache.put(key(chunk), result)
                if chunk.study_index == 0:
                    done_s += chunk.stop_s - chunk.start_s
                    progress(Step(stage, done_s, total_s, is_audio=True))
                yield chunk, result
