import numpy as np
import pandas as pd
import pytest

from seapam import OTHER, UNSURE
from seapam_dolphin.starter_training.corpus import load_contours, load_noise
from seapam_dolphin.starter_training.scenes import WhistleScene
from seapam_dolphin.starter_training.whistles import Whistle

DRY = np.ones(1, np.float32)


def staged(whistling, snr_db, top_hz=22_000):
    sound = whistling(1, [(0, 1, 6, 10)], partials=[1, 0.5], noise=0).astype(np.float32)
    stage = WhistleScene(whistling(3, []).astype(np.float32), 48_000, top_hz)
    stage.add_whistle(Whistle(np.linspace(6000, 10_000, 50), sound), DRY, 1, snr_db)
    return [mark for mark in stage.marks if mark.label != UNSURE]


def test_only_what_can_be_heard_is_marked(whistling):
    fundamental, harmonic = staged(whistling, 30)
    assert (fundamental.start_s, fundamental.end_s) == pytest.approx((1, 2), abs=0.01)
    assert (harmonic.label, harmonic.contour[0]) == (OTHER, pytest.approx(12_000, abs=100))
    assert staged(whistling, -10) == []
    [cut_off] = staged(whistling, 30, top_hz=8000)
    assert cut_off.end_s == pytest.approx(1.5, abs=0.02)


def test_check_recordings_and_those_with_whistles_are_not_noise(save, whistling, tmp_path):
    rows = [("rain.wav", "weather", "train"), ("pod.wav", "odontocete", "train")]
    rows += [("boat.wav", "vessel", "check")]
    for path, _, _ in rows:
        save(path, whistling(1, []))
    table = pd.DataFrame(rows, columns=["path", "label", "use"])
    table.assign(group="bay", sample_rate=48_000, note="").to_csv(tmp_path / "recordings.csv")
    assert [bed.path for bed in load_noise(tmp_path, 48_000)] == ["rain.wav"]


def test_a_day_of_contours_stays_on_one_side(shared):
    days = pd.DataFrame([(t.day, t.split) for t in load_contours(shared)], columns=["day", "split"])
    assert days.groupby("day").split.nunique().max() == 1
    assert days.split.value_counts().min() > 1500
