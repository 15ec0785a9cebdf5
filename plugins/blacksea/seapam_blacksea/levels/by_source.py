"""How much of the time each source was heard, and how loud the sea then was."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from seapam import Detection, Floats, Mask
from seapam.tools.recordings import intervals
from seapam_blacksea.labels import SOUNDSCAPE
from seapam_blacksea.levels.bands import decibels
from seapam_blacksea.levels.readings import Spans, broadband
from seapam_blacksea.levels.series import Source

COLUMNS = ("label", "heard_s", "share_percent", "spl_db")


def _labelled(moments: Spans, calls: Sequence[Detection]) -> dict[str, Mask]:
    """For each label, the moments whose middles are in one of its detections."""
    middles_s = (moments["start_s"] + moments["end_s"]) / 2
    found: dict[str, Mask] = defaultdict(lambda: np.zeros(len(moments), bool))
    for call in calls:
        # A detection stops short of any silence at its ends.
        reach_s = (moments["end_s"] - moments["start_s"] - moments["heard_s"]) / 2
        found[call.label] |= (call.start_s <= middles_s + reach_s) & (
            middles_s - reach_s < call.end_s
        )
    return dict(found)


class BySource:
    """For one series. The levels are of all the sound while a source was heard, not of it alone."""

    def __init__(self, bands: int) -> None:
        self._counted: list[tuple[float, float]] = []  # in time order
        self._all_s: dict[int, float] = defaultdict(float)  # by sample rate
        self._heard_s: dict[str, float] = defaultdict(float)
        self._sums: dict[str, Floats] = defaultdict(lambda: np.zeros((2, 1 + bands)))

    def add(self, source: Source, moments: Spans, calls: Sequence[Detection]) -> None:
        heard_s = moments["heard_s"] * self._claim(source, moments)
        power = np.column_stack([broadband(moments, source.has_curve), moments["bands"]])
        weighed = (
            np.stack([np.nan_to_num(power) * source.gain, np.isfinite(power)]) * heard_s[:, None]
        )
        self._all_s[source.rate_hz] += heard_s.sum()
        for label, own in _labelled(moments, calls).items():
            self._heard_s[label] += heard_s[own].sum()
            self._sums[label][:, : power.shape[1]] += weighed[:, own].sum(axis=1)

    def levels_db(self) -> dict[str, Floats]:
        """The broadband level and then each decidecade's, from the commonest source."""
        labels = sorted(self._heard_s, key=lambda label: (-self._heard_s[label], label))
        sums = {label: self._sums[label] for label in labels if self._heard_s[label]}
        return {
            k: decibels(energy / np.maximum(time_s, 1e-12)) for k, (energy, time_s) in sums.items()
        }

    def rows(self) -> Iterator[tuple[object, ...]]:
        for label, levels_db in self.levels_db().items():
            heard_s = self._heard_s[label]
            of_s = sum(s for hz, s in self._all_s.items() if SOUNDSCAPE.can_hear(label, hz))
            yield label, round(heard_s, 2), round(100 * heard_s / of_s, 2), *cells(levels_db)

    def _claim(self, source: Source, moments: Spans) -> Mask:
        """The moments whose time no other file has been counted for. From now on, none will be."""
        halves_s, counted = (moments["end_s"] - moments["start_s"]) / 2, self._counted
        middles_s = source.epochs_s(moments["start_s"] + halves_s)
        earlier = [bisect_right(counted, (middle_s, np.inf)) for middle_s in middles_s.tolist()]
        is_new = middles_s >= [counted[n - 1][1] if n else -np.inf for n in earlier]
        spans_s = np.column_stack([middles_s - halves_s, middles_s + halves_s])[is_new].round(3)
        for span_s in intervals.union(map(tuple, spans_s.tolist())):
            insort(counted, span_s)
        return is_new


def cells(levels_db: Floats) -> list[float | None]:
    """As a table has them: to a hundredth of a dB, and empty where they are not known."""
    return [level if level == level else None for level in levels_db.round(2).tolist()]
