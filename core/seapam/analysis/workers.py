"""Spreading work over the cores.

Workers are threads. Decoding, resampling, NumPy and ONNX Runtime all release the interpreter's
lock, and threads cost no start-up, share the model, and need no `__main__` guard.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # a cluster may lend only some of a machine's cores
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_order(
    work: Callable[[Job], Outcome], jobs: Iterable[Job], workers: int
) -> Generator[Outcome]:
    """Like `map`, in parallel. It takes only a few jobs ahead, so memory stays flat."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Outcome]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(work, job))
            if len(pending) >= 8 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
