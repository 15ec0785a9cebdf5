from collections import Counter
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from seapam import OTHER, UNSURE, silent
from seapam_dolphin.starter_training import card, rebuild
from seapam_dolphin.starter_training.corpus import load_contours, load_noise
from seapam_dolphin.starter_training.scenes import WhistleScene
from seapam_dolphin.starter_training.whistles import Whistle
from seapam_dolphin.study import DOLPHIN

DRY = np.ones(1, np.float32)


def marks_of_a_whistle(whistling, snr_db, top_hz=22_000):
    sound = whistling(1, [(0, 1, 6, 10)], partials=[1, 0.5], noise=0).astype(np.float32)
    scene = WhistleScene(whistling(3, []).astype(np.float32), 48_000, top_hz)
    scene.add_whistle(Whistle(np.linspace(6000, 10_000, 50), sound), DRY, 1, snr_db)
    return [mark for mark in scene.marks if mark.label != UNSURE]


def test_only_what_can_be_heard_is_marked(whistling):
    fundamental, harmonic = marks_of_a_whistle(whistling, 30)
    assert (fundamental.start_s, fundamental.end_s) == pytest.approx((1, 2), abs=0.01)
    assert (harmonic.label, harmonic.contour[0]) == (OTHER, pytest.approx(12_000, abs=100))
    assert marks_of_a_whistle(whistling, -10) == []
    [cut_off] = marks_of_a_whistle(whistling, 30, top_hz=8000)
    assert cut_off.end_s == pytest.approx(1.5, abs=0.02)


def test_check_recordings_and_those_with_whistles_are_not_noise(save, whistling, tmp_path):
    rows = [("rain.wav", "weather", "train"), ("pod.wav", "odontocete", "train")]
    rows += [("boat.wav", "vessel", "check")]
    for path, _, _ in rows:
        save(path, whistling(1, []))
    table = pd.DataFrame(rows, columns=["path", "label", "use"])
    table.assign(group="bay", sample_rate=48_000, note="").to_csv(tmp_path / "recordings.csv")
    assert [bed.path for bed in load_noise(tmp_path, 48_000)] == ["rain.wav"]


def test_the_starter_is_tested_on_contours_of_days_that_it_never_trained_on(
    shared, tmp_path, monkeypatch
):
    mixer, paste = Mock(), Mock(side_effect=InterruptedError)  # stops before any scoring
    monkeypatch.setattr(rebuild, "WhistleMixer", mixer)
    monkeypatch.setattr(rebuild, "StarterTrainer", Mock())
    monkeypatch.setattr(rebuild, "load_noise", Mock(return_value=[]))
    monkeypatch.setattr(card, "_pasted", paste)
    with pytest.raises(InterruptedError):
        rebuild._build(DOLPHIN, shared, tmp_path, 8, silent)

    trained_days = {contour.day for call in mixer.call_args_list for contour in call.args[3]}
    tested_days = {contour.day for contour in paste.call_args.args[2]}
    assert tested_days == {"20200713", "20210709", "20220718"}
    assert trained_days
    assert trained_days.isdisjoint({*tested_days, "20200717", "20220717"})  # nor validation's


def test_each_split_has_plenty_of_contours(shared):
    counts = Counter(contour.split for contour in load_contours(shared))
    assert min(counts[split] for split in ("train", "validation", "test")) > 1500
