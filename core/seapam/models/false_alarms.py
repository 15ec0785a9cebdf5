"""A model's false-alarm rate, and the test of whether detections are too many to be false."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from seapam.base.arrays import Floats
from seapam.base.instants import DAY_S, HOUR_S
from seapam.models.alarm_counts import (
    chance_of_alarms,
    chance_of_runs,
    log_beta_binomial,
    log_negative_binomial,
)

LOWEST_SCORE = 0.05
"""Detections are kept down to this score, so that another threshold needs no new analysis."""

BOUT_S = 30
_FEWEST_CALLS = 4
_FEWEST_HALF_MINUTES = 2
# The lengths of time in which detections are counted, each with its share of the risk. The last
# holds any whole period.
_WINDOWS_OF_CALLS_S = {BOUT_S: 0.5, 300: 0.25, DAY_S: 0.25}
_WINDOWS_OF_RUNS_S = {600: 0.5, DAY_S: 0.5}
_STRICTER = (0.9, 0.99, 0.999, 0.9999)
_STRONGEST = 24  # alarms, from which the rate at high scores is extrapolated
_TYPICAL_EXCESS = 2  # in logits, of one of those over the weakest of them
_UNSEEN = 3  # with none in a record, the 95% upper bound of their mean
_PLAUSIBLE_LOG_RATIO = 0.5  # the fall in log likelihood at one standard error
_SHAPES = np.geomspace(0.05, 0.5, 11)  # alarms in new waters are never taken to be steadier


def noise_record(
    source: str, duration_s: float, alarms: Iterable[tuple[float, float]], label: str | None = None
) -> dict[str, Any]:
    """An item of a card's `noise`: audio without calls that the model had not learned from.

    `alarms` has the time and score of every detection in it. A model that tags windows has items
    for each `label`, of audio without that sound. Only the best window in every `BOUT_S` is kept,
    as presence counts a run of them no more often.
    """
    kept = [(time_s, score) for time_s, score in sorted(alarms) if score >= LOWEST_SCORE]
    if label:
        rising = sorted(kept, key=lambda alarm: alarm[1])
        kept = sorted({time_s // BOUT_S: (time_s, score) for time_s, score in rising}.values())
    return {
        "source": source,
        "duration_s": round(duration_s, 2),
        "times_s": [round(time_s, 2) for time_s, _ in kept],
        "scores": [round(score, 4) for _, score in kept],
        **({"label": label, "runs": True} if label else {}),
    }


def noise_of(noise: Iterable[dict[str, Any]], label: str) -> list[dict[str, Any]]:
    """The items of a card's `noise` that hold for a label. One that names none holds for all."""
    return [record for record in noise if record.get("label", label) == label]


def noise_s(noise: Iterable[Mapping[str, Any]]) -> float:
    """The seconds of audio in a card's `noise`. If it is by label, the mean over the labels."""
    records = list(noise)
    labels = {record.get("label") for record in records}
    return float(sum(record["duration_s"] for record in records)) / max(len(labels), 1)


