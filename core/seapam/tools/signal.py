"""For featurisers: spectra, mel filters, colour maps, and where a block was heard."""

from seapam.features import mel, spectra as colours
from seapam.features.spectra import hann, heard_windows, magnitudes
from seapam.spec.block import CELLS_PER_S, SOUND

__all__ = ["CELLS_PER_S", "SOUND", "colours", "hann", "heard_windows", "magnitudes", "mel"]
