"""The mapping from a time in a file to the time by the recorder's clock."""

from bisect import bisect_right
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.instants import Instant


class FileClock(NamedTuple):
    """The clock time at which each segment of a file starts.

    A file has several segments if its recorder paused or dropped samples. A time before the first
    segment counts back from it, and one after the last counts on.
    """

    is_utc: bool
    starts_s: tuple[float, ...]  # of each segment in the file, in order
    epochs_s: tuple[float, ...]  # of each segment by the clock, in seconds since 1970

    @classmethod
    def of(cls, starts: Mapping[float, Instant]) -> "FileClock":
        """From the clock times at one or more places in the file, such as its rows of effort."""
        starts_s = tuple(sorted(starts))
        epochs_s = tuple([starts[start_s].epoch_s for start_s in starts_s])
        return cls(starts[starts_s[0]].is_utc, starts_s, epochs_s)

    def at(self, time_s: float) -> Instant:
        """The clock time at so many seconds into the file."""
        segment = max(0, bisect_right(self.starts_s, time_s) - 1)
        return Instant(self.epochs_s[segment] + time_s - self.starts_s[segment], self.is_utc)

    def shifts_s(self, times_s: Floats) -> Floats | float:
        """What to add to these times in the file to get their clock times, all at once."""
        if len(self.starts_s) == 1:
            return self.epochs_s[0] - self.starts_s[0]
        return self.segment_shifts_s()[np.searchsorted(self.starts_s[1:], times_s, "right")]

    def segment_shifts_s(self) -> Floats:
        """Clock time less file time, in each segment. It jumps where the recorder paused."""
        return np.subtract(self.epochs_s, self.starts_s)
