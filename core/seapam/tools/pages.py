"""For reporters and commands: HTML pages, charts, spectrogram clips, sounds and phrases."""

from seapam.base import phrases
from seapam.media import clips, drawing, sounds
from seapam.media.pages import write_page
from seapam.media.panels import Panels, heights, round_ticks

__all__ = [
    "Panels",
    "clips",
    "drawing",
    "heights",
    "phrases",
    "round_ticks",
    "sounds",
    "write_page",
]
