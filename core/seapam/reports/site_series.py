"""Each site's effort, presence and noise, on one timeline."""

from array import array
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seapam.base.arrays import Floats, Ints
from seapam.base.instants import DAY_S, HOUR_S, Instant
from seapam.base.intervals import Interval
from seapam.base.storage import read_cells
from seapam.deployments.coverage import duty_cycle
from seapam.results import tables, verdicts
from seapam.results.folder import Results
from seapam.results.study_results import LabelTime, StudyResults
from seapam.results.tables import Row
from seapam.results.timelines import SiteTimeline

_FULL_SCALE = "full scale"
_COLUMNS = (
    *("file", "reference", "start_time", "duration_s", "level_db", "channel", "low_hz", "high_hz"),
)

NO_EFFORT, NOT_DETECTED, POSSIBLY, DETECTED, CONFIRMED = range(5)
STATES = {
    "No effort": "#ffffff",
    "Not detected": "#d9e9eb",
    "Possibly detected": "#f3c14b",
    "Detected, unconfirmed": "#2a9aa4",
    "Confirmed": "#4a1d6e",
}
"""What is known of an hour or a day, from the least, with its colour."""


_RESULTS = (tables.NO_EFFORT, tables.NOT_DETECTED, tables.POSSIBLY_DETECTED, tables.DETECTED)
_SAME_PLACE_DEG = 1  # moves sunset by about four minutes
_SHORTEST_GAP_S = 60

Place = tuple[str, bool | None]
"""A site, and whether its times are in UTC."""


@dataclass(frozen=True)
class NoiseLevels:
    """One channel's noise level in each minute, in one band and against one reference."""

    reference: str
    band: str
    channel_name: str  # the channel, and for uncalibrated levels the recorder
    minutes: Floats  # (minutes, 3): the middle since 1970, the duration in seconds, the level

    @property
    def unit(self) -> str:
        return f"dB re {self.reference.replace('uPa', 'µPa')}"

    def mean_db(self, edges_s: Floats) -> Floats:
        """The level of the mean power between each pair of edges. NaN where none was measured."""
        times_s, durations_s, levels_db = self.minutes.T
        column = np.searchsorted(edges_s, times_s, "right")
        measured_s, energies = (
            np.bincount(column, weights, len(edges_s) + 1)[1:-1]
            for weights in (durations_s, durations_s * 10 ** (levels_db / 10))
        )
        return 10 * np.log10(energies / np.where(measured_s > 0, measured_s, np.nan))


def place_of(row: Row) -> Place:
    return row["site"], row["start_time"].endswith("Z")


def band_text(low_hz: float, high_hz: float) -> str:
    if high_hz < 10_000:
        return f"{low_hz:g}–{high_hz:g} Hz"
    return f"{low_hz / 1000:g}–{high_hz / 1000:g} kHz"


def read_noise(
    results: Results, study: str, recordings: list[Row]
) -> dict[Place, list[NoiseLevels]]:
    """The series of noise levels at each site, the longest first."""
    table = results.table_path(study, tables.NOISE_FILE)
    origins = {row["file"]: (place_of(row), _recorder(row)) for row in recordings}
    series: dict[tuple[Place, str, str, str, str, str], array[float]]
    series = defaultdict(lambda: array("d"))
    for file, reference, start, duration, level_db, channel, low_hz, high_hz in read_cells(
        table, _COLUMNS
    ):
        if start:
            place, recorder = origins[file]
            whose = recorder if reference == _FULL_SCALE else ""  # each has its own full scale
            middle_s = Instant.parse(start).epoch_s + (duration_s := float(duration)) / 2
            key = place, reference, low_hz, high_hz, whose, channel
            series[key].extend((middle_s, duration_s, float(level_db)))
    levels = defaultdict(list)
    for key in sorted(series, key=lambda key: -len(series[key])):
        place, reference, low_hz, high_hz, whose, channel = key
        band, channel_name = band_text(float(low_hz), float(high_hz)), f"{whose} channel {channel}"
        minutes = np.frombuffer(series[key]).reshape(-1, 3)
        levels[place].append(NoiseLevels(reference, band, channel_name.strip(), minutes))
    return levels


def _recorder(recording: Row) -> str:
    """The recorder's name, with its gain if known, as full scale differs at each gain."""
    gain = recording.get("gain")
    return f"{recording['recorder']} at {gain} gain" if gain else recording["recorder"]


