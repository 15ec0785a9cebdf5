"""The ocean channel: BELLHOP's arrivals, what they do to a sound, and noise at a ratio."""

from seapam.ocean.arrivals import Arrivals, read_arrivals
from seapam.ocean.bellhop import compute_arrivals
from seapam.ocean.environment import Environment
from seapam.ocean.multipath import impulse_response, received
from seapam.ocean.noise import at_snr

__all__ = [
    "Arrivals",
    "Environment",
    "at_snr",
    "compute_arrivals",
    "impulse_response",
    "read_arrivals",
    "received",
]
