"""Progress reports from a long job to its caller."""

from collections.abc import Callable
from typing import NamedTuple


class Step(NamedTuple):
    """One progress report: the job's stage, and how much of it is done."""

    stage: str
    done: float
    total: float
    is_audio: bool = False  # whether the amounts are seconds of audio


Progress = Callable[[Step], None]


def silent(step: Step) -> None:
    """The default `Progress`, which reports nothing."""
