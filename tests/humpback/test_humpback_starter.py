import json

import numpy as np
import pandas as pd
import pytest

import seapam

STUDY = seapam.load_plugins().study("humpback")


def moans(duration_s, starts_s, rate_hz, length_s=1.5, seed=0):
    """Noise with moans that arch from 280 to 350 Hz and back, made without the simulator."""
    samples = 0.01 * np.random.default_rng(seed).standard_normal(round(duration_s * rate_hz))
    time = np.linspace(-1, 1, round(length_s * rate_hz))
    phase = 2 * np.pi * np.cumsum(350 - 70 * time**2 + 3 * np.sin(9 * time)) / rate_hz
    moan = (np.sin(phase) + 0.5 * np.sin(2 * phase)) * (1 - time**8)
    for start_s in starts_s:
        samples[round(start_s * rate_hz) :][: len(moan)] += (2000 / rate_hz) ** 0.5 * 0.03 * moan
    return samples


def detections(path, tmp_path):
    return seapam.run("humpback", path, tmp_path / "out").detections("humpback")


@pytest.mark.parametrize("name", ["humpback", "manatee"])
def test_a_call_is_settled_in_time_to_be_reported_live(name):
    recipe = seapam.load_plugins().study(name).recipe()
    assert recipe.featuriser.reach_s[1] + recipe.network.lag_s(recipe.featuriser.frame_s) <= 2.6


def test_the_starters_card_lists_the_noise_behind_its_figures():
    model = json.loads((STUDY.starter / "model.json").read_bytes())
    [everything, *_] = model["card"]["sites_left_out"]["false_alarms"]
    noise = model["card"]["noise"]
    assert sum(item["duration_s"] for item in noise) / 60 > everything["minutes"] > 20
    alarms = sum(score >= model["threshold"] for item in noise for score in item["scores"])
    assert alarms >= everything["count"]


@pytest.mark.parametrize("rate_hz", [2000, 44_100])
def test_each_moan_is_one_detection_with_its_time_and_band(rate_hz, save, tmp_path):
    starts_s = np.array([8, 12, 16, 20])
    found = detections(save("song.wav", moans(26, starts_s, rate_hz), rate_hz), tmp_path)
    np.testing.assert_allclose(found.start_s, starts_s, atol=0.3)
    np.testing.assert_allclose(found.end_s, starts_s + 1.5, atol=0.3)
    assert found.low_hz.between(240, 345).all()
    assert found.high_hz.between(345, 760).all()


def test_a_clip_cut_close_around_one_moan_is_found(save, tmp_path):
    clip = save("clip.wav", moans(0.9, [0.05], 8000, length_s=0.8), 8000)
    assert len(detections(clip, tmp_path)) == 1


def test_an_engines_steady_tones_are_not_a_call(save, tmp_path):
    phase = 2 * np.pi * 350 * np.arange(20 * 8000) / 8000
    engine = moans(20, [], 8000) + 0.02 * (np.sin(phase) + 0.5 * np.sin(2 * phase))
    assert detections(save("engine.wav", engine, 8000), tmp_path).empty


@pytest.mark.parametrize(
    ("pitch_hz", "length_s", "every_s"),
    [(130, 0.07, 0.35), (180, 0.15, 0.6)],
    ids=["a minke's pulse train", "a fish's grunts"],
)
def test_one_low_sound_repeated_fast_is_not_a_song(pitch_hz, length_s, every_s, save, tmp_path):
    phase = 2 * np.pi * pitch_hz * np.arange(round(length_s * 8000)) / 8000
    pulse = np.hanning(len(phase)) * (np.sin(phase) + 0.5 * np.sin(2 * phase))
    samples = moans(40, [], 8000)
    for start_s in np.arange(12, 32, every_s):
        samples[round(start_s * 8000) :][: len(pulse)] += 0.04 * pulse
    assert detections(save("train.wav", samples, 8000), tmp_path).empty


def test_a_run_on_the_real_check_recordings_gives_the_cards_false_alarms(shared, tmp_path):
    card = json.loads((STUDY.starter / "model.json").read_bytes())["card"]
    [stated, *_] = card["check_recordings"]["false_alarms"]
    check = pd.read_csv(shared / "recordings.csv").query("use == 'check'")
    results = seapam.run("humpback", [shared / path for path in check.path], tmp_path)
    assert sum(results.totals("humpback").analysed_s.values()) > 150
    found = results.detections("humpback")
    assert len(found) == stated["count"] <= 5
    assert found.file.nunique() <= 1
