import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import seapam
from seapam.models.folder import load_model
from seapam.spec.windows import as_windows
from seapam.training import splits
from seapam.training.tagging import model_for


@pytest.fixture
def clips(save):
    def write(*names, duration_s=5):
        for name in names:
            noise = np.random.default_rng(list(name.encode())).standard_normal(duration_s * 2000)
            path = save(f"audio/{name}.wav", 0.01 * noise, 2000)
        return next(folder for folder in path.parents if folder.name == "audio")

    return write


def labels_by_file(labelled):
    return {r.recording.path.stem: sorted({m.label for m in r.marks}) for r in labelled.recordings}


def test_keywords_label_only_the_files_that_have_one(clips):
    expected = {
        "site1_Background": [],
        "LargeShip_02": ["vessel"],
        "vessel_noise": ["vessel"],
        "DOLPHINS+motorboat": ["biological", "vessel"],
    }
    folder = clips(*expected, "midshipman", "no_vessel", "rec_0001", "rec_0002")
    labelled = seapam.read_labels("blacksea", folder, options=seapam.LabelOptions(keywords=True))
    assert labels_by_file(labelled) == expected
    assert labelled.classes == ("vessel", "biological")
    with pytest.raises(seapam.UsageError, match="No recording has usable labels"):
        seapam.read_labels("blacksea", folder)
    with pytest.raises(seapam.UsageError, match="has no keywords"):
        seapam.read_labels("humpback", folder, options=seapam.LabelOptions(keywords=True))


def test_the_papers_six_class_names_are_understood(clips):
    names = ("Ambient Noise", "Vessel Noise", "Click", "Whistle", "Dolphin Activity")
    folder = clips(*"abcdefg")
    words = (*names, "Fish/Invertebrate Sounds", "dolphin_activity")
    table = pd.DataFrame({"file": [f"{name}.wav" for name in "abcdefg"], "label": words})
    table.to_csv(folder / "labels.csv", index=False)
    labelled = seapam.read_labels("blacksea", folder)
    assert labelled.classes == ("vessel", "whistle", "click", "fish_invertebrate", names[-1])
    assert labels_by_file(labelled)["a"] == []
    assert labels_by_file(labelled)["g"] == [names[-1]]


@given(
    start_s=st.floats(0, 60),
    length_s=st.floats(0.001, 60),
    after_s=st.sampled_from([0, 0.01, 3, 9]),
)
def test_a_mark_fills_the_windows_that_it_covers_and_no_far_one(start_s, length_s, after_s):
    end_s = start_s + length_s
    windows = as_windows([seapam.Mark(start_s, end_s, "vessel")], end_s + after_s, 5)
    starts_s = {window.start_s for window in windows}
    assert starts_s >= {s for s in range(0, 120, 5) if start_s <= s and s + 5 <= end_s}
    assert windows
    assert all(w.end_s - 5 < end_s and start_s < w.end_s <= end_s + after_s for w in windows)


@pytest.mark.parametrize("seed", range(4))
def test_a_rare_class_is_always_learned_from(clips, seed):
    names = [
        f"{kind}/{n}"
        for kind, count in (("ferry", 9), ("rain", 3), ("sonar", 1))
        for n in range(count)
    ]
    recordings = seapam.read_labels("blacksea", clips(*names)).recordings
    learning, validation = splits.hold_out(recordings, 0.2, seed)
    assert {m.label for r in learning for m in r.marks} == {"ferry", "rain", "sonar"}
    assert {m.label for r in validation for m in r.marks} == {"ferry", "rain"}
    for fold in splits.folds(recordings, 5, seed):
        assert {m.label for r in fold for m in r.marks} >= {"ferry", "rain"}


def test_one_class_alone_is_refused(pam, clips):
    result = pam("train", "blacksea", "--input", clips("vessel/a", "vessel/b"), "--output", "m")
    assert result.status == 2
    assert "only one class" in result.err


