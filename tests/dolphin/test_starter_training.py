from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from seapam import OTHER, UNSURE
from seapam_dolphin.starter_training import mixing, rebuild
from seapam_dolphin.starter_training.corpus import load_contours, load_recordings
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
    assert [bed.path for bed in load_recordings(tmp_path, DOLPHIN, "train")] == ["rain.wav"]


def test_the_starter_is_tested_on_contours_of_days_that_it_never_trained_on(shared, monkeypatch):
    job = SimpleNamespace(study=DOLPHIN, recipe=DOLPHIN.recipe(), data=shared)
    days = {traced.contour_hz.tobytes(): traced.day for traced in load_contours(shared)}
    monkeypatch.setattr(rebuild, "whistle", lambda rng, contour_hz, *_: days[contour_hz.tobytes()])

    tested_days = set(rebuild.PLAN.test_calls(job, np.random.default_rng(0)))
    trained_days = {traced.day for traced in mixing.WhistleMixer(job, [])._contours}

    assert tested_days == {"20200713", "20210709", "20220718"}
    assert trained_days
    assert trained_days.isdisjoint({*tested_days, "20200717", "20220717"})  # nor validation's


def test_each_split_has_plenty_of_contours(shared):
    counts = Counter(contour.split for contour in load_contours(shared))
    assert min(counts[split] for split in ("train", "validation", "test")) > 1500
