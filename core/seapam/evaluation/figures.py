"""The formulas. Each takes one set of counts a row, and gives NaN where it is undefined."""

import numpy as np

from seapam.arrays import Floats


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
