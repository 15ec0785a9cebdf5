"""Where jobs run: on this computer's threads, or on a Dask cluster."""

import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path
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
"""Starts a job, and returns a function that waits for the results of its chunks."""


class Executor(Protocol):
    """Workers that analyse jobs: threads, processes or a cluster."""

    @property
    def backlog(self) -> int:
        """How many jobs must be under way to keep it busy."""

    def working(self, processor: ChunkProcessor) -> AbstractContextManager[Submit]:
        """Give the workers a processor. Inside the context, jobs can be submitted to them."""


@dataclass(frozen=True)
class ThreadExecutor:
    """Analyses jobs on threads of this process."""

    count: int
    readers: Sequence[Reader]
    watch: CrashWatch = field(default_factory=CrashWatch)

    @property
    def backlog(self) -> int:
        return JOBS_PER_WORKER * self.count

    @contextmanager
    def working(self, processor: ChunkProcessor) -> Iterator[Submit]:
        def work(job: Job) -> list[ChunkResult]:
            with self.watch.reading(job[0].recording.path, *processor.span_s(job)):
                return processor.analyse([job], files.opener([job]))[0]

        with worker_setup(self.readers) as files:
            pool = ThreadPoolExecutor(self.count)
            try:
                yield lambda job: pool.submit(work, job).result
            finally:
                pool.shutdown(cancel_futures=True)


@contextmanager
def worker_setup(readers: Sequence[Reader]) -> Iterator["OpenFiles"]:
    """Set this process up for analysing, and give its cache of open files."""
    # Once a block this large has been freed, glibc reuses smaller ones without asking the kernel.
    np.empty(_KEPT_BYTES, np.uint8)
    # A matrix library's threads would only spin against the workers.
    with closing(OpenFiles(readers)) as files, threadpool_limits(1, "blas"):
        yield files


class OpenFiles:
    """Each thread keeps its last jobs' files open, so that a compressed one is read forwards."""

    def __init__(self, readers: Sequence[Reader]) -> None:
        self._readers = readers
        self._by_thread: dict[int, dict[Path, AudioFile]] = {}

    def opener(self, jobs: Sequence[Job]) -> Callable[[Recording], AudioFile]:
        """A function that opens these jobs' files, and closes the thread's others."""
        files = self._by_thread.setdefault(threading.get_ident(), {})
        wanted = {job[0].recording.path for job in jobs}

        def open_file(recording: Recording) -> AudioFile:
            for path in files.keys() - wanted:
                files.pop(path).close()
            if recording.path not in files:
                files[recording.path] = open_recording(recording.path, self._readers)
            return files[recording.path]

        return open_file

    def close(self) -> None:
        for files in self._by_thread.values():
            for audio in files.values():
                audio.close()


@contextmanager
def connect(address: str, software: dict[str, str], progress: Progress) -> Iterator["DaskExecutor"]:
    """Connect to a Dask scheduler, and wait for a first worker, which may be queued for hours."""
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
    """Analyses jobs on the workers of a Dask cluster."""

    client: Any
    software: dict[str, str]
    backlog: int = 4096  # workers join at any time, so this is not tied to their number

    @contextmanager
    def working(self, processor: ChunkProcessor) -> Iterator[Submit]:
        # A task's result, unlike scattered data, is made again if its worker dies.
        pickled_processor = self.client.submit(bytes, pickle.dumps(processor))

        def start(job: Job) -> Callable[[], list[ChunkResult]]:
            analyse = partial(_analyse, self.software, job)
            future = self.client.submit(analyse, pickled_processor, pure=False)
            return partial(_outcome, future, processor, job)

        yield start


def _outcome(future: Any, processor: ChunkProcessor, job: Job) -> list[ChunkResult]:
    from distributed import KilledWorker

    try:
        results: list[ChunkResult] = future.result()
    except KilledWorker:
        cause = "each worker that tried to analyse it died"
        return [processor.skipped(chunk, FAILED, cause) for chunk in job]
    except PamError:
        raise
    except Exception as error:
        raise PamError(
            f"The cluster failed: {error!r}. Check that the scheduler is running and that its"
            " workers have pam and its plugins, then run the command again to carry on."
        ) from error
    return results


def _analyse(software: dict[str, str], job: Job, pickled_processor: bytes) -> list[ChunkResult]:
    """Analyse a job on a Dask worker, if that has the same software and can see the file."""
    installed, readers = _installation()
    for name, version in software.items():
        if name != "python" and installed.get(name) != version:
            raise PamError(
                f"A worker has {name} {installed.get(name, 'missing')}, and this computer has"
                f" {version}. Give them the same versions, so that results are not mixed."
            )
    if not (folder := job[0].recording.path.parent).exists():
        raise PamError(
            f"A worker cannot see {folder}. The recordings must be at the"
            " same path on every machine."
        )
    with closing(OpenFiles(readers)) as files:
        return _unpickled(pickled_processor).analyse([job], files.opener([job]))[0]


@cache
def _installation() -> tuple[dict[str, str], list[Reader]]:
    registry = load_plugins()
    return registry.software(), registry.readers


@lru_cache(maxsize=4)
def _unpickled(pickled_processor: bytes) -> ChunkProcessor:
    processor: ChunkProcessor = pickle.loads(pickled_processor)
    return processor
