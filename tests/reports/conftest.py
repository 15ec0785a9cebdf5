import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import soundfile

import seapam
from seapam.results.verdicts import Journal, Verdict

# By start time: each is four seconds long, with calls at these seconds. Nothing is from 5 June.
WEEK = {
    "20240601T030000Z": [1, 2.5],
    "20240602T030000Z": [1],
    "20240603T150000Z": [1],
    "20240604T030000Z": [],
    "20240606T030000Z": [0.5, 1.3, 2.1, 2.9, 3.5],
}


@pytest.fixture(scope="session")
def analysed_week(tmp_path_factory, sea):
    root = tmp_path_factory.mktemp("private place")
    (root / "audio/north").mkdir(parents=True)
    for seed, (start, calls_s) in enumerate(WEEK.items()):
        soundfile.write(root / f"audio/north/{start}.wav", sea(4, calls_s, seed=seed), 48_000)
    table = root / "deployments.csv"
    table.write_text("path,site,latitude,longitude\nnorth,Lagoon,27.512,-80.345\n")
    studies = "manatee,bowhead"
    return seapam.run(studies, root / "audio", root / "results", deployments=table).folder


@pytest.fixture
def week(analysed_week, tmp_path):
    """Results that a test may change."""
    return Path(shutil.copytree(analysed_week, tmp_path / "results"))


@pytest.fixture
def say():
    """Gives a verdict on a row of the detections."""

    def give(folder, row, kind, study="manatee", **changes):
        results, journal = seapam.Results(folder), Journal(folder, study)
        call = results.detections(study).iloc[row]
        checksum = results.recordings().set_index("file").checksum[call.file]
        box = map(float, (call.start_s, call.end_s, call.low_hz, call.high_hz))
        about = call.file, checksum, int(call.channel), *box, call.label, call.label, call.score
        about += (results.settings["studies"][study]["model"]["fingerprint"],)
        verdict = Verdict(str(len(journal.given())), "2025-01-01T00:00:00Z", kind, *about, "")
        journal.add(replace(verdict, **changes))

    return give


@pytest.fixture
def reviewed(week, say):
    """1 June has one call confirmed, 2 June its only one rejected, and 3 June an unsure one."""
    say(week, 0, "confirmed")
    say(week, 2, "rejected")
    say(week, 3, "unsure")
    say(week, 1, "missed", start_s=3.2, end_s=3.5, detected="", score=None)
    return week
