"""One piece of work, timed as a command and as a Python call, at two sizes."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from measuring import PAM

from timing.bench import Bench, Cell, Job

COMMAND, COMMAND_TENFOLD = "Command", "Command, ten times"
PYTHON, PYTHON_TENFOLD = "Python", "Python, ten times"
RATIOS = {"Ratio": (COMMAND_TENFOLD, COMMAND)}


class Task(NamedTuple):
    job: Job  # its command lacks `pam`
    python: str  # with a `{}` for each of `values`
    values: Sequence[object]
    talks_to_python: bool = False


def task_cells(tasks: Mapping[str, Callable[[Bench, int], Task]], bench: Bench) -> Iterator[Cell]:
    """Each task is made from how many times the usual size it is."""
    for row, make in tasks.items():
        for column, times in ((COMMAND, 1), (COMMAND_TENFOLD, 10)):
            yield Cell(row, column, partial(_command, partial(make, bench, times)))
        for column, times in ((PYTHON, 1), (PYTHON_TENFOLD, 10)):
            yield Cell(row, column, partial(_python, partial(make, bench, times)))


def _command(make: Callable[[], Task]) -> Job:
    job = make().job
    return replace(job, command=[*PAM, *job.command])


def _python(make: Callable[[], Task]) -> Job:
    job, python, values, talks = make()
    source = "import seapam\n" + python.format(*(repr(str(value)) for value in values))
    return replace(job, command=[sys.executable, "-c", source], talk=job.talk if talks else None)
