"""For reporters and commands: pages, pictures and phrases."""

from seapam.reports import charts, clips, plots, seasons, wording
from seapam.reports.derived import derived_folder
from seapam.reports.pages import write_page

__all__ = ["charts", "clips", "derived_folder", "plots", "seasons", "wording", "write_page"]
