"""Presence over months and years: hours a day, figures for a paper, and another detector's view."""

from seapam.reports.seasons.agreement import Agreement, compare, write_agreement
from seapam.reports.seasons.calendar import Line, Panel, paper_figure
from seapam.reports.seasons.hours import Season, date_of, read_seasons, write_seasons
from seapam.reports.seasons.other_detector import OtherDetector
from seapam.reports.seasons.plot import draw_agreement, draw_presence
from seapam.reports.seasons.recordings import FILE_SPELLINGS, Recordings
from seapam.reports.seasons.sites import at_sites

__all__ = [
    "FILE_SPELLINGS",
    "Agreement",
    "Line",
    "OtherDetector",
    "Panel",
    "Recordings",
    "Season",
    "at_sites",
    "compare",
    "date_of",
    "draw_agreement",
    "draw_presence",
    "paper_figure",
    "read_seasons",
    "write_agreement",
    "write_seasons",
]
