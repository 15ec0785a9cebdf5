"""For featurisers: spectra, mel filters, colour maps, and where a block was heard."""

from seapam.audio.blocks import CELLS_PER_S, SOUND
from seapam.features import colours, mel
from seapam.features.spectra import hann, magnitudes
from seapam.features.windows import heard_windows

__all__ = ["CELLS_PER_S", "SOUND", "colours", "hann", "heard_windows", "magnitudes", "mel"]
