"""What is known of every hour at each site, and its sums by day and in all."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from itertools import count
from math import ceil, exp, lgamma, log
from pathlib import Path

import numpy as np

from seapam import Ints, Mask, PamError, Results, UsageError
from seapam.tools.matching import RunRecordings
from seapam.tools.recordings import HOUR_S, Instant
from seapam.tools.results import stamp
from seapam.tools.tables import storage

MISSING, EXCLUDED, NONE, FEW, MANY, DETECTED = range(6)
"""An hour's evidence. FEW and MANY are both `possibly_detected`."""

KINDS = {DETECTED: "detected", MANY: "possible_many", FEW: "possible_few"}
_BY_RESULT = {"detected": DETECTED, "not_detected": NONE, "no_effort": MISSING}
_STRAY_PER_HOUR, _RISK, _FEWEST_CALLS = 10, 1e-3, 4


def date_of(day: int) -> date:
    """The date of a day that is counted from 1970, as all days and hours here are."""
    return date(1970, 1, 1) + timedelta(int(day))


@dataclass(frozen=True)
class Season:
    """One site's whole record, however many years it lasts."""

    site: str
    is_utc: bool
    first_day: int
    evidence: Ints  # (days, 24)
    many: str  # what counts as many calls, in words

    @property
    def clock(self) -> str:
        return "UTC" if self.is_utc else "recorder"

    @property
    def days(self) -> Ints:
        return self.first_day + np.arange(len(self.evidence))

    @property
    def span(self) -> tuple[date, date]:
        return date_of(self.days[0]), date_of(self.days[-1])

    @property
    def listened(self) -> Mask:
        """Whether each hour has effort, as (days, 24)."""
        return self.evidence >= NONE

    @property
    def most_hours(self) -> int:
        """The most hours recorded in a day: 24, unless the recorder skips hours."""
        return int((self.evidence >= EXCLUDED).sum(axis=1).max()) or 24

    def hours(self, kind: int) -> Ints:
        """The number of hours of this kind on each day."""
        return (self.evidence == kind).sum(axis=1)

    def total(self, kind: int) -> tuple[int, int]:
        """The hours of this kind, and the days whose best hour is."""
        return int(self.hours(kind).sum()), int((self.evidence.max(axis=1) == kind).sum())

    def summary(self) -> str:
        hours, days = self.listened.sum(), self.listened.any(axis=1).sum()
        lines = {
            "detected": self.total(DETECTED),
            f"possibly detected, {self.many}": self.total(MANY),
            "possibly detected, fewer calls, as false alarms can give": self.total(FEW),
        }
        return "\n".join(
            [f"{self.site}: listened in {hours:,} h on {days:,} d"]
            + [f"  {h:>7,} h {d:>6,} d  {what}" for what, (h, d) in lines.items()]
        )


@cache
def many_calls(effort_s: int) -> int:
    """The count that ten stray detections an hour, evenly spread, reach once in 1,000 hours."""
    mean, below = _STRAY_PER_HOUR * max(effort_s, 1) / HOUR_S, 0.0
    for calls in count():
        if 1 - below <= _RISK:
            break
        below += exp(calls * log(mean) - mean - lgamma(calls + 1))
    return max(calls, _FEWEST_CALLS)


