"""For reporters and commands: pages, pictures and phrases."""

from seapam.media import charts, clips, plots
from seapam.reports import stamps, wording
from seapam.reports.derived import derived_folder
from seapam.reports.pages import write_page

__all__ = ["charts", "clips", "derived_folder", "plots", "stamps", "wording", "write_page"]
