"""Stretches of time that hold a call: as a person or a simulator marked it, or a model found it."""

from dataclasses import dataclass
from typing import NamedTuple

UNSURE = "unsure"
"""The label of a stretch that counts neither as a call nor as its absence."""


@dataclass(frozen=True)
class Mark:
    """What is known to be there."""

    start_s: float
    end_s: float
    label: str


class Detection(NamedTuple):
    """What a model says is there."""

    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    label: str
    score: float
