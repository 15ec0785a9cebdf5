"""A model's false-alarm rate, and the test of whether detections are too many to be false."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from seapam.base.arrays import Floats

LOWEST_SCORE = 0.05
"""Detections are kept down to this score, so that another threshold needs no new analysis."""

BOUT_S = 30
_FEWEST_CALLS = 4
_BOUTS_SHARE = 0.8  # of the risk; the rest goes to the period's total
_STRICTER = (0.9, 0.99, 0.999)
_STRONGEST = 24  # alarms, from which the rate at high scores is extrapolated
_TYPICAL_EXCESS = 2  # in logits, of one of those over the weakest of them
_SHAPES = np.geomspace(0.05, 0.5, 11)  # alarms in new waters are never taken to be steadier


def noise_record(
    source: str, duration_s: float, alarms: Iterable[tuple[float, float]], runs: bool = False
) -> dict[str, Any]:
    """An item of a card's `noise`: audio without calls that the model had not learned from.

    `alarms` has the time and score of every detection in it. With `runs`, the model labels windows,
    and only the best in every `BOUT_S` is kept, as presence counts a run of them no more often.
    """
    kept = [(time_s, score) for time_s, score in sorted(alarms) if score >= LOWEST_SCORE]
    if runs:
        rising = sorted(kept, key=lambda alarm: alarm[1])
        kept = sorted({time_s // BOUT_S: (time_s, score) for time_s, score in rising}.values())
    return {
        "source": source,
        "duration_s": round(duration_s, 2),
        "times_s": [round(time_s, 2) for time_s, _ in kept],
        "scores": [round(score, 4) for _, score in kept],
        **({"runs": True} if runs else {}),
    }


def noise_s(noise: Iterable[Mapping[str, Any]]) -> float:
    """The seconds of audio in a card's `noise`."""
    return float(sum(record["duration_s"] for record in noise))


@dataclass(frozen=True)
class FalseAlarms:
    """A statistical model of a detector's false alarms.

    False alarms come at random, at a rate that itself varies from place to place.

    That rate follows a gamma distribution. The smaller its `shape`, the more the alarms are
    bunched in a few noisy periods.
    """

    shape: float
    scores: tuple[float, ...]  # a run's threshold first, then stricter ones
    per_hour: tuple[float, ...]  # the mean rate of alarms that reach each score
    minutes: float  # the audio that this rests on
    runs: bool = False  # a long detection counts once in every `BOUT_S`, and so is never a bout

    @classmethod
    def fit(cls, noise: Sequence[Mapping[str, Any]], threshold: float) -> "FalseAlarms | None":
        """Fit to a card's `noise`. None if the model was never tested on audio without calls."""
        hours = noise_s(noise) / 3600
        if not hours:
            return None
        ranked = np.sort([score for record in noise for score in record["scores"]])[::-1]
        floor = ranked[_STRONGEST] if len(ranked) > _STRONGEST else LOWEST_SCORE
        strongest = ranked[:_STRONGEST]
        # Counts at a high score are too few to trust, so the strongest alarms are taken to thin
        # out exponentially in logits. One more, a typical one, stands for those not yet seen.
        count = len(strongest) + 1
        excess = float((_logit(strongest) - _logit(floor)).sum()) + _TYPICAL_EXCESS

        def per_hour(score: float) -> float:
            beyond = max(0, _logit(score) - _logit(floor))
            expected = count * (1 + beyond / excess) ** -count
            return float(max(expected, (ranked >= score).sum()) / hours)

        lowest = max(threshold, LOWEST_SCORE)  # the card knows nothing of weaker alarms
        scores = (lowest, *(score for score in _STRICTER if score > lowest))
        # Few alarms leave the mean rate uncertain, which adds to its variance.
        shape = 1 / (1 / _fit_shape(noise, floor) + 1 / count)
        runs = any(record.get("runs") for record in noise)
        return cls(shape, scores, tuple(map(per_hour, scores)), 60 * hours, runs)

    def cannot_explain(
        self, times_s: Floats, scores: Floats, effort_s: float, channels: float, risk: float
    ) -> bool:
        """Whether false alarms give a bout like these, or as many, with a chance under `risk`.

        The detections are in time order. Each of the `channels` has alarms of its own.
        """
        effort_s = max(effort_s, BOUT_S)  # in a short clip, one odd sound can fire several times
        shape = self.shape * channels
        for score, per_hour in zip(self.scores, self.per_hour, strict=True):
            strong_s, scale_per_s = times_s[scores >= score], per_hour / 3600 / self.shape
            if len(strong_s) < _FEWEST_CALLS:
                return False
            as_many = _at_least(len(strong_s), shape, scale_per_s * effort_s)
            if self.runs:  # which have only their length and their score to show
                if as_many <= risk / len(self.scores):
                    return True
                continue
            # A steady trickle counts by number alone: a pinger's alarms can have any score.
            if score == self.scores[0] and as_many <= risk * (1 - _BOUTS_SHARE):
                return True
            bout = _largest_bout(strong_s)
            such_a_bout = _bout_probability(bout, shape, scale_per_s, effort_s)
            if bout >= _FEWEST_CALLS and such_a_bout <= risk * _BOUTS_SHARE / len(self.scores):
                return True
        return False


