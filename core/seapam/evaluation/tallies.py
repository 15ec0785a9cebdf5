"""Each recording's counts, their sums over recordings, and the metrics that they give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seapam.base.arrays import Floats, Ints, Mask

COUNTS = ("true_positives", "false_positives", "false_negatives", "true_negatives")

_RESAMPLED_LEVELS = 256


@dataclass(frozen=True)
class Tally:
    """One recording's counts by call, window, file or clip. Metrics follow from their sums."""

    counts: Ints  # (labels, COUNTS)
    # (labels,): the seconds, windows or files without the label, where a false alarm could fall
    negative_exposure: Floats
    alarms: Ints  # (labels,): the false alarms in `hours`
    hours: float
    # (n, 4): a label's index, a score, and the true and false positives gained by going down to it
    steps: Floats
    confusion: Ints  # (true, predicted) over the labels and then "none"
    units: int = 0  # windows, files or clips
    right: int = 0  # units with every label right


def tally_units(
    truth: Mask, scores: Floats, predicted: Mask, hours: float, alarms: Ints | None = None
) -> Tally:
    """The tally of windows, files or clips. The three arrays are (units, labels)."""
    labels = truth.shape[1]
    counts = np.stack(
        [truth & predicted, ~truth & predicted, truth & ~predicted, ~truth & ~predicted], -1
    ).sum(0)
    steps = []
    for label in range(labels):
        levels, level = np.unique(scores[:, label], return_inverse=True)
        true_gains, false_gains = (
            np.bincount(level, mask) for mask in (truth[:, label], ~truth[:, label])
        )
        steps.append(
            np.column_stack([np.full(len(levels), label), levels, true_gains, false_gains])
        )
    # A unit with several true labels has no one row.
    single = truth.sum(1) <= 1
    rows = np.where(truth.any(1), truth.argmax(1), labels)
    columns = np.where(predicted.any(1), scores.argmax(1), labels)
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
        int((truth == predicted).all(1).sum()),
    )


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, or NaN where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def count_metrics(sums: dict[str, Floats]) -> dict[str, Floats]:
    """The metrics at one threshold, from sums of `PooledTallies.columns`."""
    hits, false_alarms = sums["true_positives"], sums["false_positives"]
    missed, true_negatives = sums["false_negatives"], sums["true_negatives"]
    predicted, expected = hits + false_alarms, hits + missed
    # With nothing to be wrong on, a precision of 1 would say nothing about the model.
    tested = sums["negative_exposure"] > 0
    return {
        "precision": ratio(hits, predicted * tested),
        "recall": ratio(hits, expected),
        "f1": ratio(2 * hits, (predicted + expected) * tested * (expected > 0)),
        "false_alarms_per_hour": ratio(sums["alarms"], sums["hours"] * tested),
        "accuracy": ratio(sums["right"], sums["units"]),
        "mcc": _mcc(hits, false_alarms, missed, true_negatives),
        "count_error": ratio(np.abs(predicted - expected), expected * tested),
        "mean_count_error": ratio(sums["count_errors"], sums["with_calls"] * tested),
    }


def classification_report(
    hits: Floats, false_alarms: Floats, missed: Floats, true_negatives: Floats
) -> dict[str, Floats]:
    """Binary metrics: for calls, for their absence (`none_`), and as plain and weighted means."""
    found = np.stack([hits, true_negatives])
    support = np.stack([hits + missed, true_negatives + false_alarms])
    predicted, total = np.stack([hits + false_alarms, true_negatives + missed]), support.sum(axis=0)
    report = {
        "accuracy": ratio(hits + true_negatives, total),
        "mcc": _mcc(hits, false_alarms, missed, true_negatives),
        "false_negative_rate": ratio(missed, support[0]),
        "false_positive_rate": ratio(false_alarms, support[1]),
    }
    for name, values in (
        ("precision", ratio(found, predicted)),
        ("recall", ratio(found, support)),
        ("f1", ratio(2 * found, predicted + support)),
    ):
        report[name], report[f"none_{name}"] = values
        report[f"macro_{name}"] = values.mean(axis=0)
        report[f"weighted_{name}"] = ratio((values * support).sum(axis=0), total)
    return report


def _mcc(hits: Floats, false_alarms: Floats, missed: Floats, true_negatives: Floats) -> Floats:
    """The Matthews correlation coefficient."""
    margins = (
        (hits + false_alarms)
        * (hits + missed)
        * (true_negatives + false_alarms)
        * (true_negatives + missed)
    )
    return ratio(hits * true_negatives - false_alarms * missed, np.sqrt(margins))


