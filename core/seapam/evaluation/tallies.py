"""Each recording's counts, their sums over recordings, and the metrics that they give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seapam.base.arrays import Floats, Ints, Mask

COUNTS = ("true_positives", "false_positives", "false_negatives", "true_negatives")

_RESAMPLED_LEVELS = 256


@dataclass(frozen=True)
class Tally:
    counts: Ints  # (labels, COUNTS)
    chances: Floats  # (labels,): how much there was to raise a false alarm on, in any unit
    alarms: Ints  # (labels,): the false alarms in `hours`
    hours: float
    # (n, 4): a label's index, a score, and the true and false positives gained by going down to it
    steps: Floats
    confusion: Ints  # (truth, verdict) over the labels and then "none"
    units: int = 0  # windows or files
    right: int = 0  # units with every label right


def tally_units(
    truth: Mask, scores: Floats, threshold: float, hours: float, alarms: Ints | None = None
) -> Tally:
    """For things that can be listed beforehand, as windows and files can: (units, labels)."""
    labels = truth.shape[1]
    said = scores >= threshold
    counts = np.stack([truth & said, ~truth & said, truth & ~said, ~truth & ~said], -1).sum(0)
    steps = []
    for label in range(labels):
        levels, level = np.unique(scores[:, label], return_inverse=True)
        true, false = (np.bincount(level, is_so) for is_so in (truth[:, label], ~truth[:, label]))
        steps.append(np.column_stack([np.full(len(levels), label), levels, true, false]))
    # A unit with several true labels has no one row.
    single = truth.sum(1) <= 1
    rows = np.where(truth.any(1), truth.argmax(1), labels)
    columns = np.where(said.any(1), scores.argmax(1), labels)
    confusion = np.zeros((labels + 1, labels + 1), int)
    np.add.at(confusion, (rows[single], columns[single]), 1)
    return Tally(
        counts,
        (~truth).sum(0).astype(float),
        counts[:, 1] if alarms is None else alarms,
        hours,
        np.concatenate(steps),
        confusion,
        len(truth),
        int((truth == said).all(1).sum()),
    )


def ratio(above: Floats, below: Floats) -> Floats:
    return above / np.where(below > 0, below, np.nan)


def count_figures(sums: dict[str, Floats]) -> dict[str, Floats]:
    hits, false = sums["true_positives"], sums["false_positives"]
    missed, quiet = sums["false_negatives"], sums["true_negatives"]
    said, expected = hits + false, hits + missed
    # With nothing to be wrong on, a precision of 1 would say nothing about the model.
    tested = sums["chances"] > 0
    return {
        "precision": ratio(hits, said * tested),
        "recall": ratio(hits, expected),
        "f1": ratio(2 * hits, (said + expected) * tested * (expected > 0)),
        "false_alarms_per_hour": ratio(sums["alarms"], sums["hours"] * tested),
        "accuracy": ratio(sums["right"], sums["units"]),
        "mcc": _mcc(hits, false, missed, quiet),
        "count_error": ratio(np.abs(said - expected), expected * tested),
        "mean_count_error": ratio(sums["count_errors"], sums["with_calls"] * tested),
    }


def classification_report(
    hits: Floats, false: Floats, missed: Floats, quiet: Floats
) -> dict[str, Floats]:
    """For calls, for their absence (`none_`), and as plain and weighted means of the two."""
    found, support = np.stack([hits, quiet]), np.stack([hits + missed, quiet + false])
    said, total = np.stack([hits + false, quiet + missed]), support.sum(axis=0)
    report = {
        "accuracy": ratio(hits + quiet, total),
        "mcc": _mcc(hits, false, missed, quiet),
        "false_negative_rate": ratio(missed, support[0]),
        "false_positive_rate": ratio(false, support[1]),
    }
    for name, values in (
        ("precision", ratio(found, said)),
        ("recall", ratio(found, support)),
        ("f1", ratio(2 * found, said + support)),
    ):
        report[name], report[f"none_{name}"] = values
        report[f"macro_{name}"] = values.mean(axis=0)
        report[f"weighted_{name}"] = ratio((values * support).sum(axis=0), total)
    return report


def _mcc(hits: Floats, false: Floats, missed: Floats, quiet: Floats) -> Floats:
    margins = (hits + false) * (hits + missed) * (quiet + false) * (quiet + missed)
    return ratio(hits * quiet - false * missed, np.sqrt(margins))


def rank_figures(true: Floats, false: Floats, sums: dict[str, Floats]) -> dict[str, Floats]:
    """`true` and `false` are (rows, levels): the positives gained at each score, highest first."""
    hits, alarms = np.cumsum(true, -1), np.cumsum(false, -1)
    expected = sums["true_positives"] + sums["false_negatives"]
    negatives = sums["false_positives"] + sums["true_negatives"]
    # As windows merge, a call can be found, lost and found again. It is credited once.
    gained = np.diff(np.maximum.accumulate(hits, -1), prepend=0)
    precision = hits / np.maximum(hits + alarms, 1)
    return {
        "ap": ratio((gained * precision).sum(-1), expected * (sums["chances"] > 0)),
        "roc_auc": ratio((false * (hits - true / 2)).sum(-1), expected * negatives),
    }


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