def _largest_bout(times_s: Floats) -> int:
    """The most of these ordered times that lie within `BOUT_S`."""
    return int((np.searchsorted(times_s, times_s + BOUT_S) - np.arange(len(times_s))).max())


def _bout_probability(count: int, shape: float, scale_per_s: float, effort_s: float) -> float:
    """An upper bound on the probability of so many false alarms within any `BOUT_S` of effort.

    Such a bout is there at the start, or one alarm completes it. Seen from an alarm, the rate's
    shape is larger by one.
    """
    scale = scale_per_s * BOUT_S
    later_alarms = shape * scale_per_s * (effort_s - BOUT_S)
    completes = float(np.exp(_log_probabilities(count - 1, shape + 1, scale)[-1]))
    return _at_least(count, shape, scale) + later_alarms * completes


def _logit(score: Any) -> Any:
    bounded = np.minimum(score, 1 - 5e-5)  # scores are written to four places
    return np.log(bounded / (1 - bounded))


def _fit_shape(noise: Sequence[Mapping[str, Any]], floor: float) -> float:
    """The likeliest shape, given the alarms above `floor` in each bout's length of audio."""
    counts, lengths_s = [], []
    for record in noise:
        pieces = max(1, ceil(record["duration_s"] / BOUT_S))
        times_s = np.array(record["times_s"])[np.array(record["scores"]) >= floor]
        counts += np.histogram(times_s, pieces, (0, record["duration_s"]))[0].tolist()
        lengths_s += [record["duration_s"] / pieces] * pieces
    if not any(counts):
        return float(_SHAPES[-1])
    means = np.array(lengths_s) * sum(counts) / sum(lengths_s) + 1e-12

    seen = np.array(counts)

    def likelihood(shape: float) -> float:
        log_probabilities = _log_probabilities(seen.max(), shape, means[:, None] / shape)
        return float(np.take_along_axis(log_probabilities, seen[:, None], axis=1).sum())

    return float(max(_SHAPES, key=likelihood))


def _at_least(count: int, shape: float, scale: float) -> float:
    """The probability of `count` or more under the negative binomial distribution."""
    return float(1 - np.exp(_log_probabilities(count - 1, shape, scale)).sum()) if count > 0 else 1


def _log_probabilities(most: int, shape: float, scale: float | Floats) -> Floats:
    """The log negative binomial probabilities of 0 to `most`. The mean is shape × scale.

    A column of scales gives a row for each.
    """
    counts = np.arange(most)
    steps = np.log((counts + shape) / (counts + 1) * scale / (1 + scale))
    return np.cumsum(np.hstack([-shape * np.log1p(scale), steps]), axis=-1)
