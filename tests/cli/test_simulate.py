from pathlib import Path

import pandas as pd
import pytest
import soundfile


def content(folder):
    return {path.name: path.read_bytes() for path in Path(folder).rglob("*.*")}


def test_files_last_at_most_a_minute_and_labels_lie_inside_them(pam):
    assert pam("simulate", "manatee", "--output", "sim", "--minutes", 1.5).status == 0
    durations_s = {p.name: soundfile.info(p).duration for p in Path("sim/audio").iterdir()}
    assert max(durations_s.values()) <= 60
    assert sum(durations_s.values()) == pytest.approx(90)
    labels = pd.read_csv("sim/labels.csv")
    assert list(labels) == ["file", "start_s", "end_s", "label"]
    assert set(labels.file) == set(durations_s)
    assert (labels.end_s <= labels.file.map(durations_s)).all()
    assert (labels.end_s - labels.start_s).between(0.08, 0.9).all()


def test_the_seed_decides_the_audio_and_a_rerun_replaces_it(pam):
    for folder, seed in [("a", 1), ("b", 2)]:
        pam("simulate", "manatee", "--output", folder, "--minutes", 0.2, "--seed", seed)
    assert not set(content("a").values()) & set(content("b").values())
    pam("simulate", "manatee", "--output", "b", "--minutes", 0.2, "--seed", 1)
    assert content("a") == content("b")


@pytest.mark.parametrize("name", ["labels.csv", "audio/mine.wav"])
def test_a_users_files_are_left_alone(pam, name):
    Path("audio").mkdir()
    Path(name).write_text("mine")
    assert pam("simulate", "manatee", "--output", ".").status == 2
    assert Path(name).read_text() == "mine"


PLUGIN = """
from pathlib import Path
import numpy as np
import seapam
def call(rng, rate_hz):
    tone = np.sin(2 * np.pi * 50 * np.arange(rate_hz) / rate_hz)
    return %s
@seapam.hookimpl
def seapam_studies():
    given = dict(band_hz=(20, 100), longest_call_s=2, starter=Path("none"))
    return [seapam.call_study(name="hum", summary="", calls={"hum": call}, **given)]
"""


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        ("None", "but None"),
        ("np.c_[tone, tone]", "but float64 of shape (1000, 2)"),
        ("tone * np.nan", "not finite"),
        ("np.resize([1.0, -1.0], rate_hz)", "0% of its energy in the band"),
        ("tone * np.ones(3)", "Correct line 7 of plugin_hum.py"),
    ],
)
def test_a_call_that_could_not_be_found_is_not_labelled(pam, install_plugin, returned, words):
    install_plugin("hum", PLUGIN % returned)
    refusal = pam("simulate", "hum", "--output", "sim")
    assert (refusal.status, Path("sim").exists()) == (1, False)
    assert words in refusal.err
