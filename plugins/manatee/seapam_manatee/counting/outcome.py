"""The counts of a run, one for each site and period, and the record that stores them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seapam import Floats, Ints, Line, Outcome
from seapam.tools.pages import phrases
from seapam.tools.tables import read_frame
from seapam_manatee.counting import summary
from seapam_manatee.counting.calls import (
    COUNTS_FILE,
    FORMAT_VERSION,
    INDIVIDUALS_FILE,
    PAGE_FILE,
    UNASSIGNED_FILE,
    Call,
    Grouping,
    Method,
    calls_stamp,
)
from seapam_manatee.counting.cautions import CAVEAT, REASONS
from seapam_manatee.counting.periods import Division, Effort, SitePeriod
from seapam_manatee.counting.pitch import quantile

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class PeriodCount:
    """The count of one site and period."""

    where: SitePeriod
    effort: Effort
    animals: int | None  # None if its detections could not be counted
    cautions: list[str]
    left_out: list[tuple[Call, str]]
    measured: list[Call]  # in order of file and time
    assigned: Ints  # each measured call's individual, or 0 for none
    grouping: Grouping  # its rows follow `measured`

    @property
    def calls_used(self) -> int:
        """The calls that were given to an individual."""
        return int(np.count_nonzero(self.assigned))

    @property
    def calls(self) -> int:
        """All the calls, used or not."""
        return self.calls_used + len(self.left_out)

    @property
    def agreement(self) -> float | None:
        """The share of the resamples that gave this count, if there were any."""
        tally = self.grouping.details.get("resampled_counts")
        return tally[str(self.animals)] / sum(tally.values()) if tally else None

    def members(self) -> dict[int, Ints]:
        """Each individual's rows."""
        numbers = sorted({*self.assigned.tolist()} - {0})
        return {number: np.flatnonzero(self.assigned == number) for number in numbers}

    def as_record(self, method: Method) -> dict[str, Any]:
        """Its entry in `count.json`."""
        individuals = []
        for number, rows in self.members().items():
            medians = rounded(quantile(self.grouping.values[rows].T))
            described = dict(zip(method.descriptors, medians, strict=True))
            individuals.append({"individual": number, "calls": len(rows), **described})
        return {
            "site": self.where.site,
            "period_start": self.where.start,
            "animals": self.animals,
            "range": self.grouping.range,
            "calls": self.calls,
            "calls_used": self.calls_used,
            "cautions": self.cautions,
            "individuals": individuals,
            "details": self.grouping.details,
        }


@dataclass(frozen=True, repr=False)
class Count(Outcome):
    """A count for each site and period. `animals` and `range` are those of the highest."""

    folder: Path
    method: Method
    seed: int
    division: Division
    periods: list[PeriodCount]  # by site, and then by time
    warnings: list[str]
    notes: list[str] = field(default_factory=list)  # on earlier files that were archived

    def counts(self) -> "pd.DataFrame":
        """The count of each site and period that was analysed. They must not be added up."""
        return read_frame(self.folder / COUNTS_FILE, text=("presence", "cautions"))

    def individuals(self) -> "pd.DataFrame":
        """Each call that was used. An `individual` is one only within its site and period."""
        return read_frame(self.folder / INDIVIDUALS_FILE)

    def unassigned(self) -> "pd.DataFrame":
        """Each call that was left out, with the reason."""
        return read_frame(self.folder / UNASSIGNED_FILE)

    def lines(self) -> Iterator[Line]:
        yield summary.headline(self.record)
        if len(self.record["counts"]) > 1:
            yield from summary.aligned(summary.table(self.record))
        if self.reasons:
            yield f"Left out {self.left_out_in_words}."
        yield from (*self.warnings, CAVEAT, *self.notes)
        yield f"Open {self.folder / PAGE_FILE} to check the clusters. {COUNTS_FILE} is beside it."

    @cached_property
    def ranked(self) -> list[PeriodCount]:
        """The counts from the highest down. Of two that are equal, that with more calls leads."""
        return sorted(self.periods, key=lambda each: (-(each.animals or 0), -each.calls_used))

    @property
    def animals(self) -> int:
        """The highest count of any one site and period."""
        return self.ranked[0].animals or 0

    @property
    def range(self) -> tuple[int, int] | None:
        """The range of that count, if the method gives one."""
        return self.ranked[0].grouping.range

    @property
    def calls_used(self) -> int:
        """The calls that were given to an individual."""
        return sum(each.calls_used for each in self.periods)

    @cached_property
    def reasons(self) -> Counter[str]:
        """The number of calls left out for each reason."""
        return Counter(reason for each in self.periods for _, reason in each.left_out)

    @property
    def left_out_in_words(self) -> str:
        """The `reasons`, as a phrase."""
        reasons = self.reasons.items()
        return "; ".join(f"{phrases.counted(n, 'call')}: {REASONS[why]}" for why, n in reasons)

    @cached_property
    def record(self) -> dict[str, Any]:
        """The content of `count.json`."""
        calls = {call for each in self.periods for call in each.measured}
        calls |= {call for each in self.periods for call, _ in each.left_out}
        highest = self.ranked[0].as_record(self.method)
        return {
            "format_version": FORMAT_VERSION,
            "sources": calls_stamp(calls),
            "method": self.method.name,
            "seed": self.seed,
            "period": self.division.period,
            "pool_sites": self.division.pool_sites,
            **{name: highest[name] for name in ("site", "period_start", "animals", "range")},
            "caveat": CAVEAT,
            "warnings": self.warnings,
            "calls": len(calls),
            "calls_used": self.calls_used,
            "calls_left_out": dict(self.reasons),
            "individuals": highest["individuals"],
            "details": highest["details"],
            "periods": len(self.periods),
            "counts": [each.as_record(self.method) for each in self.periods if each.calls],
        }


def rounded(values: Floats) -> list[float]:
    """Descriptors as they are stored."""
    return [float(f"{value:.5g}") for value in values]
