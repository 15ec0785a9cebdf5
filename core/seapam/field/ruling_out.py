"""The stretches of a recording that are no effort: out of the water, or excluded by the user."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import tzinfo
from math import inf
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from seapam.analysis.planning import Recording
from seapam.arrays import Floats
from seapam.errors import UsageError
from seapam.field.deployments import Deployment
from seapam.field.exclusions import Exclusion
from seapam.field.timing import Timing, in_zone
from seapam.instants import DAY_S, Instant
from seapam.intervals import Interval, gaps
from seapam.phrases import some
from seapam.sheets.names import fold

OUT_OF_WATER, EXCLUDED = "out_of_water", "excluded"

_Row = TypeVar("_Row", Deployment, Exclusion)


class RuledOut(NamedTuple):
    start_s: float
    end_s: float
    status: str
    message: str


def period_s(
    row: Deployment | Exclusion, table: str, zone: tzinfo | None, timing: Timing, file: str
) -> Interval:
    """A row's start and end on a recording's timeline. People do follow daylight saving."""
    edges_s = []
    for time, unbounded in ((row.start, -inf), (row.end, inf)):
        edge = Instant.of(in_zone(time, zone)) if time else Instant(unbounded, timing.is_utc)
        edges_s.append(edge.epoch_s)
        # No zone is a day from another, so it matters only this close to the recording.
        if edge.is_utc != timing.is_utc and any(
            timing.within((edge.epoch_s - DAY_S, edge.epoch_s + DAY_S))
        ):
            unknown = "the table's" if timing.is_utc else "the recorder's"
            raise UsageError(
                f"Line {row.line} of the {table} table cannot be compared with {file}, because"
                f" {unknown} time zone is not known. Give --timezone, such as --timezone UTC, or a"
                " timezone column in the deployments table."
            )
    return edges_s[0], edges_s[1]


class Calendar(Generic[_Row]):
    """Finds quickly the rows whose periods could touch a recording, in whatever zones."""

    def __init__(self, rows: Sequence[_Row]) -> None:
        self.rows: Sequence[_Row] = rows
        self._starts_s = np.array([Instant.of(r.start).epoch_s if r.start else -inf for r in rows])
        self._ends_s = np.array([Instant.of(r.end).epoch_s if r.end else inf for r in rows])

    def near(self, timing: Timing) -> list[_Row]:
        return [self.rows[int(index)] for index in np.flatnonzero(self._away_s(timing) < 2 * DAY_S)]

    def nearest(self, timing: Timing) -> list[_Row]:
        return [self.rows[int(self._away_s(timing).argmin())]]

    def _away_s(self, timing: Timing) -> Floats:
        first_s, last_s = min(timing.epochs_s), max(timing.epochs_s) + timing.duration_s
        return np.maximum(self._starts_s - last_s, first_s - self._ends_s)


class Rules:
    """Applies the user's exclusions, and remembers which were of use."""

    def __init__(self, exclusions: Sequence[Exclusion]) -> None:
        self._all = exclusions
        self._used: set[Exclusion] = set()
        self._timed = Calendar([row for row in exclusions if row.start or row.end])
        self._by_file = defaultdict(list)
        for row in exclusions:
            if not (row.start or row.end):
                self._by_file[row.file].append(row)

    def applied_to(
        self,
        recording: Recording,
        site: str,
        timing: Timing | None,
        zone: tzinfo | None,
        dry: Sequence[Interval],
    ) -> tuple[RuledOut, ...]:
        """In order. Where reasons overlap, the first one stands."""
        ruled = [RuledOut(*span, OUT_OF_WATER, "outside the deployment") for span in dry]
        for row in self._candidates(recording, timing):
            if row.site and not is_at(site, row.site):
                continue
            spans = [(row.start_s or 0, inf if row.end_s is None else row.end_s)]
            if timing and (row.start or row.end):
                spans = list(
                    timing.within(period_s(row, "exclusion", zone, timing, recording.name))
                )
            for start_s, end_s in spans:
                if start_s < recording.duration_s:
                    self._used.add(row)
                # Only the few stretches around this one can overlap it.
                first, stop = (bisect_left(ruled, (edge_s,)) for edge_s in (start_s, end_s))
                taken = (old[:2] for old in ruled[max(0, first - 1) : stop])
                reason = row.reason or f"line {row.line} of the exclusion table"
                for span in gaps(taken, (start_s, min(end_s, recording.duration_s))):
                    insort(ruled, RuledOut(*span, EXCLUDED, reason))
        return tuple(ruled)

    def check_sites(self, sites: Collection[str]) -> None:
        """A shared table may list other sites, but one that lists none of these is misspelt."""
        named = [row for row in self._all if row.site]
        typed = {row.site for row in named}
        if named and not any(is_at(site, name) for name in typed for site in sites):
            raise UsageError(
                f"Line {named[0].line} of the exclusion table names the site {named[0].site}, but"
                f" the sites here are: {some(sorted(sites), 10)}."
            )

    def notes(self) -> Iterator[str]:
        if unused := [row.line for row in self._all if row not in self._used]:
            yield f"These lines of the exclusion table touch no recording: {some(unused, 10)}."

    def _candidates(self, recording: Recording, timing: Timing | None) -> Iterator[Exclusion]:
        patterns = self._all[0].patterns if self._all else None
        for cell in sorted(patterns.naming(recording.name, recording.path)) if patterns else ():
            yield from self._by_file.get(cell, ())
        near = self._timed.near(timing) if timing and self._timed.rows else ()
        yield from (row for row in near if row.covers(recording.name, recording.path))


def is_at(site: str, typed: str) -> bool:
    """A site that is named for its folder and recorder also answers to the folder."""
    return f"{fold(site)}/".startswith(f"{fold(typed)}/")
