import csv
import json

import numpy as np
import pytest
import soundfile

import seapam
from seapam.results.refreshing import draft_presence
from seapam.storage import file_hash, write_json, write_table


@pytest.fixture(scope="session")
def table():
    def read(path, delimiter=","):
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file, delimiter=delimiter))

    return read


@pytest.fixture(scope="session")
def results_with(table):
    """A real run, whose detections are then replaced, so that no test rests on the starter.

    `files` gives each recording's samples at 4 kHz, and its detections' starts and ends.
    """

    def make(folder, files, **options):
        for name, (samples, _) in files.items():
            (folder / "audio" / name).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / "audio" / name, samples, 4000)
        results = seapam.run("bowhead", folder / "audio", folder / "results", **options).folder
        path, settings = results / "bowhead", json.loads((results / "run.json").read_text())
        label = settings["studies"]["bowhead"]["model"]["labels"][0]
        starts = {row["file"]: row["start_time"] for row in table(results / "recordings.csv")}
        rows = [
            (name, 1, *np.round(span_s, 3), 100, 900, label, 0.9, starts[name], 0)
            for name, (_, spans_s) in files.items()
            for span_s in spans_s
        ]
        columns = (path / "detections.csv").read_text().splitlines()[0].split(",")
        write_table(path / "detections.csv", columns, rows)
        draft_presence(results, "bowhead", settings["studies"]["bowhead"])
        settings["sha256"] = {name: file_hash(results / name) for name in settings["sha256"]}
        write_json(results / "run.json", settings)
        return results

    return make


@pytest.fixture
def undrawn(monkeypatch):
    """Skips the slow rendering of figures, and collects them instead."""
    figures = []

    def keep(figure, path, **options):
        path.write_bytes(b"")
        figures.extend([figure] * (options["format"] == "png"))

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", keep)
    return figures
