"""Analysing many files in processes of this computer.

A short file's time goes mostly on Python code, at which threads take turns. These processes are
plain interpreters on pipes: they never import the user's script, so it needs no `__main__` guard,
and they end when this one does. The loky library is no faster at this, and its workers live on
after their parent is killed.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from seapam.audio.recording import BLOCK_S
from seapam.base.errors import PamError
from seapam.pipeline.chunks import ChunkResult
from seapam.pipeline.executors import Submit, worker_setup
from seapam.pipeline.jobs import ChunkProcessor, Job
from seapam.plugins.registry import load_plugins
from seapam.results.tables import FAILED

WORTHWHILE_FILES = 300
"""With fewer, starting the processes costs more than it saves."""

_BATCH_JOBS = 32
_BATCHES_PER_WORKER = 3
_HUNG_UP = (EOFError, OSError, pickle.UnpicklingError)  # between messages, or within one

# Ctrl+C is for the parent to act on. A separate pipe keeps plugins' prints out of the answers.
_PROGRAM = """
import gc, os, signal
gc.disable()
signal.signal(signal.SIGINT, signal.SIG_IGN)
answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
from seapam.pipeline.processes import serve
serve(answers)
"""


@contextmanager
def start_processes(count: int) -> Iterator["ProcessExecutor"]:
    """Start `count` worker processes, which get ready while the caller goes on."""
    workers = [_Worker() for _ in range(count)]
    try:
        yield ProcessExecutor(workers)
    finally:
        for worker in workers:
            worker.retire()


@dataclass
class _JobBatch:
    """Jobs that a worker analyses together: one, or as many as hold a usual chunk's audio."""

    jobs: list[Job] = field(default_factory=list)
    audio_s: float = 0  # summed over channels
    outcome: Future[list[list[ChunkResult]]] | None = None


@dataclass(frozen=True)
class ProcessExecutor:
    """Analyses jobs in worker processes, in batches."""

    workers: Sequence["_Worker"]

    @property
    def backlog(self) -> int:
        return _BATCH_JOBS * _BATCHES_PER_WORKER * len(self.workers)

    @contextmanager
    def working(self, processor: ChunkProcessor) -> Iterator[Submit]:
        idle, open_batch = SimpleQueue[_Worker](), _JobBatch()
        for worker in self.workers:
            idle.put(worker)

        def work(jobs: Sequence[Job]) -> list[list[ChunkResult]]:
            worker = idle.get()
            try:
                return worker.analyse(processor, jobs)
            finally:
                idle.put(worker)

        def send(batch: _JobBatch) -> Future[list[list[ChunkResult]]]:
            if batch.outcome is None:
                batch.outcome = pool.submit(work, batch.jobs)
            return batch.outcome

        def start(job: Job) -> Callable[[], list[ChunkResult]]:
            nonlocal open_batch
            header = job[0].recording.header
            assert header
            audio_s = (job[-1].stop_s - job[0].start_s) * header.channels
            if open_batch.jobs and open_batch.audio_s + audio_s > BLOCK_S:
                send(open_batch)
            if open_batch.outcome:  # it has been sent
                open_batch = _JobBatch()
            batch = open_batch
            index = len(batch.jobs)
            batch.jobs.append(job)
            batch.audio_s += audio_s
            if len(batch.jobs) >= _BATCH_JOBS or batch.audio_s >= BLOCK_S:
                send(batch)
            return lambda: send(batch).result()[index]

        pool = ThreadPoolExecutor(len(self.workers))
        try:
            yield start
        finally:
            pool.shutdown(cancel_futures=True)


class _Worker:
    """A worker process, which is replaced if it dies."""

    def __init__(self) -> None:
        self._processor: ChunkProcessor | None = None  # the one that the process has been sent
        self._is_retired = False
        self._launch()

    def analyse(self, processor: ChunkProcessor, jobs: Sequence[Job]) -> list[list[ChunkResult]]:
        if self._processor is not processor:
            if self._ask(processor) is None:
                raise PamError("A worker process did not start. Try again with --workers 1.")
            self._processor = processor
        if (found := self._ask(jobs)) is not None:
            return found
        if self._is_retired:  # a second Ctrl+C does not wait for the work in hand
            raise CancelledError
        self._stop()
        self._launch()
        self._processor = None
        if len(jobs) > 1:
            return [self.analyse(processor, [job])[0] for job in jobs]
        cause = "the process that analysed it died; convert the file with another tool"
        return [[processor.skipped(chunk, FAILED, cause) for chunk in jobs[0]]]

    def retire(self) -> None:
        self._is_retired = True
        self._stop()

    def _stop(self) -> None:
        with suppress(OSError), self._process:  # which closes the pipes, and waits
            self._process.kill()

    def _launch(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, filter(None, sys.path)))},
        )

    def _ask(self, question: object) -> Any:
        """Send the process a message, and return its answer, or None if it died."""
        assert self._process.stdin
        assert self._process.stdout
        with suppress(*_HUNG_UP):
            self._process.stdin.write(pickle.dumps(question))
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        return None


def serve(answers: Any) -> None:
    """In a worker: take a chunk processor, and then batches of jobs, until the parent has gone."""
    import onnxruntime  # noqa: F401 - while there is nothing else to do

    def answer(outcome: object) -> None:
        answers.write(pickle.dumps(outcome))
        answers.flush()

    with worker_setup(load_plugins().readers) as files, suppress(*_HUNG_UP), answers:
        while True:
            question = pickle.load(sys.stdin.buffer)
            if isinstance(question, ChunkProcessor):
                processor = question
                gc.freeze()  # imports and models live to the end, so they need no collecting
                gc.enable()
                answer(True)
            else:
                answer(processor.analyse(question, files.opener(question)))
