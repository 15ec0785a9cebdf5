"""Calls in time: a `Mark` comes from a person or a simulator, and a `Detection` from a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

UNSURE = "unsure"
"""The label of an interval that counts neither as a call nor as its absence."""


OTHER = "other"
"""The label of a sound that is known not to be a call."""


Contour: TypeAlias = Sequence[float]
"""A call's fundamental in Hz, evenly spaced from its start to its end. Empty if it is not known."""


def contour_part(
    contour: Contour, whole_s: tuple[float, float], part_s: tuple[float, float]
) -> Contour:
    """The contour of a part of a call, with about the same spacing of points."""
    if not contour or part_s == whole_s:
        return contour
    share = (part_s[1] - part_s[0]) / (whole_s[1] - whole_s[0])
    times_s = np.linspace(*part_s, 1 + max(1, round(share * (len(contour) - 1))))
    return tuple(np.interp(times_s, np.linspace(*whole_s, len(contour)), contour).tolist())


@dataclass(frozen=True)
class Mark:
    """An annotation: a labelled interval that is taken as the truth."""

    start_s: float
    end_s: float
    label: str
    loose: bool = False  # a weak label: at least one call lies somewhere in the interval
    contour: Contour = ()


class Detection(NamedTuple):
    """A prediction: a call that a model found, with its band and its score."""

    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    label: str
    score: float
    contour: Contour = ()

    def shifted(self, by_s: float, latest_s: float) -> "Detection":
        """The detection moved from its block's time to its file's, which ends at `latest_s`."""
        return self._replace(start_s=self.start_s + by_s, end_s=min(self.end_s + by_s, latest_s))

    def rounded(self) -> "Detection":
        """The detection at the precision of the output tables."""
        return self._replace(
            start_s=round(self.start_s, 3),
            end_s=round(self.end_s, 3),
            low_hz=round(self.low_hz),
            high_hz=round(self.high_hz),
            score=round(self.score, 4),
            contour=tuple(map(round, self.contour)),
        )
