"""The columns of the results folder's tables, and the words used in them."""

from typing import NamedTuple

FORMAT_VERSION = 1

RUN_FILE = "run.json"
REPORT_FILE = "report.html"
RECORDINGS_FILE = "recordings.csv"
DETECTIONS_FILE = "detections.csv"
EFFORT_FILE = "effort.csv"

RECORDING_COLUMNS = (
    *("file", "site", "start_time", "time_source", "duration_s", "sample_rate", "channels"),
    *("status", "message", "checksum"),
)
DETECTION_COLUMNS = (
    *("file", "channel", "start_s", "end_s", "low_hz", "high_hz", "label", "score"),
    "start_time",
)

OK, TRUNCATED, UNREADABLE = "ok", "truncated", "unreadable"
ANALYSED = "analysed"


class Effort(NamedTuple):
    """A stretch of one channel, and whether it was listened to."""

    channel: int
    start_s: float
    end_s: float
    status: str
    message: str


EFFORT_COLUMNS = ("file", *Effort._fields)
