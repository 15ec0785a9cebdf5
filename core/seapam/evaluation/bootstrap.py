"""Metrics overall, by class and by group, with 95% intervals from resampling recordings."""

from collections import defaultdict
from collections.abc import Sequence
from math import isnan
from typing import Any, NamedTuple

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.intervals import Interval
from seapam.evaluation.tallies import COUNTS, PooledTallies, Tally, ratio

ENOUGH_RECORDINGS = 5
"""With fewer, resampling alone gives intervals that are far too narrow."""


HEADLINE = ("precision", "recall", "f1", "false_alarms_per_hour")
_UNDEFINED = {
    "call": ("true_negatives", "accuracy", "mcc", "roc_auc"),  # non-calls cannot be counted
    "window": (),
    "file": ("count_error", "mean_count_error"),
    "clip": ("count_error", "mean_count_error"),
}
_CURVE_POINTS = 200
_GROUPS_WITH_INTERVALS = 100


def draw_weights(recordings: int, resamples: int, seed: int) -> Floats:
    """How often each recording is drawn in each bootstrap resample: (resamples, recordings)."""
    rng = np.random.default_rng(seed)
    weights = np.empty((recordings, resamples if recordings > 1 else 0)).T
    for row in weights:
        row[:] = np.bincount(rng.integers(recordings, size=recordings), minlength=recordings)
    return weights


def confidence_interval(
    name: str, values: Floats, totals: dict[str, float], recordings: int
) -> list[float] | None:
    """A metric's 95% interval, or None if there is too little data to give one.

    `values` holds the metric, and then its value in each resample. The interval is never narrower
    than if every call were independent, which is all that can be said of one recording, or of a
    test without errors.
    """
    if np.isnan(values[0]):
        return None
    resampled = values[1:][~np.isnan(values[1:])]
    ends = np.percentile(resampled, [2.5, 97.5]).tolist() if len(resampled) else []
    if independent := _interval_if_independent(name, float(values[0]), totals):
        ends.extend(independent)
    elif not ends or recordings < ENOUGH_RECORDINGS or ends[1] - ends[0] < 1e-9:
        return None
    return [min(*ends, float(values[0])), max(*ends, float(values[0]))]


def _interval_if_independent(name: str, value: float, totals: dict[str, float]) -> Interval | None:
    """The Wilson or Poisson interval of a metric that has one, taking calls as independent."""
    from seapam.base.uncertainty import (
        rate_interval,
        wilson_interval,  # SciPy is slow
    )

    hits, false_alarms = totals["true_positives"], totals["false_positives"]
    missed = totals["false_negatives"]
    trials = {
        "precision": hits + false_alarms,
        "recall": hits + missed,
        "accuracy": totals["units"],
    }
    if name in trials:
        return wilson_interval(value, round(trials[name]))
    if name == "f1":  # F1 = 2J / (1 + J), where J = hits / (hits + false alarms + misses)
        low, high = wilson_interval(value / (2 - value), round(hits + false_alarms + missed))
        return 2 * low / (1 + low), 2 * high / (1 + high)
    if name == "false_alarms_per_hour":
        return rate_interval(round(totals["alarms"]), totals["hours"])
    return None


class Resampling(NamedTuple):
    """The settings of the bootstrap. With 0 resamples, no intervals are computed."""

    resamples: int
    seed: int


