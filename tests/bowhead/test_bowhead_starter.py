import json

import numpy as np
import pandas as pd
import pytest

import seapam
from seapam.tools.signal import magnitudes
from seapam.tools.sounds import synthesis
from seapam_bowhead.rebuild import PLAN

STUDY = seapam.load_plugins().study("bowhead")


def detections(path, tmp_path):
    return seapam.run("bowhead", path, tmp_path / "out").detections("bowhead")


def test_the_starters_card_says_what_it_cannot_tell():
    card = json.loads((STUDY.starter / "model.json").read_bytes())["card"]
    assert card["caveat"] == STUDY.unproven.caveat
    assert all(word in card["caveat"] for word in ("possibly_detected", "pam review", "pam train"))


@pytest.mark.parametrize(("rate_hz", "low_hz"), [(2000, 140), (44_100, 140), (10_240, 1000)])
def test_each_call_is_one_detection_with_its_time_and_band(rate_hz, low_hz, moans, save, tmp_path):
    starts_s = np.array([6, 13, 17.5])
    found = detections(
        save("a.wav", moans(24, starts_s, rate_hz, low_hz=low_hz), rate_hz), tmp_path
    )
    np.testing.assert_allclose(found.start_s, starts_s, atol=0.3)
    np.testing.assert_allclose(found.end_s, starts_s + 1.2, atol=0.3)
    assert found.low_hz.between(0.8 * low_hz, 1.15 * low_hz).all()
    assert found.high_hz.between(1.1 * low_hz, 3.2 * low_hz).all()


def test_a_call_that_fills_its_clip_is_found(moans, save, tmp_path):
    assert len(detections(save("clip.wav", moans(1.2, [0], 10_240), 10_240), tmp_path)) == 1


def test_a_long_sinking_trill_is_not_a_call(moans, save, tmp_path):
    time = np.arange(30 * 8000) / 8000
    pitch_hz = (300 + 2200 * np.exp(-time / 7)) * (1 + 0.05 * np.sin(2 * np.pi * 4 * time))
    samples = moans(40, [], 8000)
    samples[40_000:][: len(time)] += 0.03 * np.sin(2 * np.pi * np.cumsum(pitch_hz) / 8000)
    assert detections(save("seal.wav", samples, 8000), tmp_path).empty


def test_however_many_calls_it_finds_presence_is_only_possible(moans, save, tmp_path):
    song = save("20230104_100000.wav", moans(120, np.arange(2, 118, 3), 2000), 2000)
    assert set(detections(song, tmp_path).label) == {"bowhead_like"}
    presence = pd.read_csv(tmp_path / "out" / "bowhead" / "presence.csv")
    assert presence.detections.min() > 30
    assert set(presence.result) == {"possibly_detected"}


def test_simulated_calls_are_only_bowhead_like_and_the_starter_is_scored_on_them(pam):
    assert pam("simulate", "bowhead", "--output", "sim", "--minutes", 3).status == 0
    assert set(pd.read_csv("sim/labels.csv").label) == {"bowhead_like"}
    metrics = seapam.evaluate("bowhead", "sim", "scores")
    assert min(metrics["precision"], metrics["recall"]) > 0.5
    assert seapam.read_labels("bowhead", "sim").unproven
    real = seapam.LabelOptions(mapping={"bowhead_like": "bowhead"})
    assert not seapam.read_labels("bowhead", "sim", options=real).unproven


def test_low_frequencies_come_late_through_shallow_water():
    click = np.r_[1, np.zeros(1999)].astype(np.float32)
    for seed in range(5):
        arrived = synthesis.dispersed(np.random.default_rng(seed), click, 2000)
        power = magnitudes(np.pad(arrived, 200), 100, 10) ** 2  # bins of 20 Hz
        low, high = (np.average(np.arange(len(power)), weights=power[:, b]) for b in (3, 30))
        assert low > high


def test_the_card_says_that_a_check_recording_shaped_the_training():
    stored = json.loads((STUDY.starter / "model.json").read_bytes())["card"]["check_recordings"]
    assert stored["method"].endswith(PLAN.check_caveat)
    assert "bearded seal" in stored["method"]
    assert "no part" not in stored["method"]
