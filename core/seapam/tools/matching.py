"""For a user's table about a run: which recording, site and clock time each row means."""

from seapam.annotations.run_tables import (
    CLOCK_SPELLINGS,
    FILE_SPELLINGS,
    ClockReader,
    RunRecordings,
    at_sites,
    sites_named,
)
from seapam.tables.values import parse_zone

__all__ = [
    "CLOCK_SPELLINGS",
    "FILE_SPELLINGS",
    "ClockReader",
    "RunRecordings",
    "at_sites",
    "parse_zone",
    "sites_named",
]