def ranking_metrics(
    true_gains: Floats, false_gains: Floats, sums: dict[str, Floats]
) -> dict[str, Floats]:
    """Average precision and ROC AUC, which need no threshold.

    The gains are (rows, levels): the true and false positives added at each score, highest first.
    """
    hits, alarms = np.cumsum(true_gains, -1), np.cumsum(false_gains, -1)
    expected = sums["true_positives"] + sums["false_negatives"]
    negatives = sums["false_positives"] + sums["true_negatives"]
    # As windows merge, a call can be found, lost and found again. It is credited once.
    gained = np.diff(np.maximum.accumulate(hits, -1), prepend=0)
    precision = hits / np.maximum(hits + alarms, 1)
    return {
        "ap": ratio((gained * precision).sum(-1), expected * (sums["negative_exposure"] > 0)),
        "roc_auc": ratio((false_gains * (hits - true_gains / 2)).sum(-1), expected * negatives),
    }


class PooledTallies:
    """The tallies of some recordings, for one label or for all labels together."""

    def __init__(self, tallies: Sequence[Tally], label: int | None = None) -> None:
        chosen = slice(None) if label is None else slice(label, label + 1)
        counts = np.array([t.counts for t in tallies], float)[:, chosen].sum(1)
        hits, false_alarms, missed, true_negatives = counts.T
        right = np.array([t.right for t in tallies], float)
        self.columns: dict[str, Floats] = {  # each has a value for every recording
            **dict(zip(COUNTS, counts.T, strict=True)),
            "negative_exposure": np.array([t.negative_exposure for t in tallies])[:, chosen].sum(1),
            "alarms": np.array([t.alarms for t in tallies], float)[:, chosen].sum(1),
            "hours": np.array([t.hours for t in tallies], float),
            "units": np.array([t.units for t in tallies], float),
            "right": right if label is None else hits + true_negatives,
            "count_errors": np.nan_to_num(ratio(np.abs(false_alarms - missed), hits + missed)),
            "with_calls": (hits + missed > 0).astype(float),
        }
        self.totals = {name: column.sum(keepdims=True) for name, column in self.columns.items()}
        steps = np.concatenate([t.steps for t in tallies])
        recordings = np.repeat(np.arange(len(tallies)), [len(t.steps) for t in tallies])
        selected = slice(None) if label is None else steps[:, 0] == label
        self._recordings = recordings[selected]
        _, self._scores, self._true_gains, self._false_gains = steps[selected].T

    def steps(self) -> tuple[Floats, Floats, Floats]:
        """Each score from the highest down, and the true and false positives gained at it."""
        levels, level = np.unique(-self._scores, return_inverse=True)
        true_gains, false_gains = (
            np.bincount(level, gain).astype(float) for gain in (self._true_gains, self._false_gains)
        )
        return 0 - levels, true_gains, false_gains

    def metrics(self, weights: Floats) -> dict[str, Floats]:
        """Each metric as an array: its value, and then its value in each bootstrap resample.

        `weights` is (resamples, recordings).
        """
        _, true_gains, false_gains = self.steps()
        exact = count_metrics(self.totals) | ranking_metrics(
            true_gains[None], false_gains[None], self.totals
        )
        if not len(weights):
            return exact
        sums = {n: np.r_[self.totals[n], weights @ column] for n, column in self.columns.items()}
        ranked = ranking_metrics(*self._coarse_steps(weights), sums)
        # What the coarser scores do to the metric itself is taken out of every resample.
        return count_metrics(sums) | {
            name: np.r_[exact[name], np.clip(values[1:] - values[0] + exact[name], 0, 1)]
            for name, values in ranked.items()
        }

    def _coarse_steps(self, weights: Floats) -> tuple[Floats, Floats]:
        """The true and false gains over binned scores: (1 + resamples, levels).

        Only a score's place among those of true positives matters, and a few hundred bins suffice.
        """
        from scipy.sparse import csr_array

        edges = np.unique(-self._scores[self._true_gains != 0])
        edges = edges[:: len(edges) // _RESAMPLED_LEVELS + 1]
        level = edges.searchsorted(-self._scores) + edges.searchsorted(-self._scores, "right")
        shape = 2 * len(edges) + 1, weights.shape[1]

        def resampled(gains: Floats) -> Floats:
            by_recording = csr_array((gains, (level, self._recordings)), shape)
            return np.vstack([by_recording.sum(axis=1), (by_recording @ weights.T).T])

        return resampled(self._true_gains), resampled(self._false_gains)
