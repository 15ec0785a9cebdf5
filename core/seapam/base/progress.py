"""How a long job tells its caller where it stands."""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple


class Step(NamedTuple):
    """Where a job stands, as its `progress` function is told."""

    stage: str
    done: float
    total: float
    is_audio: bool = False  # whether the amounts are seconds of audio


Progress = Callable[[Step], None]


def silent(step: Step) -> None:
    """The default: report nothing."""


def ticker(progress: Progress, stage: str, total: int) -> Callable[[], None]:
    """A function to call after each of `total` steps, from any thread."""
    done = count(1)
    return lambda: progress(Step(stage, next(done), total))
