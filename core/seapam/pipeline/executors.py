"""Where jobs run: on this computer's threads, or on a Dask cluster."""

import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from seapam.audio.files import open_recording
from seapam.audio.recording import Recording
from seapam.base.errors import PamError, UsageError
from seapam.base.parallel import JOBS_PER_WORKER
from seapam.base.progress import Progress, Step
from seapam.pipeline.chunks import ChunkResult
from seapam.pipeline.crashes import CrashWatch
from seapam.pipeline.jobs import ChunkProcessor, Job
from seapam.plugins.registry import load_plugins
from seapam.results.tables import FAILED
from seapam.spec.reader import AudioFile, Reader

_KEPT_BYTES = 32_000_000

_CONNECT_S = 15
_WAITING = "Waiting for the cluster's workers"

Submit = Callable[[Job], Callable[[], list[ChunkResult]]]
"""Sets work going on a visit, and returns a function that waits for its stretches' findings."""


class Executor(Protocol):
    @property
    def backlog(self) -> int:
        """How many visits must be under way to keep it busy."""

    def working(self, party: ChunkProcessor) -> AbstractContextManager[Submit]: ...


@dataclass(frozen=True)
class ThreadExecutor:
    count: int
    readers: Sequence[Reader]
    watch: CrashWatch = field(default_factory=CrashWatch)

    @property
    def backlog(self) -> int:
        return JOBS_PER_WORKER * self.count

    @contextmanager
    def working(self, party: ChunkProcessor) -> Iterator[Submit]:
        def work(visit: Job) -> list[ChunkResult]:
            with self.watch.reading(visit[0].recording.path, *party.span_s(visit)):
                return party.analyse(visit, files.get)

        with workbench(self.readers) as files:
            pool = ThreadPoolExecutor(self.count)
            try:
                yield lambda visit: pool.submit(work, visit).result
            finally:
                pool.shutdown(cancel_futures=True)


@contextmanager
def workbench(readers: Sequence[Reader]) -> Iterator["OpenFiles"]:
    """Sets a process up for analysing."""
    # Once a block this large has been freed, glibc reuses smaller ones without asking the kernel.
    np.empty(_KEPT_BYTES, np.uint8)
    # Threads of a matrix library's own would only spin against the workers.
    with closing(OpenFiles(readers)) as files, threadpool_limits(1, "blas"):
        yield files


class OpenFiles:
    """Each thread keeps its last file open, so that a compressed one is only ever read forwards."""

    def __init__(self, readers: Sequence[Reader]) -> None:
        self._readers = readers
        self._by_thread: dict[int, tuple[Recording, AudioFile]] = {}

    def get(self, recording: Recording) -> AudioFile:
        thread = threading.get_ident()
        if thread in self._by_thread and self._by_thread[thread][0] != recording:
            self._by_thread.pop(thread)[1].close()
        if thread not in self._by_thread:
            self._by_thread[thread] = recording, open_recording(recording.path, self._readers)
        return self._by_thread[thread][1]

    def close(self) -> None:
        for _, audio in self._by_thread.values():
            audio.close()


@contextmanager
def connect(address: str, software: dict[str, str], progress: Progress) -> Iterator["DaskExecutor"]:
    """Waits for a first worker, which a batch queue may hold back for hours."""
    try:
        import distributed
    except ImportError as error:
        raise UsageError(
            'A scheduler needs Dask. Install pam\'s dask extra, or "dask[distributed]".'
        ) from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PamError(
            f"No Dask scheduler answers at {address}: {error}. Give its address as tcp://HOST:PORT."
        ) from error
    with client:
        if not client.nthreads():
            progress(Step(_WAITING, 0, 1))
            client.wait_for_workers(1)
            progress(Step(_WAITING, 1, 1))
        yield DaskExecutor(client, software)


@dataclass(frozen=True)
class DaskExecutor:
    client: Any
    software: dict[str, str]
    backlog: int = 4096  # workers join at any time, so this is not tied to their number

    @contextmanager
    def working(self, party: ChunkProcessor) -> Iterator[Submit]:
        # A task's result, unlike scattered data, is made again if its worker dies.
        parcel = self.client.submit(bytes, pickle.dumps(party))

        def start(visit: Job) -> Callable[[], list[ChunkResult]]:
            job = partial(_analyse, self.software, visit)
            future = self.client.submit(job, parcel, pure=False)
            return partial(_outcome, future, party, visit)

        yield start


def _outcome(future: Any, party: ChunkProcessor, visit: Job) -> list[ChunkResult]:
    from distributed import KilledWorker

    try:
        findings: list[ChunkResult] = future.result()
    except KilledWorker:
        cause = "each worker that tried to analyse it died"
        return [party.nothing(stretch, FAILED, cause) for stretch in visit]
    except PamError:
        raise
    except Exception as error:
        raise PamError(
            f"The cluster failed: {error!r}. Check that the scheduler is running and that its"
            " workers have pam and its plugins, then run the command again to carry on."
        ) from error
    return findings


def _analyse(software: dict[str, str], visit: Job, parcel: bytes) -> list[ChunkResult]:
    installed, readers = _installation()
    for name, version in software.items():
        if name != "python" and installed.get(name) != version:
            raise PamError(
                f"A worker has {name} {installed.get(name, 'missing')}, and this computer has"
                f" {version}. Give them the same versions, so that results are not mixed."
            )
    if not (folder := visit[0].recording.path.parent).exists():
        raise PamError(
            f"A worker cannot see {folder}. The recordings must be at the"
            " same path on every machine."
        )
    with closing(OpenFiles(readers)) as files:
        return _unpacked(parcel).analyse(visit, files.get)


@cache
def _installation() -> tuple[dict[str, str], list[Reader]]:
    registry = load_plugins()
    return registry.software(), registry.readers


@lru_cache(maxsize=4)
def _unpacked(parcel: bytes) -> ChunkProcessor:
    party: ChunkProcessor = pickle.loads(parcel)
    return party
