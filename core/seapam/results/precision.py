"""How often the detections are right, by score, from the random sample alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from seapam.base.storage import Location
from seapam.base.uncertainty import wilson_interval
from seapam.results.folder import Results
from seapam.results.snapshot import Snapshot
from seapam.results.tradeoffs import OperatingPoint, Proportion
from seapam.results.verdicts import CONFIRMED, RELABELLED, UNSURE, Journal, Verdict

if TYPE_CHECKING:
    import pandas as pd

SAMPLE = "sample"
_GOOD_PRECISION, _LEAST_PRECISION, _LEAST_KEPT = 0.9, 0.8, 0.5


@dataclass(frozen=True)
class ScoreBand:
    """The calls in one band of scores, and the precision of those that were sampled."""

    low: float
    high: float
    calls: int
    sampled: int
    right: int
    unsure: int
    precision: Proportion
    from_here_up: Proportion  # of all the calls that a threshold of `low` keeps


@dataclass(frozen=True)
class Precision:
    """The share of detections that are right, estimated from a review's random sample."""

    bands: tuple[ScoreBand, ...]  # from the lowest scores

    def table(self) -> "pd.DataFrame":
        """Each band of scores. `from_here_up` is the precision at a threshold of `low`."""
        import pandas as pd

        def shares(name: str, share: Proportion) -> dict[str, float]:
            estimate = np.nan if share.estimate is None else share.estimate
            return {name: estimate, f"{name}_low": share.low, f"{name}_high": share.high}

        return pd.DataFrame(
            vars(b) | shares("precision", b.precision) | shares("from_here_up", b.from_here_up)
            for b in self.bands
        )

    @property
    def sampled(self) -> int:
        return sum(band.sampled for band in self.bands)

    @property
    def overall(self) -> Proportion:
        return self.bands[0].from_here_up

    @property
    def threshold(self) -> float | None:
        """The lowest edge with a precision of 90%, and surely 80%, that keeps half the calls."""
        good = (
            b for b in self._worth_keeping() if (b.from_here_up.estimate or 0) >= _GOOD_PRECISION
        )
        return next((band.low for band in good if band.from_here_up.low >= _LEAST_PRECISION), None)

    @property
    def tradeoff(self) -> list[OperatingPoint]:
        """With each band's lower edge as the threshold, the calls kept and the false alarms."""
        points = []
        for number, band in enumerate(self.bands):
            calls, right = sum(b.calls for b in self.bands[number:]), band.from_here_up.estimate
            kept = self._kept(band) if self.overall.estimate else None
            false_alarms = None if right is None else round(calls * (1 - right))
            points.append(OperatingPoint(band.low, kept, false_alarms, band.from_here_up))
        return points

    @property
    def summary(self) -> str:
        calls = sum(band.calls for band in self.bands)
        basis = f"from a random sample of {self.sampled:,} of the {calls:,} calls"
        return f"Precision is {self.overall}, {basis}."

    @property
    def advice(self) -> str:
        """A sentence on which threshold to use."""
        if self.threshold == self.bands[0].low:
            return f"Keep the threshold of {self.threshold:g}."
        if self.threshold is not None:
            band = next(band for band in self.bands if band.low == self.threshold)
            return (
                f"A threshold of {self.threshold:g} would give {band.from_here_up}, and keep about"
                f" {self._kept(band):.0%} of the real calls that were found."
            )
        hopeful = any(band.from_here_up.high >= _GOOD_PRECISION for band in self._worth_keeping())
        is_whole = all(band.sampled == band.calls for band in self.bands)
        if (hopeful or self.overall.estimate is None) and not is_whole:
            return (
                f"No threshold is yet sure to give a precision of {_GOOD_PRECISION:.0%}. Choose one"
                " from the table, or review more of the sample to narrow its intervals."
            )
        return (
            f"No threshold gives a precision of {_GOOD_PRECISION:.0%} and keeps half of the real"
            " calls. Train on your verdicts instead."
        )

    def _worth_keeping(self) -> list[ScoreBand]:
        """The bands whose lower edge, as a threshold, keeps at least half of the real calls."""
        is_known = self.overall.estimate is not None
        return [band for band in self.bands if is_known and self._kept(band) >= _LEAST_KEPT]

    def _kept(self, lowest: ScoreBand) -> float:
        """The share of the real calls that lie in this band or above."""
        real = [(b.low, b.calls * (b.precision.estimate or 0)) for b in self.bands]
        return sum(n for low, n in real if low >= lowest.low) / (sum(n for _, n in real) or 1)


