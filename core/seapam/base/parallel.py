"""Parallel maps over threads that keep their jobs' order.

Decoding, resampling, NumPy and ONNX Runtime release the interpreter's lock, and threads cost no
start-up, share the model, and need no `__main__` guard.
"""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

JOBS_PER_WORKER = 8


def usable_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):  # a cluster may lend only some of a machine's cores
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_order(work: Callable[[Job], Result], jobs: Iterable[Job], workers: int) -> Generator[Result]:
    """Like `map`, in parallel. It takes only a few jobs ahead, so memory stays flat."""
    pool = ThreadPoolExecutor(workers)
    try:
        for future in ahead((pool.submit(work, job) for job in jobs), JOBS_PER_WORKER * workers):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_order_if_slow(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int, quick_s: float
) -> Generator[Result]:
    """Like `map`, switching to threads once jobs prove slower than `quick_s` each.

    It suits pure Python work, at which threads only hinder each other unless the jobs wait, as for
    a slow disk.
    """
    rest, behind_s = iter(jobs), 0.0
    for job in rest:
        start_s = time.perf_counter()
        result = work(job)
        behind_s += time.perf_counter() - start_s - quick_s
        yield result
        if behind_s > quick_s:
            break
    yield from in_order(work, rest, workers)


def ahead(items: Iterable[Job], count: int) -> Iterator[Job]:
    """The same items, with up to `count` of them taken from the iterable in advance."""
    made: deque[Job] = deque()
    for item in items:
        made.append(item)
        if len(made) >= count:
            yield made.popleft()
    while made:
        yield made.popleft()
