"""Analysing many files in processes of this computer.

A short file is mostly Python's own work, at which threads must take turns. These processes are
plain interpreters on pipes: they never import the user's script, so it needs no `__main__` guard,
and they end when this one does.
"""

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

from seapam.base.errors import PamError
from seapam.pipeline.chunks import ChunkResult
from seapam.pipeline.executors import Submit, workbench
from seapam.pipeline.jobs import ChunkProcessor, Job
from seapam.plugins.registry import load_plugins
from seapam.results.tables import FAILED

WORTHWHILE_FILES = 300
"""With fewer, starting the processes costs more than it saves."""


_BATCH_VISITS, _BATCH_S = 16, 120
_BATCHES_PER_WORKER = 4
_HUNG_UP = (EOFError, OSError, pickle.UnpicklingError)  # between messages, or within one

# Ctrl+C is for the parent to act on. A pipe of their own keeps plugins' prints out of the answers.
_PROGRAM = """
import os, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
from seapam.pipeline.processes import serve
serve(answers)
"""


@contextmanager
def started(count: int) -> Iterator["ProcessExecutor"]:
    """They get ready while the caller goes on."""
    workers = [_Worker() for _ in range(count)]
    try:
        yield ProcessExecutor(workers)
    finally:
        for worker in workers:
            worker.retire()


@dataclass
class _Batch:
    visits: list[Job] = field(default_factory=list)
    audio_s: float = 0
    outcome: Future[list[list[ChunkResult]]] | None = None


@dataclass(frozen=True)
class ProcessExecutor:
    workers: Sequence["_Worker"]

    @property
    def backlog(self) -> int:
        return _BATCH_VISITS * _BATCHES_PER_WORKER * len(self.workers)

    @contextmanager
    def working(self, party: ChunkProcessor) -> Iterator[Submit]:
        idle, batch = SimpleQueue[_Worker](), _Batch()
        for worker in self.workers:
            idle.put(worker)

        def work(visits: Sequence[Job]) -> list[list[ChunkResult]]:
            worker = idle.get()
            try:
                return worker.analyse(party, visits)
            finally:
                idle.put(worker)

        def sent(own: _Batch) -> Future[list[list[ChunkResult]]]:
            own.outcome = own.outcome or pool.submit(work, own.visits)
            return own.outcome

        def start(visit: Job) -> Callable[[], list[ChunkResult]]:
            nonlocal batch
            own = batch = _Batch() if batch.outcome else batch
            index = len(own.visits)
            own.visits.append(visit)
            own.audio_s += visit[-1].stop_s - visit[0].start_s
            if len(own.visits) >= _BATCH_VISITS or own.audio_s >= _BATCH_S:
                sent(own)
            return lambda: sent(own).result()[index]

        pool = ThreadPoolExecutor(len(self.workers))
        try:
            yield start
        finally:
            pool.shutdown(cancel_futures=True)


class _Worker:
    """One process at a time: one that dies is replaced."""

    def __init__(self) -> None:
        self._party: ChunkProcessor | None = None  # the one that the process has been sent
        self._is_retired = False
        self._launch()

    def analyse(self, party: ChunkProcessor, visits: Sequence[Job]) -> list[list[ChunkResult]]:
        if self._party is not party:
            if self._ask(party) is None:
                raise PamError("A worker process did not start. Try again with --workers 1.")
            self._party = party
        if (found := self._ask(visits)) is not None:
            return found
        if self._is_retired:  # a second Ctrl+C does not wait for the work in hand
            raise CancelledError
        self._stop()
        self._launch()
        self._party = None
        if len(visits) > 1:
            return [self.analyse(party, [visit])[0] for visit in visits]
        cause = "the process that analysed it died; convert the file with another tool"
        return [[party.nothing(stretch, FAILED, cause) for stretch in visits[0]]]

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
        """None if the process died."""
        assert self._process.stdin
        assert self._process.stdout
        with suppress(*_HUNG_UP):
            self._process.stdin.write(pickle.dumps(question))
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        return None


def serve(answers: Any) -> None:
    """In a worker: take a party, and then batches of visits, until the parent has gone."""
    import onnxruntime  # noqa: F401 - while there is nothing else to do

    def answer(outcome: object) -> None:
        answers.write(pickle.dumps(outcome))
        answers.flush()

    with workbench(load_plugins().readers) as files, suppress(*_HUNG_UP), answers:
        while True:
            question = pickle.load(sys.stdin.buffer)
            if isinstance(question, ChunkProcessor):
                party = question
                answer(True)
            else:
                answer([party.analyse(visit, files.get) for visit in question])
