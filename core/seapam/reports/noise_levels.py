"""A study's background levels, kept apart wherever they do not measure the same thing."""

from array import array
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from seapam.arrays import Floats
from seapam.instants import Instant
from seapam.results import tables
from seapam.results.folder import Results
from seapam.results.tables import Row
from seapam.storage import read_cells

Place = tuple[str, bool | None]
"""A site, and whether its times are in UTC."""

_FULL_SCALE = "full scale"
_COLUMNS = (
    *("file", "reference", "start_time", "duration_s", "level_db", "channel", "low_hz", "high_hz"),
)


@dataclass(frozen=True)
class NoiseLevels:
    """One channel's, in one band and against one reference."""

    reference: str
    band: str
    listener: str  # the channel, and for uncalibrated levels the recorder
    minutes: Floats  # (minutes, 3): the middle since 1970, the duration in seconds, the level

    @property
    def unit(self) -> str:
        return f"dB re {self.reference.replace('uPa', 'µPa')}"

    def mean_db(self, edges_s: Floats) -> Floats:
        """The level of the mean power between each pair of edges. NaN where none was measured."""
        times_s, durations_s, levels_db = self.minutes.T
        column = np.searchsorted(edges_s, times_s, "right")
        heard_s, energies = (
            np.bincount(column, weights, len(edges_s) + 1)[1:-1]
            for weights in (durations_s, durations_s * 10 ** (levels_db / 10))
        )
        return 10 * np.log10(energies / np.where(heard_s > 0, heard_s, np.nan))


def place_of(row: Row) -> Place:
    return row["site"], row["start_time"].endswith("Z")


def band_text(low_hz: float, high_hz: float) -> str:
    if high_hz < 10_000:
        return f"{low_hz:g}–{high_hz:g} Hz"
    return f"{low_hz / 1000:g}–{high_hz / 1000:g} kHz"


def read_noise(
    results: Results, study: str, recordings: list[Row]
) -> dict[Place, list[NoiseLevels]]:
    """The longest first."""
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
        band, listener = band_text(float(low_hz), float(high_hz)), f"{whose} channel {channel}"
        minutes = np.frombuffer(series[key]).reshape(-1, 3)
        levels[place].append(NoiseLevels(reference, band, listener.strip(), minutes))
    return levels


def _recorder(recording: Row) -> str:
    """With its gain, if that is known, since full scale is another pressure at each gain."""
    gain = recording.get("gain")
    return f"{recording['recorder']} at {gain} gain" if gain else recording["recorder"]
