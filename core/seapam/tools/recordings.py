"""For meters and commands: reading audio, its time and level, and spreading the work."""

from seapam.audio.blocks import read_blocks
from seapam.audio.files import open_recording
from seapam.audio.recording import Recording
from seapam.base import intervals
from seapam.base.instants import DAY_S, HOUR_S, Instant
from seapam.base.parallel import in_order, usable_cores
from seapam.deployments.calibrations import read_calibration
from seapam.deployments.placing import PlacedRecording
from seapam.spec.calibration import FULL_SCALE, MICROPASCAL, Calibration, Curve, reference

__all__ = [
    "DAY_S",
    "FULL_SCALE",
    "HOUR_S",
    "MICROPASCAL",
    "Calibration",
    "Curve",
    "Instant",
    "PlacedRecording",
    "Recording",
    "in_order",
    "intervals",
    "open_recording",
    "read_blocks",
    "read_calibration",
    "reference",
    "usable_cores",
]
