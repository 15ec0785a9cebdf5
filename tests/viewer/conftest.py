from datetime import datetime

import pytest

import seapam
from seapam.base.storage import digest, write_json, write_table
from seapam.results import tables
from seapam.results.refreshing import draft_reviewed
from seapam.tools.tables import storage


@pytest.fixture
def drive(pam, save, sea):
    """Two calls in the hour from 10:00 and one in that from 11:00."""
    save("drive/bay/20240101T100000Z.wav", sea(8, [2, 5]))
    save("drive/bay/20240101T110000Z.wav", sea(8, [3], seed=1))
    return seapam.run("manatee", "drive")


@pytest.fixture
def invent(tmp_path):
    """Writes the tables of a run with no audio. Calls are (file, start_s, end_s, label, score).

    A file is named by its site and start, as in "bay/2024-01-01T10". A call may go on to give its
    channel and band.
    """

    def write(
        calls, study="manatee", model="first", labels=None, duration_s=3600, **study_settings
    ):
        folder, files = tmp_path / "invented", sorted({call[0] for call in calls})
        calls = [(*call, *(1, 1000, 5000)[len(call) - 5 :]) for call in calls]
        starts = {f: f"{datetime.fromisoformat(f.split('/')[1]).isoformat()}Z" for f in files}
        write_table(
            folder / tables.RECORDINGS_FILE,
            ("file", "site", "start_time", "checksum", "sample_rate"),
            [(file, file.split("/")[0], starts[file], digest(file), 8000) for file in files],
        )
        channels = sorted({call[5] for call in calls})
        effort = [
            (f, c, 0, duration_s, "analysed", "", starts[f], "") for f in files for c in channels
        ]
        write_table(folder / study / tables.EFFORT_FILE, tables.EFFORT_COLUMNS, effort)
        columns = ("file", "start_s", "end_s", "label", "score", "channel", "low_hz", "high_hz")
        write_table(folder / study / tables.DETECTIONS_FILE, columns, calls)
        labels = labels or sorted({call[3] for call in calls})
        study_settings = {
            "threshold": 0.5,
            "band_hz": [500, 14_500],
            "false_alarms": None,
            **study_settings,
        }
        study_settings = {
            "concurrent_labels": False,
            "background_label": None,
            "min_rates_hz": {},
            **study_settings,
        }
        study_settings["call_tables"] = []
        study_settings["model"] = {"fingerprint": model, "labels": labels}
        draft_reviewed(folder, study, study_settings)
        names = [f"{study}/{tables.DETECTIONS_FILE}", f"{study}/{tables.PRESENCE_FILE}"]
        settings = {"format_version": 1, "complete": True, "studies": {study: study_settings}}
        settings["sha256"] = {name: storage.file_hash(folder / name) for name in names}
        settings["notes"] = []
        settings["inputs"] = [{"path": str(tmp_path / "unplugged"), "prefix": ""}]
        write_json(folder / tables.RUN_FILE, settings)
        return folder

    return write


@pytest.fixture
def hours():
    """Each hour with effort: (its hour, detections, result, verified)."""

    def read(folder="pam-results", study="manatee", label=None):
        rows = seapam.Results(folder).rows(study, "presence.csv")
        return [
            (int(row["start_time"][11:13]), int(row["detections"]), row["result"], row["verified"])
            for row in rows
            if row["period"] == "hour" and row["result"] != "no_effort"
            if label in (None, row["label"])
        ]

    return read
