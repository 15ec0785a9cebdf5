"""Who analyses the stretches. Here, this computer's threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from seapam.analysis.crashes import Watch
from seapam.analysis.party import Party, Visit
from seapam.analysis.planning import Recording
from seapam.analysis.stretches import Findings
from seapam.analysis.workers import JOBS_PER_WORKER
from seapam.audio.files import open_recording
from seapam.audio.reader import AudioFile, Reader

_KEPT_BYTES = 32_000_000

Start = Callable[[Visit], Callable[[], list[Findings]]]
"""Sets work going on a visit, and returns a function that waits for its stretches' findings."""


class Crew(Protocol):
    @property
    def backlog(self) -> int:
        """How many visits must be under way to keep it busy."""

    def working(self, party: Party) -> AbstractContextManager[Start]: ...


@dataclass(frozen=True)
class Threads:
    count: int
    readers: Sequence[Reader]
    watch: Watch = field(default_factory=Watch)

    @property
    def backlog(self) -> int:
        return JOBS_PER_WORKER * self.count

    @contextmanager
    def working(self, party: Party) -> Iterator[Start]:
        def work(visit: Visit) -> list[Findings]:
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
