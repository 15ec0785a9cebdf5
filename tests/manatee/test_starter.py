import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seapam

STARTER = seapam.load_plugins().study("manatee").starter


def matches(detections, calls):
    """(detections, calls): whether a detection's middle lies in a call."""
    middle_s = ((detections.start_s + detections.end_s) / 2).to_numpy()[:, None]
    return (calls.start_s.to_numpy() < middle_s) & (middle_s < calls.end_s.to_numpy())


def test_the_starters_card_gives_evidence():
    model = json.loads((STARTER / "model.json").read_bytes())
    assert model["recipe"] == "default"
    assert model["trainable_parameters"] > 0
    assert model["card"]["threshold"] == model["threshold"]
    assert model["card"]["sites_left_out"]["false_alarms"][0]["minutes"] > 30


def test_most_simulated_calls_are_found_and_little_else(tmp_path):
    seapam.simulate("manatee", tmp_path, minutes=4, seed=11)
    labels = pd.read_csv(tmp_path / "labels.csv")
    found = seapam.run("manatee", tmp_path / "audio", tmp_path / "out").detections("manatee")
    hits = matches(found, labels) & (found.file.to_numpy()[:, None] == labels.file.to_numpy())
    assert hits.any(axis=0).mean() >= 0.85
    assert len(found) - hits.any(axis=0).sum() <= 1


def test_each_clear_call_of_the_real_check_recording_is_one_detection(shared, tmp_path):
    path = "audio/manatee/continuous-eleven-calls.mp3"
    clear = pd.read_csv(shared / "events.csv").query("path == @path and label == 'manatee'")
    found = seapam.run("manatee", shared / path, tmp_path).detections("manatee")
    for channel in (1, 2):
        assert matches(found[found.channel == channel], clear).sum(axis=0).tolist() == [1] * 6


def test_real_dolphins_are_not_manatees(shared, tmp_path):
    dolphins = pd.read_csv(shared / "recordings.csv").query("label == 'dolphin_whistles'")
    results = seapam.run("manatee", [shared / path for path in dolphins.path], tmp_path)
    assert sum(results.totals("manatee").analysed_s.values()) > 100
    assert len(results.detections("manatee")) <= 2


def test_one_command_rebuilds_a_model_without_learning_from_check_files(pam, save, sea):
    rows = [(f"noise{n}.wav", "weather", f"site{n}", "train") for n in range(3)]
    rows += [("calls.wav", "manatee", "river", "train"), ("check.wav", "boat", "bay", "check")]
    for seed, (path, label, _, _) in enumerate(rows):
        save(f"data/{path}", sea(7, [2] if label == "manatee" else [], seed=seed))
    recordings = pd.DataFrame(rows, columns=["path", "label", "group", "use"])
    recordings.to_csv("data/recordings.csv")
    Path("data/events.csv").write_text("path,start_s,end_s,label\ncalls.wav,2,2.3,manatee\n")
    contour = pd.DataFrame({"whistle": 0, "frequency_hz": np.linspace(8000, 12_000, 30)})
    contour.to_csv("data/whistle-contours.csv.gz")

    result = pam("manatee", "rebuild-starter", "--data", "data", "--output", "new", "--steps", 4)

    assert result.status == 0
    card = json.loads(Path("new/model.json").read_bytes())["card"]
    sites = [site for fold in card["sites_left_out"]["folds"] for site in fold]
    assert sorted(sites) == ["river", "site0", "site1", "site2"]
    assert card["learned_from"]["background_minutes"] == pytest.approx(21 / 60, abs=0.06)
    assert pam("run", "manatee", "--input", "data", "--model", "new").status == 0
