"""For a user's table about a run: which recording, site and clock time each row means."""

from seapam.labels.clocks import CLOCK_SPELLINGS, ClockReader
from seapam.labels.run_recordings import FILE_SPELLINGS, Recordings
from seapam.labels.sites import at_sites, sites_named
from seapam.sheets.zones import parse_zone

__all__ = [
    "CLOCK_SPELLINGS",
    "FILE_SPELLINGS",
    "ClockReader",
    "Recordings",
    "at_sites",
    "parse_zone",
    "sites_named",
]
