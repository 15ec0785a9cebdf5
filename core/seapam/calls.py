"""Stretches of time that hold a call: as a person or a simulator marked it, or a model found it."""

from dataclasses import dataclass
from typing import NamedTuple

UNSURE = "unsure"
"""The label of a stretch that counts neither as a call nor as its absence."""

OTHER = "other"
"""The label of a sound that is known not to be a call."""


@dataclass(frozen=True)
class Mark:
    """What is known to be there."""

    start_s: float
    end_s: float
    label: str
    loose: bool = False  # at least one call lies somewhere in it, as when a whole file is labelled


class Detection(NamedTuple):
    """What a model says is there."""

    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    label: str
    score: float

    def shifted(self, by_s: float, latest_s: float) -> "Detection":
        """From a block's time to its recording's, which ends at `latest_s`."""
        return self._replace(start_s=self.start_s + by_s, end_s=min(self.end_s + by_s, latest_s))

    def rounded(self) -> "Detection":
        """As it is written out."""
        return self._replace(
            start_s=round(self.start_s, 3),
            end_s=round(self.end_s, 3),
            low_hz=round(self.low_hz),
            high_hz=round(self.high_hz),
            score=round(self.score, 4),
        )
