import csv
import json

import numpy as np
import pytest
import soundfile

import seapam
from seapam.base.storage import file_hash, write_json, write_table
from seapam.results.refreshing import draft_reviewed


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
        draft_reviewed(results, "bowhead", settings["studies"]["bowhead"])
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


@pytest.fixture(scope="session")
def moans():
    """Noise with moans that sweep up from `low_hz` by half, made without the simulator."""

    def make(duration_s, starts_s, rate_hz, length_s=1.2, seed=0, low_hz=140):
        samples = 0.01 * np.random.default_rng(seed).standard_normal(round(duration_s * rate_hz))
        time = np.linspace(0, 1, round(length_s * rate_hz))
        phase = 2 * np.pi * np.cumsum(low_hz * (1 + 0.5 * time**2)) / rate_hz
        moan = (np.sin(phase) + 0.2 * np.sin(2 * phase)) * (1 - (2 * time - 1) ** 8)
        for start_s in starts_s:
            level = 0.03 * (2000 / rate_hz) ** 0.5
            samples[round(start_s * rate_hz) :][: len(moan)] += level * moan
        return samples

    return make