def test_a_model_learns_a_class_of_its_users_and_is_evaluated_on_it(pam, save, sounds):
    for seed in range(4):
        made = sounds(10, 8000, seed)
        pings = 0.02 * np.sin(2 * np.pi * (700 + 30 * seed) * made.time) * (made.time % 1 < 0.3)
        for kind, sound in {"background": 0, "vessel": made.ship(), "Sonar": pings}.items():
            save(f"{'clips' if seed else 'new'}/{kind}/{seed}.wav", made.wind() + sound, 8000)

    trained = pam(
        "train", "blacksea", "--input", "clips", "--output", "m", "--epochs", 3, "--no-augment"
    )
    assert trained.status == 0, trained.err
    noise = json.loads(Path("m/model.json").read_bytes())["card"]["noise"]
    assert {record["label"] for record in noise} == {"vessel", "Sonar"}
    assert pam("run", "blacksea", "--input", "new", "--model", "m", "--output", "r").status == 0
    table = pd.read_csv("r/blacksea/detections.csv")
    assert list(zip(table.file, table.label, table.end_s - table.start_s, strict=True)) == [
        ("Sonar/0.wav", "Sonar", 10),
        ("background/0.wav", "ambient", 10),
        ("vessel/0.wav", "vessel", 10),
    ]

    assert (
        pam("evaluate", "blacksea", "--input", "new", "--model", "m", "--output", "e").status == 0
    )
    metrics = json.loads(Path("e/metrics.json").read_text())
    assert (metrics["basis"], metrics["f1"]) == ("window", 1)
    assert metrics["by_window"]["confusion"]["rows"] == (2 * np.eye(3)).tolist()
    refused = pam("evaluate", "blacksea", "--input", "new", "--output", "e2")
    assert refused.status == 2
    assert "Sonar" in refused.err


def test_the_starter_is_scored_by_window_on_simulated_audio(pam):
    assert pam("simulate", "blacksea", "--output", "sim", "--minutes", 3).status == 0
    assert pam("evaluate", "blacksea", "--input", "sim/audio", "--output", "e").status == 0
    by_window = json.loads(Path("e/metrics.json").read_text())["by_window"]
    marks = pd.read_csv("sim/labels.csv").query("label != 'ambient'")
    assert set(marks.label) == set(by_window["per_class"])
    expected = (marks.end_s - marks.start_s).sum() / 5
    assert by_window["true_positives"] + by_window["false_negatives"] == expected
    assert by_window["f1"] > 0.75
    wrong = by_window["false_positives"] + by_window["false_negatives"]
    assert len(pd.read_csv("e/errors.csv")) == wrong


def test_going_on_from_the_starter_keeps_what_it_knew_of_a_class():
    registry = seapam.load_plugins()
    starter = load_model(None, registry.study("blacksea"), registry)
    features = np.random.default_rng(0).random((3, 312), np.float32)
    before = np.asarray(starter.module()(features))
    after = np.asarray(model_for(["rain", "click"], starter).module()(features))
    np.testing.assert_allclose(after, np.c_[np.zeros(3), before[:, 2]], atol=1e-4)


@pytest.mark.parametrize(("samples", "windows"), [(40_001, 1), (47_000, 1), (56_000, 2)])
def test_a_sliver_at_the_end_of_a_clip_is_no_window_of_its_own(
    save, sounds, tmp_path, samples, windows
):
    for seed, folder in enumerate(("vessel", "ambient")):
        made = sounds(samples / 8000, 8000, seed)
        save(f"clips/{folder}/{seed}.wav", made.wind() + made.ship(), 8000)
    scores = seapam.evaluate("blacksea", tmp_path / "clips", tmp_path / "scores")
    for unit in ("by_window", "by_call"):
        vessel = scores[unit]["per_class"]["vessel"]
        assert (vessel["true_positives"], vessel["false_positives"]) == (windows, windows)
