"""The ocean channel: BELLHOP's arrivals, their effect on a sound, and noise at a given SNR."""

from seapam.simulation.bellhop import Environment, compute_arrivals
from seapam.simulation.multipath import Arrivals, impulse_response, read_arrivals, received
from seapam.simulation.ocean import at_snr

__all__ = [
    "Arrivals",
    "Environment",
    "at_snr",
    "compute_arrivals",
    "impulse_response",
    "read_arrivals",
    "received",
]