def metrics_by_unit(
    unit: str,
    tallies: Sequence[Tally],
    groups: Sequence[str],
    labels: Sequence[str],
    resampling: Resampling,
) -> dict[str, Any]:
    """The metrics by call, window, file or clip: a section of `metrics.json`.

    `tallies` and `groups` have an entry for each recording.
    """
    members: dict[str, list[Tally]] = defaultdict(list)
    for group, tally in zip(groups, tallies, strict=True):
        if _has_test_data(tally):
            members[group].append(tally)
    tested = [tally for tally in tallies if _has_test_data(tally)] or tallies[:1]
    overall, *classes = _summaries(unit, tested, len(labels), resampling, curves=True)
    if len(members) > _GROUPS_WITH_INTERVALS:
        resampling = resampling._replace(resamples=0)
    confusion = np.sum([tally.confusion for tally in tested], axis=0).tolist()
    if unit == "call":
        confusion[-1][-1] = None
    return {
        **overall,
        "confusion": {"labels": [*labels, "none"], "rows": confusion},
        "per_class": dict(zip(labels, classes, strict=True)),
        "per_group": {
            group: _summaries(unit, members[group], len(labels), resampling, curves=False)[0]
            for group in sorted(members)
        },
    }


def _has_test_data(tally: Tally) -> bool:
    return bool(tally.hours or tally.units)


def _summaries(
    unit: str, tallies: Sequence[Tally], labels: int, resampling: Resampling, curves: bool
) -> list[dict[str, Any]]:
    """The metrics, counts and intervals of all labels together, and then of each label.

    Without `curves`, only the first is computed.
    """
    weights = draw_weights(len(tallies), *resampling)
    pools = [
        PooledTallies(tallies),
        *(PooledTallies(tallies, label) for label in range(labels) if labels > 1),
    ]
    metrics = [pool.metrics(weights) for pool in pools]
    precisions = np.array([each["ap"] for each in metrics[-labels:]])
    metrics[0]["map"] = ratio(np.nansum(precisions, 0), (~np.isnan(precisions)).sum(0))
    recordings = sum(map(_has_test_data, tallies))
    summaries = []
    for pool, values in zip(pools, metrics, strict=True):
        totals = {name: float(total[0]) for name, total in pool.totals.items()}
        summary: dict[str, Any] = {
            **{name: _json_numbers(values[name][:1])[0] for name in values},
            **{name: round(totals[name]) for name in COUNTS},
            **dict.fromkeys(_UNDEFINED[unit]),
            "hours": totals["hours"],
            "recordings": recordings,
        }
        summary["intervals"] = {
            name: confidence_interval(name, values[name], totals, recordings)
            if resampling.resamples and summary[name] is not None
            else None
            for name in values
        }
        if curves:
            summary["curve"] = _curve(pool, unit)
        summaries.append(summary)
        if not curves:
            break
    if labels > 1:
        return summaries
    return [summaries[0], summaries[0]]  # the only label's summary is the overall one


def _curve(pool: PooledTallies, unit: str) -> dict[str, list[float | None]]:
    """Precision, recall and the rate of false alarms at each threshold, from the highest down."""
    scores, true_gains, false_gains = pool.steps()
    hits, alarms, totals = np.cumsum(true_gains), np.cumsum(false_gains), pool.totals
    # Evenly along the curve, however many scores crowd at one end of it.
    distance = sum(
        np.cumsum(np.abs(gain)) / max(np.abs(gain).sum(), 1) for gain in (true_gains, false_gains)
    )
    kept = np.arange(len(scores))
    if len(scores) > _CURVE_POINTS:
        stops = np.linspace(0, np.max(distance), _CURVE_POINTS)
        kept = np.unique(np.searchsorted(distance, stops))
    tested = totals["negative_exposure"] > 0
    curve = {
        "threshold": scores,
        "precision": ratio(hits, (hits + alarms) * tested),
        "recall": ratio(hits, totals["true_positives"] + totals["false_negatives"]),
    }
    if unit == "call":
        curve["false_alarms_per_hour"] = ratio(alarms, totals["hours"] * tested)
    else:
        curve["false_positive_rate"] = ratio(alarms, totals["negative_exposure"])
    return {name: _json_numbers(values[kept]) for name, values in curve.items()}


def _json_numbers(values: Floats) -> list[float | None]:
    """The values as a list, with None in place of NaN."""
    return [None if isnan(value) else value for value in values.tolist()]
