import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soxr
from hypothesis import given, settings, strategies as st

import seapam
from seapam.audio import recording as recording_module
from seapam_blacksea.features.featuriser import SourceFeatures

STUDY = seapam.load_plugins().study("blacksea")


def found(path, **options):
    results = seapam.run("blacksea", path, path.parent / f"out-{path.name}", **options)
    return results.detections("blacksea")


def spans(table):
    return sorted(zip(table.start_s, table.end_s, table.label, strict=True))


@pytest.fixture(scope="module")
def story(sounds):
    made = sounds(42)

    def during(start_s, end_s):
        return (start_s <= made.time) & (made.time < end_s)

    added = made.ship() * during(5, 20) + 3 * made.whistles() * during(15, 25)
    return made.wind() + added + made.clicks() * during(25, 30) + made.shrimp() * during(35, 42)


STORY = [
    (0, 5, "ambient"),
    (5, 20, "vessel"),
    (15, 25, "whistle"),
    (25, 30, "click"),
    (30, 35, "ambient"),
    (35, 42, "fish_invertebrate"),
]


def test_runs_of_windows_are_detections_and_several_can_hold_at_once(save, story):
    table = found(save("a.wav", story))
    assert spans(table) == STORY
    assert table.score.between(0.5, 1).all()


@pytest.mark.parametrize(
    ("name", "gain", "offset", "rate_hz", "options"),
    [
        ("a.wav", 1e-4, 0, 48_000, {"subtype": "FLOAT"}),
        ("a.wav", 1, 0.3, 96_000, {"subtype": "PCM_24"}),
        ("a.flac", 1, 0, 44_100, {}),
        ("a.mp3", 1, 0, 48_000, {"compression_level": 0.3}),
    ],
)
def test_level_offset_rate_and_codec_change_nothing(
    save, story, name, gain, offset, rate_hz, options
):
    samples = gain * soxr.resample(story, 48_000, rate_hz) + offset
    assert spans(found(save(name, samples, rate_hz, **options))) == STORY


def test_blocks_that_cut_through_windows_change_nothing(save, story, monkeypatch):
    whole = found(save("a.wav", story))
    monkeypatch.setattr(recording_module, "BLOCK_S", 13)
    pd.testing.assert_frame_equal(
        found(save("b.wav", story)).drop(columns="file"), whole.drop(columns="file")
    )


def test_live_audio_gives_what_a_file_does(story):
    pcm = io.BytesIO((story * 2**15).astype("<i2").tobytes())
    heard = seapam.listen("blacksea", pcm, 48_000)
    assert sorted((call.start_s, call.end_s, call.label) for call in heard) == STORY


@pytest.mark.parametrize("threshold", [0.01, 0.999, 1])
def test_ambient_is_exactly_the_time_without_a_source(save, story, threshold):
    table = found(save("a.wav", story), threshold=threshold)
    for time_s in np.arange(0.5, 42):
        labels = set(table.label[(table.start_s < time_s) & (time_s < table.end_s)])
        assert labels == {"ambient"} or (labels and "ambient" not in labels)
    assert (table.score[table.label != "ambient"] >= threshold).all()


@pytest.mark.parametrize("rate_hz", [2000, 8000])
def test_a_slow_recording_has_vessels_but_never_whistles_or_clicks(save, story, rate_hz):
    path = save("a.wav", soxr.resample(story, 48_000, rate_hz), rate_hz)
    assert (5, 20, "vessel") in spans(table := found(path))
    assert table.high_hz.max() == rate_hz / 2
    assert not {"whistle", "click"} & set(found(path, threshold=1e-9).label)


@pytest.mark.parametrize("name", ["song", "killer_whales", "hum"])
def test_whales_and_hum_are_no_vessel_or_fish_and_hide_no_ship(save, sounds, name):
    made = sounds(20)
    samples = made.wind() + getattr(made, name)() + made.ship() * (made.time >= 10)
    table = found(save("a.wav", samples)).query("label in ('vessel', 'fish_invertebrate')")
    assert spans(table) == [(10, 20, "vessel")]


