"""The columns of the results folder's tables, and the words used in them."""

from typing import NamedTuple

FORMAT_VERSION = 2

Row = dict[str, str]

RUN_FILE = "run.json"
REPORT_FILE = "report.html"
RECORDINGS_FILE = "recordings.csv"
DETECTIONS_FILE = "detections.csv"
EFFORT_FILE = "effort.csv"
PRESENCE_FILE = "presence.csv"
CONTOURS_FILE = "contours.csv"  # only for a study whose calls are traced
NOISE_FILE = "noise.csv"
STUDY_FILES = (DETECTIONS_FILE, EFFORT_FILE, PRESENCE_FILE, NOISE_FILE, CONTOURS_FILE)

REVIEWS_FOLDER = "reviews"

INSPECTION_FILE = "inspection.json"
SITES_FILE, GAPS_FILE, COVERAGE_FILE = "sites.csv", "gaps.csv", "coverage.png"
INSPECTION_FILES = (RECORDINGS_FILE, SITES_FILE, GAPS_FILE, COVERAGE_FILE, INSPECTION_FILE)
INSPECTION_FOLDER = "inspection"  # where they go in a folder that a run has taken

RECORDING_COLUMNS = (
    *("file", "site", "start_time", "time_source", "duration_s", "sample_rate", "channels"),
    *("status", "message", "recorder", "time_uncertainty_s"),
    *("latitude", "longitude", "calibration_db", "checksum"),
    *("audio_checksum", "former_name", "copy_of", "overlap", "gain"),
)
DETECTION_COLUMNS = (
    *("file", "channel", "start_s", "end_s", "low_hz", "high_hz", "label", "score"),
    *("start_time", "time_uncertainty_s"),
)
TRACED_COLUMNS = ("detection", "duration_s", "start_hz", "end_hz")
CONTOUR_COLUMNS = ("detection", "file", "channel", "time_s", "frequency_hz")
PRESENCE_COLUMNS = (
    *("site", "period", "start_time", "label", "effort_s", "detections", "positive_minutes"),
    *("result", "verified"),
)

OK, TRUNCATED, UNREADABLE = "ok", "truncated", "unreadable"
ANALYSED, FAILED, COPY = "analysed", "failed", "copy"
LOST = (UNREADABLE, FAILED)  # effort that leaves its recording incomplete

DETECTED, POSSIBLY_DETECTED = "detected", "possibly_detected"
NOT_DETECTED, NO_EFFORT = "not_detected", "no_effort"
RESULTS = (DETECTED, POSSIBLY_DETECTED, NOT_DETECTED, NO_EFFORT)
ANY = "any"


class Effort(NamedTuple):
    """A span of one channel, and whether it was analysed."""

    channel: int
    start_s: float
    end_s: float
    status: str
    message: str
    usable_rate_hz: int | None = None  # the sample rate that it amounts to, if it was upsampled


EFFORT_COLUMNS = (
    *("file", "channel", "start_s", "end_s", "status", "message", "start_time"),
    "usable_rate_hz",
)


class Noise(NamedTuple):
    """The background in a study's band, over a minute or less of one channel."""

    channel: int
    start_s: float
    end_s: float
    powers: list[float]  # mean squares of the samples, in each part of the band


NOISE_COLUMNS = (
    *("file", "channel", "start_s", "duration_s", "start_time"),
    *("level_db", "low_hz", "high_hz", "reference"),
)
