"""The sites and periods that are counted separately, and the effort in each."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import NamedTuple

from seapam import Results, UsageError
from seapam.tools.recordings import Instant
from seapam_manatee.counting.calls import STUDY

ALL, ALL_SITES = "all", "all sites"


def _midnight(reading: datetime) -> datetime:
    return datetime.combine(reading.date(), time())


_STARTS: dict[str, Callable[[datetime], datetime]] = {
    "hour": lambda reading: reading.replace(minute=0, second=0, microsecond=0),
    "day": _midnight,
    "week": lambda reading: _midnight(reading) - timedelta(days=reading.weekday()),
    "month": lambda reading: _midnight(reading).replace(day=1),
    "year": lambda reading: _midnight(reading).replace(month=1, day=1),
}
PERIODS = (*_STARTS, ALL)
_SPELLINGS = {
    "hour": "%Y-%m-%d %H:00",
    "day": "%Y-%m-%d",
    "week": "week of %Y-%m-%d",
    "month": "%Y-%m",
    "year": "%Y",
}
_PRESENCE = ("", "not_detected", "possibly_detected", "detected")  # from the weakest


class SitePeriod(NamedTuple):
    """Where and when one count is of."""

    site: str
    start: str  # ISO 8601; empty for the period `all`, and for recordings with no known time


@dataclass
class Effort:
    """The time analysed in a site's period, and the best result that `presence.csv` has in it."""

    analysed_s: float = 0
    presence: str = ""  # empty if the recordings have no known time


@dataclass(frozen=True)
class Division:
    """How a run is divided into counts."""

    period: str = "day"
    pool_sites: bool = False

    def __post_init__(self) -> None:
        if self.period not in PERIODS:
            raise UsageError(f"There is no period {self.period!r}. Choose {', '.join(PERIODS)}.")

    def locate(self, site: str, time_text: str) -> SitePeriod:
        """The count that a time at a site belongs to. The time is empty if it is not known."""
        site = ALL_SITES if self.pool_sites else site
        if self.period == ALL or not time_text:
            return SitePeriod(site, "")
        instant = Instant.parse(time_text)
        start = _STARTS[self.period](instant.reading).isoformat()
        return SitePeriod(site, f"{start}Z" if instant.is_utc else start)

    def efforts(self, results: Results) -> dict[SitePeriod, Effort]:
        """The effort in each site and period that has any."""
        efforts: dict[SitePeriod, Effort] = defaultdict(Effort)
        for row in results.overall_presence(STUDY, "hour" if self.period == "hour" else "day"):
            if analysed_s := float(row["effort_s"]):
                effort = efforts[self.locate(row["site"], row["start_time"])]
                effort.analysed_s += analysed_s
                effort.presence = max(effort.presence, row["result"], key=_PRESENCE.index)
        for timeline in results.timelines(STUDY).sites:
            if timeline.is_utc is None and timeline.effort_s:
                effort = efforts[self.locate(timeline.site, "")]
                effort.analysed_s += timeline.effort_s
                if len(timeline.calls) and effort.presence != "detected":
                    effort.presence = ""  # the dated recordings do not speak for these calls
        return dict(efforts)

    @property
    def unit(self) -> str:
        """What each count is of, in words that follow "each"."""
        if self.period == ALL:
            return "run" if self.pool_sites else "site"
        return self.period if self.pool_sites else f"site and {self.period}"

    def period_name(self, start: str) -> str:
        """The period that starts at this time, in words."""
        if not start:
            return "all times" if self.period == ALL else "time unknown"
        instant = Instant.parse(start)
        clock = "UTC" if instant.is_utc else "by the recorder's clock"
        return f"{instant.reading:{_SPELLINGS[self.period]}} {clock}"