def test_a_model_without_the_floor_setting_gets_the_features_that_it_learned(sounds):
    """The expected features of this sound were written by the released commit e05b9bf."""
    made = sounds(5)
    block = seapam.Block.of(made.wind() + made.ship() + made.song() + made.clicks(), 48_000)
    expected = np.loadtxt(Path(__file__).with_name("released_features.txt"))
    np.testing.assert_allclose(SourceFeatures()(block)[0], expected, atol=2e-3)


def test_short_clips_are_judged_and_silence_is_not(save, sounds):
    made = sounds(2)
    assert spans(found(save("a.wav", made.wind() + made.ship()))) == [(0, 2, "vessel")]
    assert spans(found(save("b.wav", sounds(0.5).wind()))) == [(0, 0.5, "ambient")]
    gap = np.r_[np.zeros(7 * 48_000), sounds(6).wind()]
    assert spans(found(save("c.wav", gap))) == [(7, 13, "ambient")]


@settings(max_examples=25)
@given(
    samples=st.integers(1, 300_000),
    level=st.sampled_from([1e-9, 1.0, 3e7]),
    kind=st.sampled_from(["noise", "tone", "spike", "steps"]),
)
def test_the_features_of_any_sound_are_small_numbers(samples, level, kind):
    noise, index = np.random.default_rng(0).standard_normal(samples), np.arange(samples)
    sound = {
        "noise": noise,
        "tone": np.sin(index * np.pi / 24),
        "spike": 1e-6 * noise + (index == samples // 2),
        "steps": index // 1000 % 7,
    }[kind]
    features = STUDY.recipe().featuriser(seapam.Block.of(level * sound, 48_000))
    assert np.abs(features).max() < 200


def test_a_ship_is_detected_a_stray_window_only_possibly_and_ambient_never(pam, save, sounds):
    # A narrow band gives lower scores, at which ten minutes are not enough.
    hours = (3600, 3600, 2000), (600, 600, 16_000), (600, 5, 2000), (600, 0, 2000)
    for hour, (length_s, ship_s, rate_hz) in enumerate(hours):
        made = sounds(600, rate_hz, hour)
        samples = np.tile(made.wind() + made.ship() * (made.time < ship_s), length_s // 600)
        path = save(f"site/rec_20240501T0{hour}0000Z.wav", samples, rate_hz)
    output = path.parent.parent / "out"
    assert pam("run", "blacksea", "--input", path.parent, "--output", output).status == 0
    presence = pd.read_csv(output / "blacksea" / "presence.csv").query("period == 'hour'")
    by_label = presence.groupby("label").result.agg(list)
    assert by_label["vessel"] == ["detected", "detected", "possibly_detected", "not_detected"]
    assert by_label["any"][:2] == ["detected", "detected"]
    assert "ambient" not in by_label
    assert "has no presence" in (output / "report.html").read_text(encoding="utf-8")


def test_a_run_imports_no_slow_library(save, sounds):
    path = save("a.wav", sounds(6).wind())
    script = f"""
import sys, seapam
seapam.run("blacksea", {str(path)!r}, {str(path.parent / "out")!r})
slow = "jax", "sklearn", "scipy.signal", "librosa", "xgboost", "onnx"
print([name for name in slow if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_the_starter_has_figures_for_every_source():
    card = json.loads((STUDY.starter / "model.json").read_bytes())["card"]
    rows = card["sites_left_out"]["by_source"]
    assert {row["source"] for row in rows} == set(STUDY.labels)
    assert all(row["interval"][0] <= row["share_of_clips"] <= row["interval"][1] for row in rows)


def test_on_sites_left_out_ship_time_is_vessel_and_whale_time_is_not():
    card = json.loads((STUDY.starter / "model.json").read_bytes())["card"]
    rows = pd.DataFrame(card["sites_left_out"]["by_source"])
    shares = rows.set_index(["source", "clips_where_it_is"]).share_of_windows
    assert shares["vessel", "present"] >= 0.9
    for whales in ("whales and seals", "humpbacks", "killer whales"):
        assert shares["vessel", f"absent: {whales}"] <= 0.1
        assert shares["fish_invertebrate", f"absent: {whales}"] <= 0.1


@pytest.mark.parametrize("gain", [0.3, 30])
def test_faint_and_very_loud_whistles_are_found(save, sounds, gain):
    made = sounds(15)
    assert spans(found(save("a.wav", made.wind() + gain * made.whistles()))) == [(0, 15, "whistle")]
