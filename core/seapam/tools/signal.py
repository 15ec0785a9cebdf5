"""For featurisers: spectra, mel filters, colour images, and the kinds of cell in a block."""

from seapam.features import mel
from seapam.features.spectra import hann, magnitudes, paint, strong_rows
from seapam.spec.block import CELLS_PER_S, DAMAGED, SILENT, SOUND, TONES

__all__ = [
    "CELLS_PER_S",
    "DAMAGED",
    "SILENT",
    "SOUND",
    "TONES",
    "hann",
    "magnitudes",
    "mel",
    "paint",
    "strong_rows",
]