class Periods(NamedTuple):
    """The presence states of consecutive hours or days."""

    first_s: float
    length_s: int
    states: Ints

    def at(self, times_s: Floats) -> Ints:
        """The state at each time. Outside the periods it is `NO_EFFORT`."""
        index = ((times_s - self.first_s) // self.length_s).astype(int)
        inside = (index >= 0) & (index < len(self.states))
        return np.where(inside, self.states.take(index, mode="clip"), NO_EFFORT)

    @property
    def edges_s(self) -> Floats:
        return self.first_s + self.length_s * np.arange(len(self.states) + 1.0)

    @property
    def counts(self) -> Ints:
        """The number of periods in each state."""
        return np.bincount(self.states, minlength=len(STATES))


@dataclass(frozen=True)
class SiteSeries:
    """All that the report shows of one site: its effort, presence and noise over time."""

    timeline: SiteTimeline
    hours: Periods
    days: Periods
    position: tuple[float, float] | None  # only if the zone is known too
    noise: list[NoiseLevels]
    labelled: dict[str, LabelTime]  # only for a study that tags windows

    @property
    def name(self) -> str:
        return self.timeline.site + ("" if self.timeline.is_utc else " (zone unknown)")

    @cached_property
    def analysed_s(self) -> float:
        return self.timeline.effort_s

    @cached_property
    def gaps(self) -> list[Interval]:
        """The gaps between the times analysed, leaving out the regular pauses of a duty cycle."""
        spans_s = np.array(self.timeline.analysed).ravel()[1:-1].reshape(-1, 2)
        spans_s = spans_s[np.diff(spans_s)[:, 0] >= _SHORTEST_GAP_S]
        if cycle := duty_cycle(self.timeline.analysed):
            lengths_s, (shortest_s, longest_s) = np.diff(spans_s)[:, 0], cycle.pause_range_s
            spans_s = spans_s[(lengths_s < shortest_s) | (lengths_s > longest_s)]
        return list(map(tuple, spans_s.tolist()))


def state_of(row: Row) -> int:
    """The presence state of a row of `presence.csv`, from `NO_EFFORT` to `CONFIRMED`."""
    return CONFIRMED if row["verified"] == verdicts.CONFIRMED else _RESULTS.index(row["result"])


def read_site_series(study_results: StudyResults, recordings: list[Row]) -> list[SiteSeries]:
    """A series for each site whose recordings have times."""
    results, study = study_results.results, study_results.name
    hours, days = _periods(study_results, "hour", HOUR_S), _periods(study_results, "day", DAY_S)
    noise, positions = read_noise(results, study, recordings), _positions(recordings)
    return [
        SiteSeries(
            timeline,
            hours[place],
            days[place],
            positions.get(place),
            noise.get(place, []),
            study_results.labelled[index] if study_results.ambient else {},
        )
        for index, timeline in enumerate(study_results.timelines.sites)
        if (place := (timeline.site, timeline.is_utc)) in hours
    ]


def _periods(study_results: StudyResults, period: str, length_s: int) -> dict[Place, Periods]:
    """The presence by hour or by day at each site."""
    states: dict[Place, dict[float, int]] = defaultdict(dict)
    for row in study_results.results.overall_presence(study_results.name, period):
        states[place_of(row)][Instant.parse(row["start_time"]).epoch_s] = state_of(row)
    periods = {}
    for place, by_start in states.items():
        starts_s = np.arange(min(by_start), max(by_start) + 1, length_s).tolist()
        found = np.array([by_start.get(start_s, NO_EFFORT) for start_s in starts_s])
        periods[place] = Periods(starts_s[0], length_s, found)
    return periods


def _positions(recordings: list[Row]) -> dict[Place, tuple[float, float]]:
    """The latitude and longitude of each site whose recordings were all made close together."""
    given: dict[Place, set[tuple[float, float]]] = defaultdict(set)
    for row in recordings:
        if row["latitude"] and row["longitude"] and row["start_time"].endswith("Z"):
            given[place_of(row)].add((float(row["latitude"]), float(row["longitude"])))
    return {
        place: min(positions)
        for place, positions in given.items()
        if np.ptp(list(positions), axis=0).max() <= _SAME_PLACE_DEG
    }
