import json

import pandas as pd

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
