"""How much of the time each source was heard, and how loud the sea then was."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seapam import Detection, Floats, Mark, Mask, PamError
from seapam.tools.tables import storage
from seapam_blacksea.labels import SOUNDSCAPE
from seapam_blacksea.levels import moments
from seapam_blacksea.levels.bands import decibels, nominal_hz
from seapam_blacksea.levels.moments import Stored
from seapam_blacksea.levels.series import Series

Calls = Mapping[tuple[str, int], Sequence[Mark | Detection]]
"""By file and channel."""


class BySource:
    """One series' time and levels by source.

    The levels are of all the sound while a source was present, not of it alone.
    """

    def __init__(self) -> None:
        self._all_s: dict[int, float] = defaultdict(float)  # by sample rate
        self._present_s: dict[str, float] = defaultdict(float)
        self._sums: dict[str, Floats] = {}  # energy and time, by level

    def add(self, stored: Stored, calls: Calls) -> None:
        power, counted_s = 10 ** (stored.levels_db / 10), stored.counted_s
        weighed = np.stack([np.nan_to_num(power), np.isfinite(power)]) * counted_s[:, None]
        self._all_s[stored.rate_hz] += counted_s.sum()
        for label, has_label in _labelled(stored, calls).items():
            self._present_s[label] += counted_s[has_label].sum()
            self._sums[label] = self._sums.get(label, 0) + weighed[:, has_label].sum(axis=1)

    def levels_db(self) -> dict[str, Floats]:
        """Each source's broadband and decidecade levels, the commonest source first."""
        labels = sorted(self._present_s, key=lambda label: (-self._present_s[label], label))
        sums = {label: self._sums[label] for label in labels if self._present_s[label]}
        return {
            k: decibels(energy / np.maximum(time_s, 1e-12)) for k, (energy, time_s) in sums.items()
        }

    def rows(self) -> Iterator[tuple[object, ...]]:
        for label, levels_db in self.levels_db().items():
            present_s = self._present_s[label]
            # A person may name a source that the model could not have heard at this sample rate.
            possible_s = sum(s for hz, s in self._all_s.items() if SOUNDSCAPE.can_hear(label, hz))
            share = round(100 * present_s / max(possible_s, present_s), 2)
            yield label, round(present_s, 2), share, *cells(levels_db)


def by_series(folder: Path, calls: Calls) -> dict[Series, BySource]:
    found: dict[Series, BySource] = defaultdict(BySource)
    for stored in moments.read(folder / moments.FILE):
        found[stored.series].add(stored, calls)
    return found


def write_table(path: Path, folder: Path, calls: Calls) -> None:
    """Write `sources.csv` from the stored moments and the calls."""
    if not (folder / moments.FILE).is_file():
        raise PamError(
            f"{folder / moments.FILE} is missing, so the levels by source cannot follow the"
            " verdicts. Run the analysis again; they are kept."
        )
    bands = map(nominal_hz, range(moments.band_count(folder / moments.FILE)))
    columns = ("label", "heard_s", "share_percent", "spl_db", *(f"band_{hz}_db" for hz in bands))
    with storage.table_writer(path, (*Series._fields, *columns)) as add:
        for series, levels in sorted(by_series(folder, calls).items()):
            for row in levels.rows():
                add((*series, *row))


def cells(levels_db: Floats) -> list[Any]:
    """Levels as table cells: to a hundredth of a dB, and empty where they are not known."""
    rounded = levels_db.round(2).astype(object)
    rounded[np.isnan(levels_db)] = None
    return list(rounded.tolist())


def _labelled(stored: Stored, calls: Calls) -> dict[str, Mask]:
    """For each label, the moments whose middles are in one of its calls."""
    middles_s = stored.start_s + stored.duration_s / 2
    reach_s = (stored.duration_s - stored.heard_s) / 2  # a call stops short of silence at its ends
    found: dict[str, Mask] = defaultdict(lambda: np.zeros(len(middles_s), bool))
    latest_s, earliest_s = (middles_s + reach_s).tolist(), (middles_s - reach_s).tolist()
    for file, rows in stored.files.items():
        for call in calls.get((file, stored.series.channel), ()):
            first = bisect_left(latest_s, call.start_s, rows.start, rows.stop)
            stop = bisect_left(earliest_s, call.end_s, rows.start, rows.stop)
            found[call.label][first:stop] = True
    return found
