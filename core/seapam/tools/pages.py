"""For reporters and commands: pages, pictures and phrases."""

from seapam.base import phrases as wording
from seapam.media import charts, clips, drawing as plots
from seapam.media.pages import write_page
from seapam.results import derived as stamps
from seapam.results.derived import derived_folder

__all__ = ["charts", "clips", "derived_folder", "plots", "stamps", "wording", "write_page"]
