"""For meters and commands: reading audio, its time and level, and spreading the work."""

from seapam import intervals
from seapam.analysis.workers import in_order, usable_cores
from seapam.audio.blocks import read_blocks
from seapam.audio.calibration import FULL_SCALE, Calibration, Curve, reference
from seapam.audio.files import open_recording
from seapam.field.calibrations import read_calibration
from seapam.field.placing import Placed
from seapam.instants import DAY_S, HOUR_S, Instant
from seapam.reports.excerpts import with_audio

__all__ = [
    "DAY_S",
    "FULL_SCALE",
    "HOUR_S",
    "Calibration",
    "Curve",
    "Instant",
    "Placed",
    "in_order",
    "intervals",
    "open_recording",
    "read_blocks",
    "read_calibration",
    "reference",
    "usable_cores",
    "with_audio",
]