def read_seasons(
    results: Results, study: str, recordings: RunRecordings, min_calls: int | None = None
) -> list[Season]:
    """Each site's season, from a run's hourly presence.

    `min_calls` in an hour are many. Without it, the number follows the hour's effort.
    """
    if min_calls is not None and min_calls < 1:
        raise UsageError(f"The least number of calls must be 1 or more, not {min_calls}.")
    evidence: dict[tuple[str, bool], dict[int, int]] = defaultdict(dict)
    limits: dict[tuple[str, bool], set[int]] = defaultdict(set)
    try:
        for row in results.overall_presence(study, "hour"):
            start = Instant.parse(row["start_time"])
            key, kind = (row["site"], start.is_utc), _BY_RESULT.get(row["result"])
            if kind != MISSING:
                limits[key].add(limit := min_calls or many_calls(round(float(row["effort_s"]))))
            if kind is None:
                kind = MANY if int(row["detections"]) >= limit else FEW
            evidence[key][int(start.epoch_s // HOUR_S)] = kind
        _mark_excluded(evidence, recordings)
    except (LookupError, TypeError, ValueError) as error:
        raise PamError(
            f"The tables in {results.folder / study} have been changed so that they cannot be"
            f" read: {error!r}. Run the analysis again; it keeps your copy."
        ) from error
    return [_season(*key, evidence[key], limits[key]) for key in sorted(evidence)]


def _mark_excluded(
    evidence: dict[tuple[str, bool], dict[int, int]], recordings: RunRecordings
) -> None:
    """Tell the hours that were excluded from those that are missing."""
    for file, intervals in recordings.effort.items():
        for start_s, end_s, status, start in intervals:
            if status == "excluded" and start:
                hours = evidence.get((recordings.files[file].site, start.is_utc), {})
                stop = ceil((start.epoch_s + end_s - start_s) / HOUR_S - 1e-6)
                for hour in range(int(start.epoch_s // HOUR_S), stop):
                    if hours.get(hour) == MISSING:
                        hours[hour] = EXCLUDED


def _season(site: str, is_utc: bool, hours: dict[int, int], limits: set[int]) -> Season:
    first_day = min(hours) // 24
    evidence = np.full((max(hours) // 24 + 1 - first_day, 24), MISSING, np.int8)
    evidence.flat[np.array(list(hours)) - 24 * first_day] = list(hours.values())
    least, most = min(limits, default=_FEWEST_CALLS), max(limits, default=_FEWEST_CALLS)
    many = f"{most} or more calls" if least == most else f"at least {least}–{most} calls, by effort"
    return Season(site, is_utc, first_day, evidence, many)


def seasons_stamp(seasons: list[Season]) -> str:
    """A hash of every hour's evidence. A verdict that leaves that as it was keeps the hash."""
    return stamp((s.site, s.clock, s.first_day, s.many, s.evidence.tolist()) for s in seasons)


def agree_with(folder: Path, seasons: list[Season]) -> bool:
    """Whether the table of days in the folder is that of these seasons."""
    rows = storage.read_rows(folder / "days.csv")
    listed = [list(map(storage.unescaped, row.values())) for row in rows]
    return listed == [list(map(str, day)) for season in seasons for day in _day_rows(season)]


def _day_rows(season: Season) -> Iterator[tuple[object, ...]]:
    """The rows of `days.csv`. A day without effort has no count of presence, rather than 0."""
    listened = season.listened.sum(axis=1)
    counts = np.column_stack([season.hours(kind) for kind in (EXCLUDED, MISSING, *KINDS)])
    for day, hours, day_counts in zip(season.days, listened.tolist(), counts.tolist(), strict=True):
        presence = day_counts[2:] if hours else [""] * len(KINDS)
        yield season.site, season.clock, date_of(day), hours, *day_counts[:2], *presence


def write_seasons(folder: Path, seasons: list[Season]) -> None:
    """Write `days.csv` and `totals.csv`."""
    totals = []
    for season in seasons:
        place, listened = (season.site, season.clock), season.listened.sum(axis=1)
        sums = [number for kind in KINDS for number in season.total(kind)]
        effort = listened.sum(), np.count_nonzero(listened), season.hours(EXCLUDED).sum()
        totals.append((*place, *season.span, *effort, *sums, season.many))
    storage.write_table(
        folder / "days.csv",
        ["site", "clock", "date"]
        + [f"hours_{name}" for name in ("listened", "excluded", "missing", *KINDS.values())],
        (day for season in seasons for day in _day_rows(season)),
    )
    storage.write_table(
        folder / "totals.csv",
        (
            *("site", "clock", "first_date", "last_date"),
            *("hours_listened", "days_listened", "hours_excluded"),
            *(f"{unit}_{kind}" for kind in KINDS.values() for unit in ("hours", "days")),
            "many",
        ),
        totals,
    )