def estimate_precision(
    results: Results | Location, study: str, site: str | None = None, label: str | None = None
) -> Precision | None:
    """The precision of the model's detections, before any were rejected.

    None if no random sample has been reviewed yet.
    """
    results = results if isinstance(results, Results) else Results(results)
    verdicts = Journal(results.folder, study).active()
    if study not in results.studies or all(verdict.queue != SAMPLE for verdict in verdicts):
        return None
    snapshot = Snapshot(results.folder, study, results.settings)
    return from_sample(snapshot, snapshot.matcher(verdicts).by_row, site, label)


def from_sample(
    snapshot: Snapshot, by_row: Mapping[int, Verdict], site: str | None, label: str | None
) -> Precision | None:
    """The precision from the verdicts on the random sample, or None if there are none."""
    if all(verdict.queue != SAMPLE for verdict in by_row.values()):
        return None
    rows, strata = snapshot.strata(site, label)
    # A call of another type is still a call of the animal.
    good = (CONFIRMED,) if label or snapshot.timelines.model.concurrent else (CONFIRMED, RELABELLED)
    bands: list[ScoreBand] = []
    for stratum in reversed(strata):
        drawn = takewhile(by_row.__contains__, (int(rows[index]) for index in stratum.members))
        said = _sample([by_row[row] for row in drawn], calls := len(stratum.members))
        right, unsure = sum(word in good for word in said), said.count(UNSURE)
        share = _band_precision(right, unsure, len(said), calls)
        above = [(share, calls), *((band.precision, band.calls) for band in bands)]
        counts = calls, len(said), right, unsure
        bands.append(ScoreBand(stratum.low, stratum.high, *counts, share, _pooled(above)))
    return Precision(tuple(bands[::-1])) if any(band.sampled for band in bands) else None


def _sample(drawn: list[Verdict], calls: int) -> list[str]:
    """What was said of each sampled call.

    A verdict from another queue counts if the sample reached its call, but cannot end the sample.
    """
    while drawn and len(drawn) < calls and drawn[-1].queue != SAMPLE:
        drawn.pop()
    return [verdict.verdict for verdict in drawn]


def _band_precision(right: int, unsure: int, sampled: int, calls: int) -> Proportion:
    """The precision in one band. Its interval holds whether the unsure were right or wrong."""
    if sampled == unsure:
        return Proportion(None, 0, 1)
    low, high = right / sampled, (right + unsure) / sampled
    if sampled < calls:
        worth = sampled * (calls - 1) / (calls - sampled)  # as draws with replacement
        # Without half a draw more on each side, the interval is too narrow near 100%.
        low = wilson_interval(max(low - 0.5 / worth, 0), worth)[0]
        high = wilson_interval(min(high + 0.5 / worth, 1), worth)[1]
    return Proportion(right / (sampled - unsure), low, high)


def _pooled(bands: Sequence[tuple[Proportion, int]]) -> Proportion:
    """The precision of several bands, each weighted by its calls and not by its sample.

    The limits combine as in Zou and Donner's MOVER.
    """
    if any(share.estimate is None for share, _ in bands):
        return Proportion(None, 0, 1)
    shares, calls = (np.array(column, float) for column in zip(*bands, strict=True))
    estimates, lows, highs = shares.T * calls / calls.sum()
    middle = float(estimates.sum())
    below, above = (float(np.linalg.norm(ends - estimates)) for ends in (lows, highs))
    return Proportion(min(middle, 1), max(middle - below, 0), min(middle + above, 1))
