"""A run against another detector, in the hours in which both listened."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seapam import Mask, UsageError
from seapam.tools.recordings import HOUR_S, Instant
from seapam.tools.tables import storage
from seapam_bowhead.seasons.hours import DETECTED, FEW, KINDS, MANY, NONE, Season, date_of
from seapam_bowhead.seasons.other_detector import OtherDetector

_LEVELS = {DETECTED: "detected", MANY: "detected or many calls", FEW: "any detection"}


class HourCounts(NamedTuple):
    """The hours in which both, one or neither detector found the animal.

    Neither is the truth, so the shares are named after who found them.
    """

    both: int
    pam_only: int
    other_only: int
    neither: int

    @property
    def shares(self) -> dict[str, float | None]:
        both, ours, theirs, neither = self
        by_chance = (both + ours) * (ours + neither) + (both + theirs) * (theirs + neither)
        fractions = {
            "agreement": (both + neither, sum(self)),
            "kappa": (2 * (both * neither - ours * theirs), by_chance),
            "share_of_others_present": (both, both + theirs),
            "share_of_others_absent": (ours, ours + neither),
        }
        return {name: round(a / b, 4) if b else None for name, (a, b) in fractions.items()}


@dataclass(frozen=True)
class Agreement:
    """One site's hours, as this run and the other detector have them."""

    season: Season
    shared: Mask  # (days, 24): both listened
    theirs: Mask

    def tallies(self) -> Iterator[tuple[str, HourCounts]]:
        """The counts of hours for each level of evidence that might be taken as presence."""
        theirs = self.theirs[self.shared]
        for level, name in _LEVELS.items():
            ours = self.season.evidence[self.shared] >= level
            cells = ours & theirs, ours & ~theirs, ~ours & theirs, ~ours & ~theirs
            yield name, HourCounts(*(int(cell.sum()) for cell in cells))

    def summary(self) -> str:
        lines = [
            f"{self.season.site}: both detectors listened in {self.shared.sum():,} h",
            f"  {'taking as presence':<24}{'both':>8}{'pam only':>10}{'other only':>12}"
            f"{'neither':>9}{'agreement':>11}",
        ]
        for name, tally in self.tallies():
            lines.append(
                f"  {name:<24}{tally.both:>8,}{tally.pam_only:>10,}{tally.other_only:>12,}"
                f"{tally.neither:>9,}{tally.shares['agreement']:>11.1%}"
            )
        return "\n".join(lines)


def compare_hours(seasons: Sequence[Season], other: OtherDetector) -> list[Agreement]:
    """An agreement for each site at which both detectors listened in some hour."""
    agreements = []
    for season in seasons:
        their_hours = other.hours.get((season.site, season.is_utc), {})
        answers = np.array(
            [their_hours.get(24 * day + hour, -1) for day in season.days for hour in range(24)]
        )
        answers = answers.reshape(-1, 24)
        if (shared := season.listened & (answers >= 0)).any():
            agreements.append(Agreement(season, shared, answers > 0))
    if not agreements:
        days = [hour // 24 for hours in other.hours.values() for hour in hours]
        span = f"{date_of(min(days))} to {date_of(max(days))}" if days else "no hour at these sites"
        first, last = min(s.days[0] for s in seasons), max(s.days[-1] for s in seasons)
        raise UsageError(
            f"There is no hour in which both detectors listened. The other's table covers {span},"
            f" and the results {date_of(first)} to {date_of(last)}. {' '.join(other.notes)}"
        )
    return agreements


def write_agreement(folder: Path, agreements: Sequence[Agreement]) -> None:
    """Write `agreement.csv` and `agreement_hours.csv`."""
    storage.write_table(
        folder / "agreement.csv",
        ("site", "pam_presence", "hours", *HourCounts._fields, *HourCounts(0, 0, 0, 0).shares),
        (
            (each.season.site, name, sum(tally), *tally, *tally.shares.values())
            for each in agreements
            for name, tally in each.tallies()
        ),
    )
    words = {**KINDS, NONE: "not_detected"}
    storage.write_table(
        folder / "agreement_hours.csv",
        ("site", "start_time", "pam", "other"),
        (
            (
                each.season.site,
                Instant((24 * each.season.first_day + hour) * HOUR_S, each.season.is_utc).text(),
                words[int(each.season.evidence.flat[hour])],
                "present" if each.theirs.flat[hour] else "absent",
            )
            for each in agreements
            for hour in np.flatnonzero(each.shared).tolist()
        ),
    )