@dataclass(frozen=True)
class FalseAlarms:
    """A statistical model of a detector's false alarms.

    False alarms come at random, at a rate that itself varies from place to place. The smaller the
    shape of that rate's distribution, the more the alarms are bunched in a few noisy periods.
    """

    scores: tuple[float, ...]  # a run's threshold first, then stricter ones
    per_hour: tuple[float, ...]  # the mean rate of alarms that reach each score
    shapes: tuple[float, ...]  # of the rate at each score
    minutes: float  # the audio that this rests on
    runs: bool  # whether what counts is not each detection, but each `BOUT_S` that has one
    windows_s: tuple[int, ...]  # the lengths of time in which detections are counted
    risk_shares: tuple[tuple[float, ...], ...]  # by score and then by window. They add up to 1

    @classmethod
    def fit(cls, noise: Sequence[Mapping[str, Any]], threshold: float) -> "FalseAlarms | None":
        """Fit to a card's `noise`. None if the model was never tested on audio without calls."""
        hours = noise_s(noise) / HOUR_S
        if not hours:
            return None
        ranked = np.sort([score for record in noise for score in record["scores"]])[::-1]
        floor = ranked[_STRONGEST] if len(ranked) > _STRONGEST else LOWEST_SCORE
        strongest = ranked[:_STRONGEST]
        # Counts at a high score are too few to trust, so the strongest alarms are taken to thin
        # out exponentially in logits. A few more, typical ones, stand for those not yet seen.
        count = len(strongest) + _UNSEEN
        excess = float((_logit(strongest) - _logit(floor)).sum()) + _UNSEEN * _TYPICAL_EXCESS

        def per_hour(score: float) -> float:
            beyond = max(0, _logit(score) - _logit(floor))
            expected = count * (1 + beyond / excess) ** -count
            return float(max(expected, (ranked >= score).sum()) / hours)

        lowest = max(threshold, LOWEST_SCORE)  # the card knows nothing of weaker alarms
        scores = (lowest, *(score for score in _STRICTER if score > lowest))
        runs = any(record.get("runs") for record in noise)
        if runs:
            # A steady sound holds its score, so strong runs can be more bunched than weak ones.
            of_weak = _fit_shape_of_runs(noise, floor)
            shapes = [
                min(of_weak, _fit_shape_of_runs(noise, score)) if any(ranked >= score) else of_weak
                for score in scores
            ]
        else:
            shapes = [_fit_shape(noise, floor)] * len(scores)
        windows = _WINDOWS_OF_RUNS_S if runs else _WINDOWS_OF_CALLS_S
        shares = tuple(share / len(scores) for share in windows.values())
        return cls(
            scores=scores,
            per_hour=tuple(map(per_hour, scores)),
            # Few alarms leave the mean rate uncertain, which adds to its variance.
            shapes=tuple(1 / (1 / shape + 1 / count) for shape in shapes),
            minutes=60 * hours,
            runs=runs,
            windows_s=tuple(windows),
            risk_shares=(shares,) * len(scores),
        )

    def cannot_explain(
        self, times_s: Floats, scores: Floats, effort_s: float, channels: float, risk: float
    ) -> bool:
        """Whether false alarms give detections like these with a chance under `risk`.

        The detections are in time order. Each of the `channels` has alarms of its own. Every score
        is tried in every window, each with its share of the risk.
        """
        effort_s = max(effort_s, BOUT_S)  # in a short clip, one odd sound can fire several times
        fewest = _FEWEST_HALF_MINUTES if self.runs else _FEWEST_CALLS
        if self.runs:
            times_s = BOUT_S * (times_s // BOUT_S)
        for level, score in enumerate(self.scores):
            strong_s = times_s[scores >= score]
            if self.runs:
                strong_s = np.unique(strong_s)
            if len(strong_s) < fewest:
                return False
            for window_s, share in zip(self.windows_s, self.risk_shares[level], strict=True):
                count = _most_within(strong_s, window_s) if share else 0
                if count < fewest:
                    continue
                if self._chance(level, count, window_s, effort_s, channels) <= risk * share:
                    return True
        return False

    def _chance(
        self, level: int, count: int, window_s: int, effort_s: float, channels: float
    ) -> float:
        """The chance that `count` alarms reach `scores[level]` in some window of the effort."""
        shape, per_s = self.shapes[level] * channels, self.per_hour[level] / HOUR_S
        if not self.runs:
            return chance_of_alarms(count, window_s, effort_s, shape, per_s * channels)
        on_any_channel = 1 - max(0, 1 - per_s * BOUT_S) ** channels
        return chance_of_runs(
            count, window_s // BOUT_S, ceil(effort_s / BOUT_S), shape, on_any_channel
        )


def _most_within(times_s: Floats, window_s: float) -> int:
    """The most of these ordered times that lie within one window."""
    return int((np.searchsorted(times_s, times_s + window_s) - np.arange(len(times_s))).max())


def _logit(score: Any) -> Any:
    bounded = np.minimum(score, 1 - 5e-5)  # scores are written to four places
    return np.log(bounded / (1 - bounded))


def _fit_shape(noise: Sequence[Mapping[str, Any]], floor: float) -> float:
    """The shape, given the alarms above `floor` in each bout's length of audio."""
    counts, lengths_s = [], []
    for record in noise:
        pieces = max(1, ceil(record["duration_s"] / BOUT_S))
        times_s = np.array(record["times_s"])[np.array(record["scores"]) >= floor]
        counts += np.histogram(times_s, pieces, (0, record["duration_s"]))[0].tolist()
        lengths_s += [record["duration_s"] / pieces] * pieces
    means = np.array(lengths_s) * sum(counts) / sum(lengths_s) + 1e-12
    seen = np.array(counts)

    def log_likelihood(shape: float) -> float:
        log_probabilities = log_negative_binomial(seen.max(), shape, means[:, None] / shape)
        return float(np.take_along_axis(log_probabilities, seen[:, None], axis=1).sum())

    return _smallest_plausible(log_likelihood)


def _fit_shape_of_runs(noise: Sequence[Mapping[str, Any]], floor: float) -> float:
    """The shape, given how many half minutes of each recording reach `floor`."""
    counts = [sum(score >= floor for score in record["scores"]) for record in noise]
    lengths = [
        max(count, ceil(record["duration_s"] / BOUT_S))
        for count, record in zip(counts, noise, strict=True)
    ]
    share = sum(counts) / (sum(lengths) + 1) + 1e-12  # neither 0 nor 1
    alike = Counter(zip(counts, lengths, strict=True))

    def log_likelihood(shape: float) -> float:
        return sum(
            recordings * log_beta_binomial(length, shape, share)[count]
            for (count, length), recordings in alike.items()
        )

    return _smallest_plausible(log_likelihood)


def _smallest_plausible(log_likelihood: Callable[[float], float]) -> float:
    """The smallest shape within one standard error of the likeliest.

    A short record easily misses the few noisy spells that decide it. With the likeliest shape, many
    times too many empty days would then read `detected`.
    """
    values = np.array([log_likelihood(shape) for shape in _SHAPES])
    return float(_SHAPES[values >= values.max() - _PLAUSIBLE_LOG_RATIO][0])
