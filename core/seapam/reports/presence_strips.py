"""Each site's presence over time, as a strip for the run's page."""

from collections import Counter
from itertools import groupby
from typing import NamedTuple

from seapam.reports import wording
from seapam.results.folder import Results
from seapam.results.tables import Row

_MOST_HOURS = 14 * 24  # a longer deployment is shown by day


class Strip(NamedTuple):
    name: str
    hours: str
    days: str
    period: str
    first: str
    last: str
    runs: list[tuple[str, int, str]]  # a result, for how many periods, and from when


def presence_strips(results: Results, study: str) -> list[Strip]:
    strips = []
    by_site = (groupby(results.overall_presence(study, p), _timeline) for p in ("hour", "day"))
    for ((site, _), own_hours), (_, own_days) in zip(*by_site, strict=True):
        hours, days = list(own_hours), list(own_days)
        rows = hours if len(hours) <= _MOST_HOURS else days
        runs = (list(run) for _, run in groupby(rows, lambda row: row["result"]))
        strips.append(
            Strip(
                site,
                hours=wording.presence(Counter(row["result"] for row in hours)),
                days=wording.presence(Counter(row["result"] for row in days)),
                period=rows[0]["period"],
                first=rows[0]["start_time"],
                last=rows[-1]["start_time"],
                runs=[(run[0]["result"], len(run), run[0]["start_time"]) for run in runs],
            )
        )
    return strips


def _timeline(row: Row) -> tuple[str, bool]:
    return row["site"], row["start_time"].endswith("Z")
