"""For reporters and commands: HTML pages, charts, spectrogram clips and phrases."""

from seapam.base import phrases
from seapam.media import charts, clips, drawing
from seapam.media.pages import write_page

__all__ = ["charts", "clips", "drawing", "phrases", "write_page"]
