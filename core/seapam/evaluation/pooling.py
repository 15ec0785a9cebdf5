"""Adding up recordings' tallies, each any number of times."""

from collections.abc import Sequence

import numpy as np

from seapam.arrays import Floats
from seapam.evaluation.figures import count_figures, rank_figures, ratio
from seapam.evaluation.tally import COUNTS, Tally

_RESAMPLED_LEVELS = 256


class Pool:
    """The tallies of some recordings, for one label or for all labels together."""

    def __init__(self, tallies: Sequence[Tally], label: int | None = None) -> None:
        chosen = slice(None) if label is None else slice(label, label + 1)
        counts = np.array([t.counts for t in tallies], float)[:, chosen].sum(1)
        hits, false, missed, quiet = counts.T
        self.columns: dict[str, Floats] = {  # each has a value for every recording
            **dict(zip(COUNTS, counts.T, strict=True)),
            "chances": np.array([t.chances for t in tallies])[:, chosen].sum(1),
            "alarms": np.array([t.alarms for t in tallies], float)[:, chosen].sum(1),
            "hours": np.array([t.hours for t in tallies], float),
            "units": np.array([t.units for t in tallies], float),
            "right": np.array([t.right for t in tallies], float) if label is None else hits + quiet,
            "count_errors": np.nan_to_num(ratio(np.abs(false - missed), hits + missed)),
            "with_calls": (hits + missed > 0).astype(float),
        }
        self.totals = {name: column.sum(keepdims=True) for name, column in self.columns.items()}
        steps = np.concatenate([t.steps for t in tallies])
        recordings = np.repeat(np.arange(len(tallies)), [len(t.steps) for t in tallies])
        own = slice(None) if label is None else steps[:, 0] == label
        self._recordings, (_, self._scores, self._true, self._false) = recordings[own], steps[own].T

    def steps(self) -> tuple[Floats, Floats, Floats]:
        """Each score from the highest down, and the true and false positives gained at it."""
        levels, level = np.unique(-self._scores, return_inverse=True)
        true, false = (np.bincount(level, gain).astype(float) for gain in (self._true, self._false))
        return 0 - levels, true, false

    def figures(self, weights: Floats) -> dict[str, Floats]:
        """The figures themselves, and then those of each row of (resamples, recordings)."""
        _, true, false = self.steps()
        exact = count_figures(self.totals) | rank_figures(true[None], false[None], self.totals)
        if not len(weights):
            return exact
        sums = {n: np.r_[self.totals[n], weights @ column] for n, column in self.columns.items()}
        ranked = rank_figures(*self._coarse_steps(weights), sums)
        # What the coarser scores do to the figure itself is taken out of every resample.
        return count_figures(sums) | {
            name: np.r_[exact[name], np.clip(values[1:] - values[0] + exact[name], 0, 1)]
            for name, values in ranked.items()
        }

    def _coarse_steps(self, weights: Floats) -> tuple[Floats, Floats]:
        """Only a score's place among those of true positives matters, and a few hundred do."""
        from scipy.sparse import csr_array

        edges = np.unique(-self._scores[self._true != 0])
        edges = edges[:: len(edges) // _RESAMPLED_LEVELS + 1]
        level = edges.searchsorted(-self._scores) + edges.searchsorted(-self._scores, "right")
        shape = 2 * len(edges) + 1, weights.shape[1]
        true, false = (
            np.vstack([table.sum(axis=1), (table @ weights.T).T])
            for gain in (self._true, self._false)
            for table in [csr_array((gain, (level, self._recordings)), shape)]
        )
        return true, false
